#include "function/aggregate.h"

#include <algorithm>

#include "base/text.h"

namespace quern::internal {

State MergeOf(const State& state, ExprPtr stored) {
  return {.name = state.name,
          .args = {std::move(stored)},
          .options = state.options,
          .kind = state.kind,
          .merges = true};
}

bool SameState(const State& a, const State& b) {
  return a.name == b.name && a.distinct == b.distinct && a.merges == b.merges &&
         a.options == b.options && SameExpr(a.filter, b.filter) && SameExpr(a.weight, b.weight) &&
         std::equal(a.args.begin(), a.args.end(), b.args.begin(), b.args.end(), SameExpr);
}

State RewriteState(State state, absl::FunctionRef<ExprPtr(const ExprPtr&)> rewrite) {
  for (ExprPtr& arg : state.args) arg = rewrite(arg);
  if (state.filter != nullptr) state.filter = rewrite(state.filter);
  if (state.weight != nullptr) state.weight = rewrite(state.weight);
  return state;
}

std::string ToSql(const State& state, ColumnNamer name_of) {
  std::vector<std::string> args;
  for (const ExprPtr& arg : state.args) args.push_back(ToSql(*arg, name_of));
  for (const Datum& option : state.options) args.push_back(option.ToString());
  std::string sql =
      Concat(state.merges ? "merge " : "", state.name, "(", state.distinct ? "DISTINCT " : "",
             args.empty() ? "*" : Join(args, ", "), ")");
  if (state.filter != nullptr) sql += Concat(" FILTER (WHERE ", ToSql(*state.filter, name_of), ")");
  if (state.weight != nullptr) sql += Concat(" weighted by ", ToSql(*state.weight, name_of));
  return sql;
}

}  // namespace quern::internal
