#include "session/host/host_values.h"

#include <algorithm>
#include <limits>

#include "base/calendar.h"
#include "base/error.h"
#include "column/interval.h"
#include "column/number.h"
#include "column/text.h"
#include "function/evaluate.h"
#include "simd/kernels.h"

namespace quern::internal {
namespace {

template <typename T>
struct Typed {
  Type type;
  T value;
};

// For each C++ type, its SQL type and its physical value.
Typed<int64_t> FromHost(bool value) { return {TypeId::kBoolean, value}; }
Typed<int64_t> FromHost(std::signed_integral auto value) { return {TypeId::kBigInt, value}; }
Typed<Int128> FromHost(uint64_t value) { return {TypeId::kUBigInt, value}; }
Typed<double> FromHost(float value) { return {TypeId::kReal, value}; }
Typed<double> FromHost(double value) { return {TypeId::kDouble, value}; }
Typed<std::string_view> FromHost(Blob value) { return {TypeId::kBlob, value.bytes}; }

void RequireUtf8(std::string_view text) {
  if (IsValidUtf8(text)) return;
  Fail(ErrorCode::kData, "the text is not UTF-8; convert it, or give it as a BLOB");
}

Typed<std::string_view> FromHost(std::string_view text) {
  RequireUtf8(text);
  return {TypeId::kVarchar, text};
}

Typed<int64_t> FromHost(Date date) {
  const int64_t days = date.time_since_epoch().count();
  if (!IsValidDate(days)) Fail(ErrorCode::kData, days, " days since 1970 is out of a DATE's range");
  return {TypeId::kDate, days};
}

Typed<int64_t> FromHost(Timestamp time) {
  const int64_t micros = time.time_since_epoch().count();
  if (!IsValidTimestamp(micros)) {
    Fail(ErrorCode::kData, micros, " microseconds since 1970 is out of a TIMESTAMP's range");
  }
  return {TypeId::kTimestamp, micros};
}

Typed<int64_t> FromHost(TimeOfDay time) {
  const int64_t micros = time.since_midnight.count();
  if (!IsValidTimeOfDay(micros)) {
    Fail(ErrorCode::kData, micros, " microseconds since midnight is out of a TIME's range");
  }
  return {TypeId::kTime, micros};
}

Typed<Int128> FromHost(quern::Interval interval) {
  const auto packed = PackInterval(interval.months, interval.days, interval.micros);
  if (!packed) Fail(ErrorCode::kData, "the INTERVAL is longer than 292,000 years");
  return {TypeId::kInterval, *packed};
}

// Fills a new vector with copies of `strings`, which may be its own. Returns all their bytes.
std::string_view OwnStrings(const std::string_view* strings, Vector& vector,
                            const Context& context) {
  size_t bytes = 0;
  for (const std::string_view text : std::span(strings, vector.size())) bytes += text.size();
  char* const start = vector.arena().Allocate(bytes + simd::kJoinSlack);
  simd::KernelsFor(context.instruction_set)
      .join_texts(strings, vector.size(), start, vector.mutable_values<std::string_view>());
  return {start, bytes};
}

template <typename Host>
Vector CopyHostArray(std::span<const Host> values, std::span<const uint8_t> nulls,
                     const Context& context) {
  const auto [type, zero] = FromHost(Host{});
  using Held = std::remove_const_t<decltype(zero)>;
  Vector copy = Vector::Flat(type, values.size());
  Held* out = copy.mutable_values<Held>();
  // Text is checked at the end, all at once.
  constexpr bool kIsText = std::is_same_v<Host, std::string_view>;
  const auto convert = [](const Host& value) {
    if constexpr (kIsText) {
      return value;
    } else {
      return FromHost(value).value;
    }
  };
  const Held* converted = out;
  if (!nulls.empty()) {
    uint8_t* is_null = copy.mutable_nulls();
    std::ranges::transform(nulls, is_null, [](uint8_t mark) { return mark != 0; });
    for (size_t r = 0; r < values.size(); ++r) out[r] = is_null[r] ? zero : convert(values[r]);
  } else if constexpr (kIsText) {
    converted = values.data();
  } else {
    std::ranges::transform(values, out, convert);
  }
  if constexpr (std::is_same_v<Held, std::string_view>) {
    const std::string_view bytes = OwnStrings(converted, copy, context);
    if (kIsText && !IsAscii(bytes)) std::for_each_n(out, values.size(), RequireUtf8);
  }
  return copy;
}

// Whether the integer can be stored as type `to` without conversion.
bool FitsAsItIs(int64_t value, Type to) { return IsInteger(to) && RangeOf(to).Holds(value); }

template <typename Host>
bool AllFitAsTheyAre(std::span<const Host> /*values*/, Type to) {
  if constexpr (std::signed_integral<Host>) return FitsAsItIs(std::numeric_limits<Host>::min(), to);
  return false;
}

}  // namespace

Datum ToDatum(const Value& value) {
  return std::visit(
      []<typename Host>(Host held) {
        if constexpr (std::is_same_v<Host, std::monostate>) {
          return Datum();
        } else {
          const auto [type, physical] = FromHost(held);
          return Datum::Of(type, physical);
        }
      },
      value.variant());
}

Datum ToDatum(const Value& value, Type type) {
  Datum datum = ToDatum(value);
  if (datum.type() == type) return datum;
  if (datum.is_null()) return Datum::Null(type);
  if (datum.type() == TypeId::kBigInt && FitsAsItIs(datum.as<int64_t>(), type)) {
    return Datum::Of(type, datum.as<int64_t>());
  }
  return EvaluateConstant(*MakeCast(MakeConstant(std::move(datum)), type, CastMode::kAssign));
}

void AddValue(const Value& value, VectorBuilder& column) {
  std::visit(
      [&]<typename Host>(Host held) {
        // Most values need no converting, and so no Datum.
        if constexpr (std::is_same_v<Host, int64_t>) {
          if (FitsAsItIs(held, column.type())) return column.Add(held);
        } else if constexpr (!std::is_same_v<Host, std::monostate>) {
          const auto [type, physical] = FromHost(held);
          if (type == column.type()) return column.Add(physical);
        }
        column.AddDatum(ToDatum(value, column.type()));
      },
      value.variant());
}

bool TrySetCell(const Value& value, Vector& cell, std::span<char>& room) try {
  return std::visit(
      [&]<typename Host>(Host held) {
        if constexpr (std::is_same_v<Host, std::monostate>) {
          return false;
        } else {
          auto [type, physical] = FromHost(held);
          using Held = decltype(physical);
          if constexpr (std::is_same_v<Held, std::string_view>) {
            if (physical.size() > room.size()) return false;
            physical = {CopyBytes(physical, room.data()), physical.size()};
            room = room.subspan(physical.size());
          }
          if constexpr (std::is_same_v<Host, int64_t>) {
            if (FitsAsItIs(held, cell.type())) type = cell.type();
          }
          if (type == cell.type()) *cell.mutable_values<Held>() = physical;
          return type == cell.type();
        }
      },
      value.variant());
} catch (const Error&) {
  return false;
}

size_t SizeOf(const ColumnView& column) {
  return std::visit([](auto values) { return values.size(); }, column.values());
}

void CheckNullMarks(const ColumnView& column) {
  if (column.nulls().empty() || column.nulls().size() == SizeOf(column)) return;
  Fail(ErrorCode::kInvalid, "there are ", SizeOf(column), " values but ", column.nulls().size(),
       " marks for NULL; give one for each value, or none");
}

Vector ToVector(const ColumnView& column, Type type, const Context& context) {
  CheckNullMarks(column);
  const size_t rows = SizeOf(column);
  Vector copy = std::visit(
      [&](auto values) {
        const Vector same = CopyHostArray(values, column.nulls(), context);
        return AllFitAsTheyAre(values, type) ? same.As(type) : same;
      },
      column.values());
  if (copy.type() == type) return copy;
  const ExprPtr cast = MakeCast(MakeColumn(0, copy.type()), type, CastMode::kAssign);
  return Evaluate(*cast, {{std::move(copy)}, rows}, context);
}

}  // namespace quern::internal
