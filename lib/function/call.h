// Helpers, beyond expr.h, for the code that builds calls.
#pragma once

#include "function/expr.h"

namespace quern::internal {

// A call of a function that has been fitted to these arguments. It is folded if they are constants,
// unless that fails.
ExprPtr MakeFittedCall(std::shared_ptr<const Function> function, Type type,
                       std::vector<ExprPtr> args);

// Like MakeCall, but also for casts, and with a result of `type`.
ExprPtr RemakeCall(std::string_view name, Type type, std::vector<ExprPtr> args);

std::string_view NameOfCast(CastMode mode);
std::optional<CastMode> ModeOfCast(std::string_view name);

inline ExprPtr MakeNull(Type type) { return MakeConstant(Datum::Null(type)); }
inline bool IsNullConstant(const Expr& expr) {
  return expr.is_constant() && expr.constant.is_null();
}
inline bool IsTextConstant(const Expr& expr) {
  return expr.is_constant() && expr.type == TypeId::kVarchar;
}

// For values, or lists of them, that are about to be compared: where REALs meet only DECIMALs and
// integer constants, makes those REAL too, so that a REAL equals the literal that was stored in it.
void CompareAsReals(std::span<ExprPtr> values);

// Whether MakeImplicitCast takes `value`, without reading text as another type.
bool ConvertsImplicitly(const Expr& value, Type to);

}  // namespace quern::internal
