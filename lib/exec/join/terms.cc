#include "exec/join/terms.h"

#include <algorithm>

namespace quern::internal {

JoinSides SidesOf(const Expr& expr, IsLeftColumn is_left) {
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
  const JoinSides a = SidesOf(*args[0], is_left);
  const JoinSides b = SidesOf(*args[1], is_left);
  if (a.left == a.right || b.left == b.right || a.left == b.left) return std::nullopt;
  return JoinKey{args[a.left ? 0 : 1], args[a.left ? 1 : 0], nulls_match};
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
