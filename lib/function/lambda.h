// Functions of lists that take a lambda: list_transform, list_filter and list_reduce.
//
// In a call, the lambda is closed: its body is a BLOB constant, as WriteExpr stores it, and what
// the body takes from the row around it are further arguments. So a planner that walks, moves,
// compares or stores the call never meets a lambda's parameter.
//
//   $list_transform(body, list, captures...)
//   $list_filter(body, list, captures...)
//   $list_reduce(body, list, captures...)         from the first element
//   $list_fold(body, list, initial, captures...)  from an initial value
#pragma once

#include "function/expr.h"

namespace quern::internal {

struct Lambda {
  // Columns that only the body uses: for list_reduce the result so far, and then always the element
  // and its position, which is a BIGINT.
  std::vector<ExprPtr> parameters;
  ExprPtr body;
};

ExprPtr MakeListTransform(ExprPtr list, const Lambda& lambda);
// The body is a BOOLEAN.
ExprPtr MakeListFilter(ExprPtr list, const Lambda& lambda);
// The body has the type of its first parameter, and so has `initial` unless it is null.
ExprPtr MakeListReduce(ExprPtr list, const Lambda& lambda, ExprPtr initial);

// Whether this is one of the four names above.
bool TakesLambda(std::string_view name);

// A call of one of those, taken apart.
struct LambdaCall {
  LambdaCall(std::string_view name, std::span<const ExprPtr> args);

  // Its columns are the parameters, and then the captures.
  ExprPtr body;
  size_t parameters;
  ExprPtr list;
  ExprPtr initial;  // May be null.
  std::span<const ExprPtr> captures;
};

}  // namespace quern::internal
