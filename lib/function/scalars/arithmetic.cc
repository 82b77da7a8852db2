// The arithmetic operators on numbers.
#include <algorithm>

#include "function/call.h"
#include "function/scalars/exact.h"
#include "function/scalars/families.h"
#include "function/scalars/quotient.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

using simd::Arithmetic;

Arithmetic ArithmeticNamed(std::string_view name) {
  return name == "+"   ? Arithmetic::kAdd
         : name == "-" ? Arithmetic::kSubtract
                       : Arithmetic::kMultiply;
}

template <typename T>
bool Overflows(Arithmetic operation, T a, T b, T& result) {
  if (operation == Arithmetic::kAdd) return __builtin_add_overflow(a, b, &result);
  if (operation == Arithmetic::kSubtract) return __builtin_sub_overflow(a, b, &result);
  return __builtin_mul_overflow(a, b, &result);
}

[[noreturn]] void FailArithmetic(std::string_view name, const Datum& a, const Datum& b, Type type) {
  Fail(ErrorCode::kData, "overflow: ", a, " ", name, " ", b, " does not fit in ", type,
       "; cast an operand to ", IsInteger(type) ? "DECIMAL(38,0) or DOUBLE" : "DOUBLE");
}

// The physical values that an exact number may have.
ExactRange PossibleValues(const Expr& expr) {
  if (!expr.is_constant()) return RangeOf(expr.type);
  const Int128 value = expr.constant.is_null() ? 0 : ExactValueOf(expr.constant);
  return {value, value};
}

// Whether the result of two integers always fits in a BIGINT.
bool AlwaysFits(Arithmetic operation, ExactRange a, ExactRange b) {
  for (const Int128 left : {a.least, a.most}) {
    for (const Int128 right : {b.least, b.most}) {
      int64_t result = 0;
      if (Overflows(operation, static_cast<int64_t>(left), static_cast<int64_t>(right), result)) {
        return false;
      }
    }
  }
  return true;
}

// Of two arguments whose physical type is int64_t, like the result's.
Kernel NarrowKernel(std::string_view name, Type type, bool can_fail) {
  return [=, operation = ArithmeticNamed(name)](std::span<const Vector> args, size_t rows,
                                                const Context& context) {
    RowMapping mapping(type, args, rows);
    const Vector& left = mapping.args[0];
    const Vector& right = mapping.args[1];
    const bool suspect = ElementwiseFor(context).compute_integers(
        operation, OperandsOf<int64_t>(left, right), mapping.result.mutable_values<int64_t>());
    if (suspect && can_fail) {
      const auto check = [=](int64_t a, int64_t b) {
        int64_t result = 0;
        if (Overflows(operation, a, b, result)) {
          FailArithmetic(name, Datum::BigInt(a), Datum::BigInt(b), type);
        }
        return result;
      };
      mapping.Fill(check, Operand<int64_t>(left), Operand<int64_t>(right));
    }
    return std::move(mapping.result);
  };
}

ExprPtr FitIntegerArithmetic(ScalarCall& call) {
  const bool can_fail = !AlwaysFits(ArithmeticNamed(call.name), PossibleValues(*call.args[0]),
                                    PossibleValues(*call.args[1]));
  return call.Finish(TypeId::kBigInt, {.kernel = NarrowKernel(call.name, TypeId::kBigInt, can_fail),
                                       .can_fail = can_fail});
}

ExprPtr FitFloatArithmetic(ScalarCall& call) {
  const Type type = call.type(0);
  return call.Total(type, [type, operation = ArithmeticNamed(call.name)](
                              std::span<const Vector> args, size_t rows, const Context& context) {
    RowMapping mapping(type, args, rows);
    double* out = mapping.result.mutable_values<double>();
    ElementwiseFor(context).compute_floats(
        operation, OperandsOf<double>(mapping.args[0], mapping.args[1]), out);
    if (type == TypeId::kReal) {
      for (size_t r = 0; r < rows; ++r) out[r] = static_cast<float>(out[r]);
    }
    return std::move(mapping.result);
  });
}

ExprPtr FitFloatQuotient(ScalarCall& call) {
  return call.Total(TypeId::kDouble,
                    [](std::span<const Vector> args, size_t rows, const Context& context) {
                      RowMapping mapping(TypeId::kDouble, args, rows);
                      const Vector dividends = mapping.args[0].Flatten();
                      const Vector divisors = mapping.args[1].Flatten();
                      const double* b = divisors.values<double>();
                      const size_t zeros = simd::Vectorized(
                          context.instruction_set, [a = dividends.values<double>(), b, rows,
                                                    out = mapping.result.mutable_values<double>()] {
                            size_t count = 0;
                            for (size_t row = 0; row < rows; ++row) {
                              out[row] = a[row] / b[row];
                              count += b[row] == 0 ? 1 : 0;
                            }
                            return count;
                          });
                      for (size_t row = 0; zeros > 0 && row < rows; ++row) {
                        if (b[row] == 0) mapping.result.SetNull(row);
                      }
                      return std::move(mapping.result);
                    });
}

// An integer constant counts only the digits that it has, which keeps results narrow.
Type DecimalOperand(ExprPtr& operand) {
  if (operand->is_constant() && IsInteger(operand->type)) {
    const Int128 value = PossibleValues(*operand).most;
    int digits = 1;
    while (kPowersOfTen[digits] <= std::max(value, -value)) ++digits;
    operand = MakeCast(operand, Type::Decimal(digits, 0));
  }
  return AsDecimal(operand->type);
}

// Brings an operand to the scale of the other.
void AlignScales(ScalarCall& call) {
  const int scale = std::max(call.type(0).scale(), call.type(1).scale());
  for (ExprPtr& operand : call.args) {
    const Type type = DecimalOperand(operand);
    if (type.scale() == scale) continue;
    const int precision = std::min(type.precision() - type.scale() + scale, kMaxDecimalDigits);
    operand = MakeCast(operand, Type::Decimal(precision, scale));
  }
}

// `f` is of two Int128, and what it returns is a value of `type`.
template <typename F>
Kernel WideKernel(Type type, F f) {
  return [type, f](std::span<const Vector> args, size_t rows, const Context&) {
    const Vector wide[] = {WidenExact(args[0]), WidenExact(args[1])};
    return NarrowExact(MapRows(Type::Decimal(kMaxDecimalDigits, type.scale()), wide, rows, f),
                       type);
  };
}

Kernel WideArithmeticKernel(const ScalarCall& call, Type type) {
  return WideKernel(
      type, [name = call.name, operation = ArithmeticNamed(call.name), type, range = RangeOf(type),
             left = call.type(0), right = call.type(1)](Int128 a, Int128 b) {
        Int128 result = 0;
        if (Overflows(operation, a, b, result) || !range.Holds(result)) {
          FailArithmetic(name, ExactDatum(left, a), ExactDatum(right, b), type);
        }
        return result;
      });
}

ExprPtr FitUnsignedArithmetic(ScalarCall& call) {
  return call.Partial(TypeId::kUBigInt, WideArithmeticKernel(call, TypeId::kUBigInt));
}

ExprPtr FitDecimalArithmetic(ScalarCall& call) {
  // An integer constant would make this a call of two UBIGINTs, which overflows sooner. The cast
  // keeps the meaning if a planner later finds the integer to be constant.
  for (const size_t i : {0, 1}) {
    if (call.type(1 - i) == TypeId::kUBigInt && IsInteger(call.type(i)) &&
        !call.args[i]->is_constant()) {
      call.args[i] = MakeCast(call.args[i], AsDecimal(call.type(i)));
    }
  }
  const bool is_product = call.name == "*";
  if (!is_product) AlignScales(call);
  const Type a = DecimalOperand(call.args[0]);
  const Type b = DecimalOperand(call.args[1]);
  const int scale = is_product ? a.scale() + b.scale() : a.scale();
  const int digits =
      is_product ? a.precision() + b.precision() : std::max(a.precision(), b.precision()) + 1;
  if (scale > kMaxDecimalDigits) {
    Fail(ErrorCode::kInvalid, "the product of ", a, " and ", b, " would have ", scale,
         " decimal places, and the most is ", kMaxDecimalDigits,
         "; round an operand, or cast it to DOUBLE");
  }
  const Type type = Type::Decimal(std::min(digits, kMaxDecimalDigits), scale);
  if (PhysicalOf(type) == Physical::kInt) {
    return call.Total(type, NarrowKernel(call.name, type, /*can_fail=*/false));
  }
  if (is_product && PhysicalOf(call.type(0)) == Physical::kInt &&
      PhysicalOf(call.type(1)) == Physical::kInt) {
    return call.Total(type, RowKernel(type, [](int64_t x, int64_t y) { return Int128{x} * y; }));
  }
  return call.Finish(
      type, {.kernel = WideArithmeticKernel(call, type), .can_fail = digits > kMaxDecimalDigits});
}

bool IsExactInDouble(const ExprPtr& operand) {
  const auto [least, most] = PossibleValues(*operand);
  return operand->type.scale() == 0 &&
         static_cast<double>(std::max(most, -least)) < ExactQuotient::kExactInDouble;
}

ExprPtr FitExactQuotient(ScalarCall& call) {
  constexpr Type kResult = TypeId::kDouble;
  if (std::ranges::all_of(call.args, IsExactInDouble)) {
    return MakeCall("/", {MakeCast(call.args[0], kResult), MakeCast(call.args[1], kResult)});
  }
  const ExactQuotient quotient(call.type(0).scale(), call.type(1).scale());
  Kernel kernel = WithExact(call.type(0), [&]<typename A>(A) {
    return WithExact(call.type(1), [&]<typename B>(B) {
      return RowKernel(TypeId::kDouble, [quotient](A a, B b) {
        return b == 0 ? std::optional<double>() : quotient(a, b);
      });
    });
  });
  return call.Total(kResult, std::move(kernel));
}

ExprPtr FitIntegerQuotient(ScalarCall& call) {
  const auto divide = [](int64_t a, int64_t b) -> std::optional<int64_t> {
    if (b == 0) return std::nullopt;
    if (b == -1 && a == INT64_MIN) {
      FailArithmetic("//", Datum::BigInt(a), Datum::BigInt(b), TypeId::kBigInt);
    }
    return a / b;
  };
  const bool can_fail =
      PossibleValues(*call.args[0]).Holds(INT64_MIN) && PossibleValues(*call.args[1]).Holds(-1);
  return call.Finish(TypeId::kBigInt,
                     {.kernel = RowKernel(TypeId::kBigInt, divide), .can_fail = can_fail});
}

ExprPtr FitWideDivision(ScalarCall& call) {
  const bool is_remainder = call.name == "%";
  Type type = TypeId::kUBigInt;
  if (call.type(0) != type || call.type(1) != type) {
    AlignScales(call);
    const Type dividend = AsDecimal(call.type(0));
    type = is_remainder ? dividend : Type::Decimal(dividend.precision(), 0);
  }
  return call.Total(type, WideKernel(type, [=](Int128 a, Int128 b) -> std::optional<Int128> {
                      if (b == 0) return std::nullopt;
                      return is_remainder ? a % b : a / b;
                    }));
}

ExprPtr FitNegateDecimal(ScalarCall& call) {
  const Type type = AsDecimal(call.type(0));
  return call.Total(type, WithExact(type, [type]<typename T>(T) {
                      return RowKernel(type, [](T value) { return -value; });
                    }));
}

ExprPtr FitNegateInteger(ScalarCall& call) {
  const auto negate = [](int64_t value) {
    if (value == INT64_MIN) {
      FailArithmetic("-", Datum::BigInt(0), Datum::BigInt(value), TypeId::kBigInt);
    }
    return -value;
  };
  return call.Finish(TypeId::kBigInt, {.kernel = RowKernel(TypeId::kBigInt, negate),
                                       .can_fail = call.type(0) == TypeId::kBigInt});
}

int64_t ShiftLeft(int64_t value, int64_t bits) {
  if (value == 0 && bits >= 0) return 0;
  if (bits < 0 || bits > 63 || value << bits >> bits != value) {
    FailArithmetic("<<", Datum::BigInt(value), Datum::BigInt(bits), TypeId::kBigInt);
  }
  return value << bits;
}

}  // namespace

Scalars ArithmeticScalars() {
  using namespace sql_types;
  using Quotient = std::optional<double>;
  const auto negate_float = [](double value) { return -value; };
  Scalars scalars = {
      Scalar("/", {kAnyExact, kAnyExact}, FitExactQuotient),
      Scalar("/", {kDouble, kDouble}, FitFloatQuotient),
      Scalar("//", {kBigInt, kBigInt}, FitIntegerQuotient),
      Scalar("//", {kUBigInt, kUBigInt}, FitWideDivision),
      Scalar("//", {kAnyExact, kAnyExact}, FitWideDivision),
      Total("//", {kDouble, kDouble}, kDouble,
            [](double a, double b) { return b == 0 ? Quotient() : std::trunc(a / b); }),
      Total("%", {kBigInt, kBigInt}, kBigInt,
            [](int64_t a, int64_t b) -> std::optional<int64_t> {
              if (b == 0) return std::nullopt;
              return b == -1 ? 0 : a % b;
            }),
      Scalar("%", {kUBigInt, kUBigInt}, FitWideDivision),
      Scalar("%", {kAnyExact, kAnyExact}, FitWideDivision),
      Total("%", {kDouble, kDouble}, kDouble,
            [](double a, double b) { return b == 0 ? Quotient() : std::fmod(a, b); }),
      Alias("mod", "%"),

      Scalar("negate", {kBigInt}, FitNegateInteger),
      Scalar("negate", {kAnyExact}, FitNegateDecimal),
      Total("negate", {kReal}, kReal, negate_float),
      Total("negate", {kDouble}, kDouble, negate_float),

      Total("&", {kBigInt, kBigInt}, kBigInt, [](int64_t a, int64_t b) { return a & b; }),
      Total("&", {kUBigInt, kUBigInt}, kUBigInt, [](Int128 a, Int128 b) { return a & b; }),
      Total("|", {kBigInt, kBigInt}, kBigInt, [](int64_t a, int64_t b) { return a | b; }),
      Total("|", {kUBigInt, kUBigInt}, kUBigInt, [](Int128 a, Int128 b) { return a | b; }),
      Total("xor", {kBigInt, kBigInt}, kBigInt, [](int64_t a, int64_t b) { return a ^ b; }),
      Total("xor", {kUBigInt, kUBigInt}, kUBigInt, [](Int128 a, Int128 b) { return a ^ b; }),
      Total("~", {kBigInt}, kBigInt, [](int64_t a) { return ~a; }),
      Partial("<<", {kBigInt, kBigInt}, kBigInt,
              [](int64_t a, int64_t bits) { return ShiftLeft(a, bits); }),
      Total(
          ">>", {kBigInt, kBigInt}, kBigInt,
          [](int64_t a, int64_t bits) { return bits < 0 ? 0 : a >> std::min<int64_t>(bits, 63); }),
      Total(">>", {kUBigInt, kBigInt}, kUBigInt,
            [](Int128 a, int64_t bits) { return bits < 0 ? 0 : a >> std::min<int64_t>(bits, 64); }),
  };
  for (const std::string_view name : {"+", "-", "*"}) {
    scalars.insert(scalars.end(), {Scalar(name, {kBigInt, kBigInt}, FitIntegerArithmetic),
                                   Scalar(name, {kUBigInt, kUBigInt}, FitUnsignedArithmetic),
                                   Scalar(name, {kAnyExact, kAnyExact}, FitDecimalArithmetic),
                                   Scalar(name, {kReal, kReal}, FitFloatArithmetic),
                                   Scalar(name, {kDouble, kDouble}, FitFloatArithmetic)});
  }
  return scalars;
}

}  // namespace quern::internal
