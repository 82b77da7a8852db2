// Reasoning about conditions: one form for the many ways to spell one, and which imply which.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "function/aggregate.h"

namespace quern::internal {

bool CallsAny(const Expr& expr, std::initializer_list<std::string_view> names);
// The argument of a call that is not constant, if it has just one.
const ExprPtr* VaryingArgument(const Expr& call);
// `expr` with `replacement` wherever it has `part`.
ExprPtr ReplacePart(const ExprPtr& expr, const ExprPtr& part, const ExprPtr& replacement);

// Conditions that must all be true.
using Conjunction = std::vector<ExprPtr>;

enum class ExprOutcome { kTrue, kFalse, kNotTrue, kNull, kNotNull };

// A condition that is true for just the rows for which `expr` has the outcome. CASE, coalesce,
// casts of conditions and IS TRUE are resolved into AND and OR, and NOT is moved down to the
// comparisons.
ExprPtr Where(const ExprPtr& expr, ExprOutcome outcome);

struct Branch {
  ExprPtr condition;
  ExprPtr value;
};
// Splits an expression that chooses among values, such as `if(a, 1, 0)` or `2 * coalesce(x, 0)`.
// For each row, just one branch's condition is true. Empty if `expr` makes no choice.
std::vector<Branch> BranchesOf(const ExprPtr& expr);
// The same for a BOOLEAN, whose values are true, false and NULL.
std::vector<Branch> TruthBranchesOf(const ExprPtr& condition);

// Turns f(CASE WHEN c THEN x END) into f(x) FILTER (WHERE c), if the state skips NULLs.
State MoveCaseToFilter(State state);

// The same tree, apart from the order of the operands of commutative operators.
bool Equivalent(const ExprPtr& a, const ExprPtr& b);

// These two may answer no where the truth is yes, but never the reverse.
// Whether `conclusion` is true wherever all of `premises` are.
bool Implies(std::span<const ExprPtr> premises, const ExprPtr& conclusion);
// Whether no row can meet all of the conditions.
bool Contradict(std::span<const ExprPtr> conditions);

}  // namespace quern::internal
