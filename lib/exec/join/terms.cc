#include "exec/join/terms.h"

#include <algorithm>

#include "base/stack.h"

namespace quern::internal {
namespace {

// Nothing unless each of the two is of one input, and not of the same.
std::optional<bool> IsLeftFirst(std::span<const ExprPtr> operands, IsLeftColumn is_left) {
  const JoinSides a = SidesOf(*operands[0], is_left);
  const JoinSides b = SidesOf(*operands[1], is_left);
  if (a.left == a.right || b.left == b.right || a.left == b.left) return std::nullopt;
  return a.left;
}

}  // namespace

JoinSides SidesOf(const Expr& expr, IsLeftColumn is_left) {
  CheckStack();
  if (expr.is_column()) return {is_left(expr.column), !is_left(expr.column)};
  JoinSides sides;
  for (const ExprPtr& arg : expr.args) {
    const JoinSides of_arg = SidesOf(*arg, is_left);
    sides = {sides.left || of_arg.left, sides.right || of_arg.right};
  }
  return sides;
}

std::optional<JoinKey> AsJoinKey(const Expr& condition, IsLeftColumn is_left) {
  const bool nulls_match = condition.Calls("not") && condition.args[0]->Calls("is_distinct");
  if (!condition.deterministic || (!nulls_match && !condition.Calls("="))) return std::nullopt;
  const std::vector<ExprPtr>& args = nulls_match ? condition.args[0]->args : condition.args;
  const std::optional<bool> left_first = IsLeftFirst(args, is_left);
  if (!left_first) return std::nullopt;
  return JoinKey{args[*left_first ? 0 : 1], args[*left_first ? 1 : 0], nulls_match};
}

std::optional<JoinBound> AsJoinBound(const Expr& condition, IsLeftColumn is_left) {
  CheckStack();
  if (!condition.is_call() || !condition.deterministic) return std::nullopt;
  const std::vector<ExprPtr>& args = condition.args;
  if (condition.Calls("or") && args.size() == 2) {
    const size_t test = args[0]->Calls("is_null") ? 0 : 1;
    std::optional<JoinBound> bound = AsJoinBound(*args[1 - test], is_left);
    if (!bound || !args[test]->Calls("is_null")) return std::nullopt;
    const ExprPtr& tested = args[test]->args[0];
    bound->nulls_may_pass = true;
    return SameExpr(tested, bound->left) || SameExpr(tested, bound->right) ? bound : std::nullopt;
  }
  const std::string& name = condition.function->name;
  if (name != "<" && name != "<=" && name != ">" && name != ">=") return std::nullopt;
  const std::optional<bool> left_first = IsLeftFirst(args, is_left);
  // Intervals of one length compare as equal, though they are stored apart.
  if (!left_first || args[0]->type == TypeId::kInterval) return std::nullopt;
  return JoinBound{.left = args[*left_first ? 0 : 1],
                   .right = args[*left_first ? 1 : 0],
                   .is_upper = *left_first == (name[0] == '>'),
                   .is_strict = name.size() == 1};
}

JoinTerms::JoinTerms(std::span<const ExprPtr> conditions, size_t left_columns) {
  const auto is_left = [&](ColumnId column) { return column < left_columns; };
  const auto in_right = [&](const ExprPtr& expr) {
    return RenumberColumns(expr, [&](ColumnId column) { return column - left_columns; });
  };
  std::vector<ExprPtr> of_left;
  std::vector<ExprPtr> of_right;
  std::vector<ExprPtr> of_both;
  for (const ExprPtr& condition : conditions) {
    const JoinSides sides = SidesOf(*condition, is_left);
    if (const std::optional<JoinKey> key = AsJoinKey(*condition, is_left)) {
      left_keys.push_back(key->left);
      right_keys.push_back(in_right(key->right));
      nulls_match.push_back(key->nulls_match);
    } else if (!condition->deterministic || (sides.left && sides.right)) {
      of_both.push_back(condition);
      std::optional<JoinBound> bound = AsJoinBound(*condition, is_left);
      if (!bound) continue;
      bound->right = in_right(bound->right);
      std::optional<JoinBound>& first = bound->is_upper ? upper : lower;
      std::optional<JoinBound>& known = first ? another : first;
      if (!known) known = std::move(bound);
    } else if (sides.right) {
      of_right.push_back(in_right(condition));
    } else {
      of_left.push_back(condition);
    }
  }
  left_only = MakeConjunction(std::move(of_left));
  right_only = MakeConjunction(std::move(of_right));
  if (const ExprPtr rest = MakeConjunction(std::move(of_both))) {
    residual_columns = ColumnsOf(*rest);
    residual = RenumberColumns(rest, [&](ColumnId column) {
      return std::ranges::lower_bound(residual_columns, column) - residual_columns.begin();
    });
  }
}

}  // namespace quern::internal
