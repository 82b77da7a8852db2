// A join's conditions, sorted by how they can be checked.
#pragma once

#include "function/expr.h"

namespace quern::internal {

using IsLeftColumn = absl::FunctionRef<bool(ColumnId)>;

struct JoinSides {
  bool left = false;
  bool right = false;
};
JoinSides SidesOf(const Expr& expr, IsLeftColumn is_left);

// An equality between an expression of each input.
struct JoinKey {
  ExprPtr left;
  ExprPtr right;
  bool nulls_match = false;  // IS NOT DISTINCT FROM.
};
std::optional<JoinKey> AsJoinKey(const Expr& condition, IsLeftColumn is_left);

// An inequality between an expression of each input, possibly after `x IS NULL OR` of either.
struct JoinBound {
  ExprPtr left;
  ExprPtr right;
  bool is_upper = false;  // The right is below the left, rather than above it.
  bool is_strict = false;
  bool nulls_may_pass = false;
};
std::optional<JoinBound> AsJoinBound(const Expr& condition, IsLeftColumn is_left);

// An expression of one input counts positions in that input. Any condition may be null.
struct JoinTerms {
  // Of conditions that count the left input's columns and then the right's.
  JoinTerms(std::span<const ExprPtr> conditions, size_t left_columns);

  std::vector<ExprPtr> left_keys;
  std::vector<ExprPtr> right_keys;
  std::vector<bool> nulls_match;
  ExprPtr left_only;
  ExprPtr right_only;
  ExprPtr residual;  // Counts positions in `residual_columns`.
  std::vector<ColumnId> residual_columns;
  // Conditions of `residual`, which can rule out many rows at once.
  std::optional<JoinBound> upper;
  std::optional<JoinBound> lower;
  std::optional<JoinBound> another;  // The next one in the direction of either.
};

}  // namespace quern::internal
