// Implicit conversions between types.
#include <algorithm>

#include "base/error.h"
#include "column/number.h"
#include "function/call.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

Type CommonNumberType(Type a, Type b) {
  if (IsFloat(a) || IsFloat(b)) return TypeId::kDouble;
  if (IsInteger(a) && IsInteger(b)) return std::max(a.id(), b.id());
  a = AsDecimal(a);
  b = AsDecimal(b);
  const int scale = std::max(a.scale(), b.scale());
  const int whole_digits = std::max(a.precision() - a.scale(), b.precision() - b.scale());
  return Type::Decimal(std::min(whole_digits + scale, kMaxDecimalDigits), scale);
}

Type InnermostOf(Type type) {
  while (type.id() == TypeId::kList) type = type.element();
  return type;
}

// REAL, in as many lists as `shape` has.
Type RealShapedLike(Type shape) {
  return shape.id() == TypeId::kList ? Type::List(RealShapedLike(shape.element())) : TypeId::kReal;
}

bool IsConstantExactInReal(const ExprPtr& value) {
  if (!value->is_constant()) return false;
  const ExprPtr real = MakeCast(value, RealShapedLike(value->type), CastMode::kTry);
  return SameExpr(MakeCast(real, value->type, CastMode::kTry), value);
}

// A comparison gives no number back, so any DECIMAL may be rounded as a REAL column would round it.
bool BecomesRealInComparison(const ExprPtr& value) {
  return value->is_constant() || InnermostOf(value->type).id() == TypeId::kDecimal;
}

// A number in a result must keep its digits, unless it is a literal with a fraction.
bool BecomesRealInResult(const ExprPtr& value) {
  constexpr int kDigitsOfReal = std::numeric_limits<float>::digits10;
  const Type type = InnermostOf(value->type);
  return AsDecimal(type).precision() <= kDigitsOfReal ||
         (value->is_constant() && type.scale() > 0) || IsConstantExactInReal(value);
}

// If REALs meet only exact numbers that pass `becomes_real`, casts those. Widening the REALs
// instead would turn a stored 0.1 into 0.10000000149.
void CastExactToReal(std::span<ExprPtr> values, bool (*becomes_real)(const ExprPtr&)) {
  const auto is_real = [](const ExprPtr& v) { return InnermostOf(v->type) == TypeId::kReal; };
  const auto is_exact = [](const ExprPtr& v) { return IsExactNumber(InnermostOf(v->type)); };
  const auto needs_double = [&](const ExprPtr& v) {
    return InnermostOf(v->type) == TypeId::kDouble || (is_exact(v) && !becomes_real(v));
  };
  if (std::ranges::none_of(values, is_real) || std::ranges::any_of(values, needs_double)) return;
  for (ExprPtr& value : values) {
    if (is_exact(value)) value = MakeCast(value, RealShapedLike(value->type));
  }
}

}  // namespace

void CompareAsReals(std::span<ExprPtr> values) { CastExactToReal(values, BecomesRealInComparison); }

std::optional<Type> CommonType(Type a, Type b) {
  if (a == b || b == TypeId::kNull) return a;
  if (a == TypeId::kNull) return b;
  if (IsNumber(a) && IsNumber(b)) return CommonNumberType(a, b);
  if (IsTime(a) && IsTime(b)) return TypeId::kTimestamp;
  const auto is_text = [](Type type) { return type == TypeId::kVarchar || type == TypeId::kJson; };
  if (is_text(a) && is_text(b)) return TypeId::kVarchar;
  if (a.id() != TypeId::kList || b.id() != TypeId::kList) return std::nullopt;
  const std::optional<Type> element = CommonType(a.element(), b.element());
  return element ? std::optional(Type::List(*element)) : std::nullopt;
}

bool ConvertsImplicitly(const Expr& value, Type to) {
  if (CommonType(value.type, to) == to) return true;
  if (value.type == TypeId::kVarchar) return to == TypeId::kJson;
  if (!value.is_constant() || !IsInteger(value.type) || !IsExactNumber(to)) return false;
  if (value.constant.is_null()) return true;
  const ExactRange range = RangeOf(to);
  const Int128 one = kPowersOfTen[to.scale()];
  return ExactRange{range.least / one, range.most / one}.Holds(value.constant.as<int64_t>());
}

ExprPtr MakeImplicitCast(const ExprPtr& value, Type to) {
  if (value->type == to) return value;
  if (IsTextConstant(*value)) {
    const ExprPtr cast = MakeCast(value, to, CastMode::kAssign);
    return cast->is_constant() ? cast : MakeConstant(EvaluateConstant(*cast));
  }
  return ConvertsImplicitly(*value, to) ? MakeCast(value, to) : nullptr;
}

Type Unify(std::span<ExprPtr> values, std::string_view what) {
  CastExactToReal(values, BecomesRealInResult);
  Type type;
  bool has_text = false;
  for (const ExprPtr& value : values) {
    if (IsTextConstant(*value)) {
      has_text = true;
    } else if (const std::optional<Type> common = CommonType(type, value->type)) {
      type = *common;
    } else {
      Fail(ErrorCode::kInvalid, what, " mixes ", type, " and ", value->type,
           "; CAST one to the other");
    }
  }
  if (has_text && type == TypeId::kNull) type = TypeId::kVarchar;
  for (ExprPtr& value : values) {
    value = IsTextConstant(*value) ? MakeImplicitCast(value, type) : MakeCast(value, type);
  }
  return type;
}

}  // namespace quern::internal
