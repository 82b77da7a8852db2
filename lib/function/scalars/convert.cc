#include "function/scalars/convert.h"

#include "base/calendar.h"
#include "base/text.h"
#include "column/interval.h"
#include "column/text.h"
#include "function/scalars/exact.h"
#include "function/scalars/json.h"

namespace quern::internal {
namespace {

template <typename To, typename From>
std::optional<To> IfInRange(const std::optional<From>& value, ExactRange range) {
  return value && range.Holds(*value) ? std::optional(static_cast<To>(*value)) : std::nullopt;
}

// Of an integer type, all the digits that the widest has.
int DigitsToParse(Type type) { return type.precision() > 0 ? type.precision() : 20; }

Conversion ExactToExact(Type from, Type to, bool may_round) {
  const int places = to.scale() - from.scale();
  const Int128 factor = kPowersOfTen[std::abs(places)];
  const ExactRange range = RangeOf(to);
  const auto rescale = [=](Int128 value) -> std::optional<Int128> {
    if (places >= 0) {
      return __builtin_mul_overflow(value, factor, &value) ? std::nullopt : std::optional(value);
    }
    if (!may_round && value % factor != 0) return std::nullopt;
    return RoundedDiv(value, factor);
  };
  const bool can_fail = (places < 0 && !may_round) ||
                        !IfInRange<Int128>(rescale(RangeOf(from).least), range) ||
                        !IfInRange<Int128>(rescale(RangeOf(from).most), range);
  if (places == 0 && !can_fail && PhysicalOf(from) == PhysicalOf(to)) {
    return {[to](std::span<const Vector> args, size_t, const Context&) { return args[0].As(to); },
            false};
  }
  return {WithExact(from,
                    [&]<typename From>(From) {
                      return WithExact(to, [&]<typename To>(To) {
                        return RowKernel(to, [=](From value) {
                          return IfInRange<To>(places == 0 ? value : rescale(value), range);
                        });
                      });
                    }),
          can_fail};
}

Conversion ExactToFloat(Type from, Type to) {
  if (IsInteger(from) && to == TypeId::kDouble) {
    return {[to](std::span<const Vector> args, size_t rows, const Context& context) {
              RowMapping mapping(to, args, rows);
              ElementwiseFor(context).to_floats(mapping.args[0].Flatten().values<int64_t>(), rows,
                                                mapping.result.mutable_values<double>());
              return std::move(mapping.result);
            },
            false};
  }
  return {WithExact(from,
                    [&]<typename From>(From) {
                      return RowKernel(to, [to, scale = from.scale()](From value) -> double {
                        const double nearest = ExactToDouble(value, scale);
                        return to == TypeId::kReal ? static_cast<float>(nearest) : nearest;
                      });
                    }),
          false};
}

// An integer is the nearest, with halves to even. A DECIMAL is rounded from the digits that the
// float shows, so that 1.005 does not become 1.00.
std::optional<Int128> FloatAsExact(double value, Type from, Type to, bool may_round) {
  constexpr double kPastEveryInteger = 2e19;
  constexpr double kFifteenDigits = 1e15;
  if (to.id() != TypeId::kDecimal) {
    const double nearest = std::nearbyint(value);
    if (!(std::abs(nearest) < kPastEveryInteger) || (!may_round && nearest != value)) return {};
    return std::abs(nearest) < kFifteenDigits ? static_cast<int64_t>(nearest)
                                              : static_cast<Int128>(nearest);
  }
  const double unscaled = std::nearbyint(value * static_cast<double>(kPowersOfTen[to.scale()]));
  if (from == TypeId::kDouble && std::abs(unscaled) < kFifteenDigits &&
      ExactToDouble(static_cast<int64_t>(unscaled), to.scale()) == value) {
    return static_cast<int64_t>(unscaled);
  }
  std::string text;
  AppendText(from, value, text);
  return ParseDecimal(text, to.precision(), to.scale(),
                      may_round ? Excess::kRound : Excess::kRefuse);
}

Conversion FromFloat(Type from, Type to, bool may_round) {
  if (to == TypeId::kDouble) return {RowKernel(to, [](double value) { return value; }), false};
  if (to == TypeId::kReal) {
    return {RowKernel(to, [](double value) -> std::optional<double> {
      const auto nearest = static_cast<float>(value);
      if (std::isinf(nearest) && !std::isinf(value)) return std::nullopt;
      return nearest;
    })};
  }
  return {WithExact(to, [&]<typename To>(To) {
    return RowKernel(to, [=, range = RangeOf(to)](double value) {
      return IfInRange<To>(FloatAsExact(value, from, to, may_round), range);
    });
  })};
}

Conversion BetweenNumbers(Type from, Type to, bool may_round) {
  if (to == TypeId::kBoolean && may_round) {
    if (IsFloat(from)) return {RowKernel(to, [](double value) { return value != 0; }), false};
    return {
        WithExact(from, [&]<typename T>(T) { return RowKernel(to, [](T v) { return v != 0; }); }),
        false};
  }
  if (IsFloat(from)) return FromFloat(from, to, may_round);
  return IsFloat(to) ? ExactToFloat(from, to) : ExactToExact(from, to, may_round);
}

bool IsEpoch(std::string_view text) { return SameName(text, "epoch"); }

std::optional<int64_t> TextAsDate(std::string_view text, bool may_round) {
  const std::optional<WrittenTime> written = ParseWallClock(text);
  if (written && (may_round || written->time_of_day == 0)) return written->day;
  return IsEpoch(text) ? std::optional(0) : std::nullopt;
}

// Only a CAST may drop a date or an offset.
std::optional<int64_t> TextAsTimeOfDay(std::string_view text, bool may_round) {
  if (const std::optional<int64_t> time = ParseTimeOfDay(text); time || !may_round) return time;
  std::optional<WrittenTime> written = ParseWallClock(text);
  if (!written) written = ParseWallClock(Concat("1970-01-01T", text));
  return written && text.find(':') != std::string_view::npos ? std::optional(written->time_of_day)
                                                             : std::nullopt;
}

Conversion ToTimeOfDay(Type from, bool may_round) {
  constexpr Type kTo = TypeId::kTime;
  if (from == TypeId::kTimestamp && may_round) {
    return {RowKernel(kTo, [](int64_t time) { return FloorMod(time, kMicrosPerDay); }), false};
  }
  // Every timestamp would lose its date.
  if (from == TypeId::kTimestamp)
    return {RowKernel(kTo, [](int64_t) { return std::optional<int64_t>(); })};
  if (from != TypeId::kInterval) return {};
  return {RowKernel(kTo, [](Int128 interval) -> std::optional<int64_t> {
    if (!IsValidTimeOfDay(IntervalLength(interval)) || UnpackInterval(interval).months != 0)
      return std::nullopt;
    return IntervalLength(interval);
  })};
}

template <typename Parse>
Conversion Parsing(Type to, Parse parse) {
  return {RowKernel(to, [parse](std::string_view text) { return parse(TrimSpaces(text)); })};
}

Conversion TextToExact(Type to, bool may_round) {
  const Excess excess = may_round ? Excess::kRound : Excess::kRefuse;
  return WithExact(to, [&]<typename To>(To) {
    return Parsing(to, [=, range = RangeOf(to)](std::string_view text) {
      const std::optional<int64_t> whole = to.scale() == 0 ? ParseBigInt(text) : std::nullopt;
      if (whole) return IfInRange<To>(whole, range);
      return IfInRange<To>(ParseDecimal(text, DigitsToParse(to), to.scale(), excess), range);
    });
  });
}

Conversion FromText(Type to, bool may_round) {
  switch (to.id()) {
    case TypeId::kBoolean:
      return Parsing(to, ParseBoolean);
    case TypeId::kReal:
      return Parsing(to, ParseReal);
    case TypeId::kDouble:
      return Parsing(to, ParseDouble);
    case TypeId::kInterval:
      return Parsing(to, ParseInterval);
    case TypeId::kUuid:
      return Parsing(to, ParseUuid);
    case TypeId::kTimestamp:
      return Parsing(
          to, [](std::string_view text) { return IsEpoch(text) ? 0 : ParseTimestamp(text); });
    case TypeId::kDate:
      return Parsing(to,
                     [may_round](std::string_view text) { return TextAsDate(text, may_round); });
    case TypeId::kTime:
      return Parsing(
          to, [may_round](std::string_view text) { return TextAsTimeOfDay(text, may_round); });
    case TypeId::kJson:
      return {RowKernel(to, [](std::string_view text) {
        return IsValidJson(text) ? std::optional(text) : std::nullopt;
      })};
    case TypeId::kBlob:
      return {RowKernel(to, [](std::string_view text) {
        std::string bytes;
        return ParseBlob(text, bytes) ? std::optional(bytes) : std::nullopt;
      })};
    default:
      return IsExactNumber(to) ? TextToExact(to, may_round) : Conversion();
  }
}

}  // namespace

Conversion ConversionBetween(Type from, Type to, bool may_round) {
  const auto counts = [](Type type) { return IsNumber(type) || type == TypeId::kBoolean; };
  if (counts(from) && counts(to)) return BetweenNumbers(from, to, may_round);
  if (from == TypeId::kVarchar) return FromText(to, may_round);
  if (from == TypeId::kDate && to == TypeId::kTimestamp) {
    return {RowKernel(to, [](int64_t days) { return days * kMicrosPerDay; }), false};
  }
  if (from == TypeId::kTimestamp && to == TypeId::kDate) {
    if (may_round) return {RowKernel(to, [](int64_t time) { return DayOf(time); }), false};
    return {RowKernel(to, [](int64_t time) {
      return time % kMicrosPerDay == 0 ? std::optional(DayOf(time)) : std::nullopt;
    })};
  }
  if (to == TypeId::kTime) return ToTimeOfDay(from, may_round);
  if (from == TypeId::kTime && to == TypeId::kInterval) {
    return {RowKernel(to, [](int64_t time) { return PackInterval(0, 0, time); }), false};
  }
  return {};
}

}  // namespace quern::internal
