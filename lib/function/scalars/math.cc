// Rounding, powers, trigonometry and random values.
#include <algorithm>
#include <numbers>
#include <numeric>
#include <random>

#include "function/call.h"
#include "function/scalars/exact.h"
#include "function/scalars/families.h"
#include "function/scalars/rounding.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

enum class Rounding { kNearest, kToZero, kDown, kUp };

Rounding RoundingNamed(std::string_view name) {
  return name == "round"   ? Rounding::kNearest
         : name == "trunc" ? Rounding::kToZero
         : name == "floor" ? Rounding::kDown
                           : Rounding::kUp;
}

Int128 DivideRounding(Int128 value, Int128 divisor, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearest:
      return RoundedDiv(value, divisor);
    case Rounding::kToZero:
      return value / divisor;
    case Rounding::kDown:
      return FloorDiv(value, divisor);
    default:
      return -FloorDiv(-value, divisor);
  }
}

ExprPtr FitExactRounding(ScalarCall& call) {
  const Type from = call.type(0);
  if (call.HasNullConstant()) return MakeNull(from);
  if (call.args.size() > 1 && !call.args[1]->is_constant()) {
    return MakeCall(call.name, {MakeCast(call.args[0], TypeId::kDouble), call.args[1]});
  }
  const int64_t places = call.args.size() > 1 ? call.args[1]->constant.as<int64_t>() : 0;
  if (places >= from.scale()) return call.args[0];
  if (places < from.scale() - kMaxDecimalDigits) {
    Fail(ErrorCode::kInvalid, call.name, " drops at most ", kMaxDecimalDigits, " digits");
  }
  const int scale = static_cast<int>(std::max<int64_t>(places, 0));
  // One more digit than the value had, for 9.5 becomes 10.
  const int digits = std::min(from.precision() - from.scale() + scale + 1, kMaxDecimalDigits);
  const Type type = from.id() == TypeId::kDecimal ? Type::Decimal(digits, scale)
                    : IsInteger(from)             ? TypeId::kBigInt
                                                  : from;
  const auto round = [type, rounding = RoundingNamed(call.name), range = RangeOf(type),
                      divisor = kPowersOfTen[from.scale() - places],
                      factor = kPowersOfTen[scale - places]](Int128 value) {
    const Int128 result = DivideRounding(value, divisor, rounding) * factor;
    if (!range.Holds(result)) {
      Fail(ErrorCode::kData, "overflow: the rounded number does not fit in ", type);
    }
    return result;
  };
  const auto kernel = [type, round](std::span<const Vector> args, size_t rows, const Context&) {
    const Vector wide = WidenExact(args[0]);
    return NarrowExact(MapRows(wide.type(), {&wide, 1}, rows, round), type);
  };
  return call.Finish(type, {.kernel = kernel, .can_fail = places < 0, .sole_arg = 0});
}

ExprPtr FitExactAbs(ScalarCall& call) {
  if (call.type(0) == TypeId::kUBigInt) return call.args[0];
  const Type type = IsInteger(call.type(0)) ? Type(TypeId::kBigInt) : call.type(0);
  Kernel kernel = WithExact(type, [type]<typename T>(T) {
    return RowKernel(type, [](T value) {
      if (value == INT64_MIN && std::is_same_v<T, int64_t>) {
        Fail(ErrorCode::kData, "overflow: abs(", INT64_MIN, ") does not fit in BIGINT");
      }
      return value < 0 ? -value : value;
    });
  });
  return call.Finish(type,
                     {.kernel = std::move(kernel), .can_fail = call.type(0) == TypeId::kBigInt});
}

// For functions that are slow anyway, one loop serves all.
struct FloatFunction {
  std::string_view name;
  double (*compute)(double);
  // The function's domain, if that is not every number.
  std::string_view domain;
  bool (*refuses)(double) = nullptr;
};

constexpr auto kNotPositive = [](double x) { return x <= 0; };
constexpr auto kBeyondOne = [](double x) { return std::abs(x) > 1; };

constexpr FloatFunction kFloatFunctions[] = {
    {"sqrt", [](double x) { return std::sqrt(x); }, "of 0 or more", [](double x) { return x < 0; }},
    {"cbrt", [](double x) { return std::cbrt(x); }},
    {"exp", [](double x) { return std::exp(x); }},
    {"ln", [](double x) { return std::log(x); }, "above 0", kNotPositive},
    {"log", [](double x) { return std::log10(x); }, "above 0", kNotPositive},
    {"log2", [](double x) { return std::log2(x); }, "above 0", kNotPositive},
    {"sin", [](double x) { return std::sin(x); }},
    {"cos", [](double x) { return std::cos(x); }},
    {"tan", [](double x) { return std::tan(x); }},
    {"cot", [](double x) { return 1 / std::tan(x); }},
    {"asin", [](double x) { return std::asin(x); }, "from -1 to 1", kBeyondOne},
    {"acos", [](double x) { return std::acos(x); }, "from -1 to 1", kBeyondOne},
    {"atan", [](double x) { return std::atan(x); }},
    {"sinh", [](double x) { return std::sinh(x); }},
    {"cosh", [](double x) { return std::cosh(x); }},
    {"tanh", [](double x) { return std::tanh(x); }},
    {"asinh", [](double x) { return std::asinh(x); }},
    {"acosh", [](double x) { return std::acosh(x); }, "of 1 or more",
     [](double x) { return x < 1; }},
    {"atanh", [](double x) { return std::atanh(x); }, "from -1 to 1", kBeyondOne},
    {"degrees", [](double x) { return x * (180 / std::numbers::pi); }},
    {"radians", [](double x) { return x * (std::numbers::pi / 180); }},
};

ExprPtr FitFloatFunction(ScalarCall& call) {
  const FloatFunction& f = *std::ranges::find(kFloatFunctions, call.name, &FloatFunction::name);
  const auto compute = [&f](double x) {
    if (f.refuses != nullptr && f.refuses(x)) {
      Fail(ErrorCode::kData, f.name, " takes numbers ", f.domain, ", not ", x);
    }
    return f.compute(x);
  };
  return call.Finish(TypeId::kDouble, {.kernel = RowKernel(TypeId::kDouble, compute),
                                       .can_fail = f.refuses != nullptr});
}

uint64_t MagnitudeOf(int64_t value) {
  return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

int64_t CheckedBigInt(UInt128 value, std::string_view function) {
  if (value > INT64_MAX)
    Fail(ErrorCode::kData, "overflow: the ", function, " does not fit in BIGINT");
  return static_cast<int64_t>(value);
}

// Seeded anew for each batch, which leaves no state to share among threads.
std::mt19937_64 SeededGenerator() {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device(), device(), device()};
  return std::mt19937_64(seed);
}

Vector RandomFractions(std::span<const Vector>, size_t rows, const Context&) {
  std::mt19937_64 bits = SeededGenerator();
  return MapRows(TypeId::kDouble, {}, rows,
                 [&] { return static_cast<double>(bits() >> 11) * 0x1p-53; });
}

Vector RandomUuids(std::span<const Vector>, size_t rows, const Context&) {
  std::mt19937_64 bits = SeededGenerator();
  return MapRows(TypeId::kUuid, {}, rows, [&] {
    const uint64_t with_version = (bits() & ~uint64_t{0xF000}) | 0x4000;
    const uint64_t with_variant = bits() >> 2 | uint64_t{1} << 63;
    return static_cast<Int128>(UInt128{with_version} << 64 | with_variant);
  });
}

ExprPtr FitChance(ScalarCall& call) {
  const bool is_uuid = call.name == "uuid";
  return call.Finish(is_uuid ? TypeId::kUuid : TypeId::kDouble,
                     {.kernel = is_uuid ? RandomUuids : RandomFractions,
                      .deterministic = false,
                      .can_fail = false});
}

// Wider instruction sets round in one instruction, where the baseline calls a function.
template <bool kUp>
ExprPtr FitFloatRounding(ScalarCall& call) {
  return call.Total(TypeId::kDouble,
                    [](std::span<const Vector> args, size_t rows, const Context& context) {
                      RowMapping mapping(TypeId::kDouble, args, rows);
                      const Vector values = mapping.args[0].Flatten();
                      simd::Transform(context.instruction_set, values.values<double>(), rows,
                                      mapping.result.mutable_values<double>(),
                                      [](double x) { return kUp ? std::ceil(x) : std::floor(x); });
                      return std::move(mapping.result);
                    });
}

}  // namespace

Scalars MathScalars() {
  using namespace sql_types;
  const auto float_abs = [](double x) { return std::abs(x); };
  Scalars scalars = {
      Scalar("abs", {kAnyExact}, FitExactAbs),
      Total("abs", {kReal}, kReal, float_abs),
      Total("abs", {kDouble}, kDouble, float_abs),
      Total("sign", {kDouble}, kInteger, [](double x) -> int64_t { return (x > 0) - (x < 0); }),

      Scalar("floor", {kAnyExact}, FitExactRounding),
      Scalar("floor", {kDouble}, FitFloatRounding</*kUp=*/false>),
      Scalar("ceil", {kAnyExact}, FitExactRounding),
      Scalar("ceil", {kDouble}, FitFloatRounding</*kUp=*/true>),
      Alias("ceiling", "ceil"),
      Scalar("round", {kAnyExact}, FitExactRounding),
      Scalar("round", {kAnyExact, kBigInt}, FitExactRounding),
      Total("round", {kDouble}, kDouble, [](double x) { return std::round(x); }),
      Total("round", {kReal, kBigInt}, kDouble,
            [](double x, int64_t places) { return RoundShownValue(WidenByText(x), places); }),
      Total("round", {kDouble, kBigInt}, kDouble,
            [](double x, int64_t places) { return RoundShownValue(x, places); }),
      Scalar("trunc", {kAnyExact}, FitExactRounding),
      Scalar("trunc", {kAnyExact, kBigInt}, FitExactRounding),
      Total("trunc", {kDouble}, kDouble, [](double x) { return std::trunc(x); }),
      Total("trunc", {kReal, kBigInt}, kDouble,
            [](double x, int64_t places) { return TruncateShownValue(WidenByText(x), places); }),
      Total("trunc", {kDouble, kBigInt}, kDouble,
            [](double x, int64_t places) { return TruncateShownValue(x, places); }),

      Total("pow", {kDouble, kDouble}, kDouble, [](double x, double y) { return std::pow(x, y); }),
      Alias("power", "pow"),
      Partial("log", {kDouble, kDouble}, kDouble,
              [](double base, double x) {
                if (base <= 0 || base == 1 || x <= 0) {
                  Fail(ErrorCode::kData, "log takes a base and a number above 0, the base not 1");
                }
                return std::log10(x) / std::log10(base);
              }),
      Scalar("log10", {kDouble}, [](ScalarCall& call) { return MakeCall("log", call.args); }),
      Total("atan2", {kDouble, kDouble}, kDouble,
            [](double y, double x) { return std::atan2(y, x); }),
      Total("pi", {}, kDouble, [] { return std::numbers::pi; }),
      Total("isnan", {kDouble}, kBoolean, [](double x) { return std::isnan(x); }),
      Total("isinf", {kDouble}, kBoolean, [](double x) { return std::isinf(x); }),
      Total("isfinite", {kDouble}, kBoolean, [](double x) { return std::isfinite(x); }),

      Partial("gcd", {kBigInt, kBigInt}, kBigInt,
              [](int64_t a, int64_t b) {
                return CheckedBigInt(std::gcd(MagnitudeOf(a), MagnitudeOf(b)), "gcd");
              }),
      Partial("lcm", {kBigInt, kBigInt}, kBigInt,
              [](int64_t a, int64_t b) {
                const uint64_t common =
                    std::max<uint64_t>(std::gcd(MagnitudeOf(a), MagnitudeOf(b)), 1);
                return CheckedBigInt(UInt128{MagnitudeOf(a) / common} * MagnitudeOf(b), "lcm");
              }),
      Total("bit_count", {kBigInt}, kInteger,
            [](int64_t bits) -> int64_t { return std::popcount(static_cast<uint64_t>(bits)); }),
      Total("bit_count", {kUBigInt}, kInteger,
            [](Int128 bits) -> int64_t { return std::popcount(static_cast<uint64_t>(bits)); }),

      Scalar("random", {}, FitChance),
      Scalar("uuid", {}, FitChance),
      Alias("gen_random_uuid", "uuid"),
  };
  for (const FloatFunction& f : kFloatFunctions) {
    scalars.push_back(Scalar(f.name, {kDouble}, FitFloatFunction));
  }
  return scalars;
}

}  // namespace quern::internal
