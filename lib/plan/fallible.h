// Expressions that can fail, such as code::INTEGER. A plan must not compute one for rows that the
// query has already removed, since those may be the very rows that it fails for.
#pragma once

#include "function/expr.h"

namespace quern::internal {

// Like Expr::can_fail, but leaves out shifts of a time by a constant. Those fail only 270,000 years
// from now, and conditions on them must reach the table to choose its layouts.
bool MayFailOnData(const Expr& expr);
// Whether it reads text that may be malformed, which is far likelier than an overflow.
bool MayFailOnText(const Expr& expr);
// Whether anything in it can fail other than plain arithmetic. An overflow is so rare that a join
// risks it, since without a key such as a.x + 1 = b.y it may take quadratic time.
bool MayFailBeyondArithmetic(const Expr& expr);

// A condition that is safe on any row: it is `condition`, but true for a batch on which that fails.
// It removes most rows early, while `condition` itself stays where the query has it.
ExprPtr MakePrefilter(const ExprPtr& condition);
bool IsPrefilter(const Expr& condition);

}  // namespace quern::internal
