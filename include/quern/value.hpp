// Values on their way into Quern, one at a time or a column at a time.
#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "quern/error.hpp"

namespace quern {

using Date = std::chrono::sys_days;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

// A TIME: what a clock shows, from 00:00:00 to 24:00:00.
struct QUERN_EXPORT TimeOfDay {
  std::chrono::microseconds since_midnight{0};

  friend bool operator==(const TimeOfDay&, const TimeOfDay&) = default;
};

// Months and days vary in length, so they are counted apart.
struct QUERN_EXPORT Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;

  friend bool operator==(const Interval&, const Interval&) = default;
};

// Marks bytes as a BLOB rather than text.
struct Blob {
  std::string_view bytes;
};

// A parameter, or one value of an appended row. It only points to its text or bytes, which Quern
// copies during the call. Text converts to any type, as a quoted literal does in SQL: that is the
// exact way to give a DECIMAL, a UUID, JSON or a list.
class Value {
 public:
  using Variant = std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string_view,
                               Blob, Date, Timestamp, Interval, TimeOfDay>;

  // NOLINTBEGIN(google-explicit-constructor)
  Value() = default;  // NULL.
  Value(std::nullopt_t /*null*/) {}
  template <std::integral T>
  Value(T value) {
    if constexpr (std::same_as<T, bool>) {
      held_ = value;
    } else if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(uint64_t)) {
      held_ = uint64_t{value};
    } else {
      held_ = int64_t{value};
    }
  }
  Value(double value) : held_(value) {}
  Value(std::string_view text) : held_(text) {}
  Value(const std::string& text) : held_(std::string_view(text)) {}
  // A null pointer is NULL.
  Value(const char* text) : held_(text == nullptr ? Variant() : std::string_view(text)) {}
  Value(Blob value) : held_(value) {}
  Value(Date value) : held_(value) {}
  Value(Interval value) : held_(value) {}
  Value(TimeOfDay value) : held_(value) {}
  // Rounds down to microseconds.
  template <typename Duration>
  Value(std::chrono::sys_time<Duration> time)
      : held_(std::chrono::floor<std::chrono::microseconds>(time)) {}
  template <typename T>
  Value(const std::optional<T>& value) : Value(value ? Value(*value) : Value()) {}
  // NOLINTEND(google-explicit-constructor)

  const Variant& variant() const { return held_; }

 private:
  Variant held_;
};

// An argument that is either a list in braces or an array of T, such as a vector. It only points to
// the elements, so do not keep one.
template <typename T>
class ListOf : public std::span<const T> {
 public:
  using std::span<const T>::span;
  ListOf(std::initializer_list<T> list) : std::span<const T>(list.begin(), list.size()) {}
};

// Points to a host's array of values for one column.
class ColumnView {
 public:
  using Variant =
      std::variant<std::span<const bool>, std::span<const int8_t>, std::span<const int16_t>,
                   std::span<const int32_t>, std::span<const int64_t>, std::span<const uint64_t>,
                   std::span<const float>, std::span<const double>,
                   std::span<const std::string_view>, std::span<const std::string>,
                   std::span<const Blob>, std::span<const Date>, std::span<const Timestamp>,
                   std::span<const Interval>, std::span<const TimeOfDay>>;

  // `values` is a vector, array or span of one of the types above. `nulls` is empty, or has a byte
  // for each value that is not 0 where the value is NULL.
  template <typename Array>
  requires std::constructible_from<Variant, const Array&> ColumnView(  // NOLINT(*-explicit-*)
      const Array& values, std::span<const uint8_t> nulls = {})
      : values_(values), nulls_(nulls) {}

  const Variant& values() const { return values_; }
  std::span<const uint8_t> nulls() const { return nulls_; }

 private:
  Variant values_;
  std::span<const uint8_t> nulls_;
};

}  // namespace quern
