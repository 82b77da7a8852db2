#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "catalog/layouts.h"
#include "plan/definition/rollup_query.h"
#include "sql/parser.h"

namespace quern::internal {
namespace {

void CollectConstants(const ExprPtr& expr, std::vector<ExprPtr>& constants) {
  CheckStack();
  if (expr->is_constant() && expr->type != TypeId::kBlob) constants.push_back(expr);
  for (const ExprPtr& arg : expr->args) CollectConstants(arg, constants);
}

// An output is stored as the expression that finishes its states, which does not say what call it
// came from. So calls are tried until one binds to the same expression.
class RollupUnbinder {
 public:
  RollupUnbinder(const Rollup& rollup, const Table& table)
      : rollup_(rollup), table_(WithElements(table, rollup)) {}

  std::string SqlOfInput(const Expr& expr) const {
    return ToSql(expr, [&](ColumnId id) {
      return sql::QuoteName(table_.columns[PositionOf(table_, id)].name);
    });
  }

  std::string SqlOfOutput(const ExprPtr& output) const {
    std::vector<std::string> parts;
    const ExprPtr of_parts = Rewrite(output, [&](const ExprPtr& node) -> ExprPtr {
      std::optional<std::string> text = SqlOfKeyOrCall(node);
      if (!text) return nullptr;
      // A key may be any expression, and an operator may bind more tightly.
      const bool is_inner_key = node != output && node->is_column() && IsKey(node->column);
      parts.push_back(is_inner_key ? Concat("(", *text, ")") : *std::move(text));
      return MakeColumn(static_cast<ColumnId>(parts.size() - 1), node->type);
    });
    return ToSql(*of_parts, [&](ColumnId id) { return parts[id]; });
  }

 private:
  bool IsKey(ColumnId id) const {
    return std::ranges::count(rollup_.keys, id, &Rollup::Key::id) > 0;
  }

  std::optional<std::string> SqlOfKeyOrCall(const ExprPtr& node) const {
    for (const ColumnId id : ColumnsOf(*node)) {
      const auto stored = std::ranges::find(rollup_.states, id, &Rollup::StoredState::id);
      if (stored == rollup_.states.end()) continue;
      if (const std::optional<AggregateCall> call = FindCall(node, stored->state)) {
        return SqlOfCall(*call);
      }
      if (node->is_column()) return stored->state.name + "(...)";
    }
    if (!node->is_column()) return std::nullopt;
    return SqlOfInput(*std::ranges::find(rollup_.keys, node->column, &Rollup::Key::id)->expr);
  }

  // The arguments with which a call may have asked for `state`.
  static std::vector<AggregateCall> ShapesOfCalls(const ExprPtr& node, const State& state) {
    const AggregateCall plain = {.args = state.args, .filter = state.filter, .in_rollup = true};
    std::vector<AggregateCall> shapes(3, plain);
    std::ranges::reverse(shapes[1].args);
    shapes[2].distinct = true;
    if (state.args.size() == 2 && state.args[1]->Calls("$order_key")) {
      AggregateCall& ordered = shapes.emplace_back(plain);
      ordered.args.pop_back();
      // A value that may be NULL is picked as a list of one.
      if (ordered.args[0]->Calls("list_value")) ordered.args = state.args[0]->args;
      const std::vector<ExprPtr>& keys = state.args[1]->args;
      for (size_t i = 0; i + 2 < keys.size(); i += 3) {
        ordered.order_by.push_back({keys[i], keys[i + 1]->constant.as<int64_t>() != 0,
                                    keys[i + 2]->constant.as<int64_t>() != 0});
      }
    }
    // Such as the fraction of a quantile, which only the finishing has.
    std::vector<ExprPtr> constants;
    CollectConstants(node, constants);
    for (const ExprPtr& constant : constants) shapes.emplace_back(plain).args.push_back(constant);
    for (size_t i = 0, count = shapes.size(); i < count && !state.options.empty(); ++i) {
      AggregateCall sized = shapes[i];
      for (const Datum& option : state.options) sized.args.push_back(MakeConstant(option));
      shapes.push_back(std::move(sized));
    }
    if (state.name == "sessions" && IsTime(state.args[0]->type)) {
      shapes.back().args = {state.args[0],
                            MakeCall("to_microseconds", {MakeConstant(state.options[0])})};
    }
    return shapes;
  }

  std::optional<AggregateCall> FindCall(const ExprPtr& node, const State& state) const {
    std::vector<std::string> names = AggregateNames();
    names.insert(names.begin(), state.name);
    for (AggregateCall& call : ShapesOfCalls(node, state)) {
      for (const std::string& name : names) {
        call.name = name;
        if (BindsTo(call, node)) return std::move(call);
      }
    }
    return std::nullopt;
  }

  bool BindsTo(const AggregateCall& call, const ExprPtr& node) const {
    const auto stored_column = [&](const State& wanted) {
      for (const auto& [id, state] : rollup_.states) {
        if (SameState(state, wanted)) return MakeColumn(id, state.type());
      }
      return MakeColumn(kFirstElementColumn, wanted.type());  // No output reads this one.
    };
    try {
      return SameExpr(BindAggregate(call, stored_column), node);
    } catch (const Error&) {
      return false;  // It takes other arguments.
    }
  }

  std::string SqlOfCall(const AggregateCall& call) const {
    std::vector<std::string> args;
    for (const ExprPtr& arg : call.args) args.push_back(SqlOfInput(*arg));
    std::vector<std::string> order;
    for (const auto& [expr, descending, nulls_first] : call.order_by) {
      order.push_back(
          Concat(SqlOfInput(*expr), descending ? " DESC" : "", nulls_first ? " NULLS FIRST" : ""));
    }
    return Concat(call.name, "(", call.distinct ? "DISTINCT " : "",
                  args.empty() ? "*" : Join(args, ", "), order.empty() ? "" : " ORDER BY ",
                  Join(order, ", "), ")",
                  call.filter ? Concat(" FILTER (WHERE ", SqlOfInput(*call.filter), ")") : "");
  }

  const Rollup& rollup_;
  const Table table_;
};

}  // namespace

std::string DerivedRollupQuery(const Rollup& rollup, const Table& table) {
  const RollupUnbinder unbinder(rollup, table);
  std::vector<std::string> outputs;
  for (const auto& [name, expr] : rollup.outputs) {
    const std::string value = unbinder.SqlOfOutput(expr);
    const std::string alias = sql::QuoteName(name);
    outputs.push_back(value == alias ? value : Concat(value, " AS ", alias));
  }
  std::vector<std::string> keys;
  for (const Rollup::Key& key : rollup.keys) keys.push_back(unbinder.SqlOfInput(*key.expr));
  return Concat("SELECT ", Join(outputs, ", "), " FROM ", sql::QuoteName(table.name),
                rollup.where ? " WHERE " + unbinder.SqlOfInput(*rollup.where) : "",
                keys.empty() ? "" : " GROUP BY ", Join(keys, ", "));
}

}  // namespace quern::internal
