// One SQL value that owns its bytes: a constant, a parameter, a bound. Not for inner loops.
#pragma once

#include <string>
#include <variant>

#include "column/physical.h"

namespace quern::internal {

class Datum {
 public:
  Datum() = default;
  static Datum Null(Type type) { return {type, std::monostate{}}; }
  // T is the type's physical type.
  template <typename T>
  static Datum Of(Type type, T value) {
    return {type, Payload(std::in_place_type<Owned<T>>, value)};
  }
  static Datum Boolean(bool value) { return Of<int64_t>(TypeId::kBoolean, value); }
  static Datum BigInt(int64_t value) { return Of(TypeId::kBigInt, value); }
  static Datum Double(double value) { return Of(TypeId::kDouble, value); }
  static Datum Varchar(std::string_view value) { return Of(TypeId::kVarchar, value); }
  static Datum Timestamp(int64_t micros) { return Of(TypeId::kTimestamp, micros); }

  Type type() const { return type_; }
  bool is_null() const { return payload_.index() == 0; }
  // Not NULL. A view lives as long as the datum.
  template <typename T>
  T as() const {
    return std::get<Owned<T>>(payload_);
  }

  // The value as text, as a result shows it; "NULL" for NULL.
  std::string ToString() const;

  // The same type and value. NULL equals NULL.
  friend bool operator==(const Datum& a, const Datum& b) {
    return a.type_ == b.type_ && a.CompareTo(b) == 0;
  }
  // With a datum of the same physical type. NULL is greatest.
  int CompareTo(const Datum& other) const {
    if (is_null() || other.is_null()) return is_null() - other.is_null();
    return WithPhysical(type_, [&]<typename T>(T) { return Compare(as<T>(), other.as<T>()); });
  }

 private:
  template <typename T>
  using Owned = std::conditional_t<std::is_same_v<T, std::string_view>, std::string, T>;
  using Payload = std::variant<std::monostate, int64_t, Int128, double, std::string>;

  Datum(Type type, Payload payload) : type_(type), payload_(std::move(payload)) {}

  Type type_;
  Payload payload_;
};

}  // namespace quern::internal
