// SQL types.
#pragma once

#include <cstdint>
#include <string>

#include "quern/error.hpp"

namespace quern {

// These numbers are stored in files: add to the end only.
enum class TypeId : uint8_t {
  kNull,  // The type of a bare NULL, which converts to any other.
  kBoolean,
  kTinyInt,
  kSmallInt,
  kInteger,
  kBigInt,
  kUBigInt,
  kReal,
  kDouble,
  kDecimal,
  kVarchar,
  kBlob,
  kDate,
  kTimestamp,
  kInterval,
  kUuid,
  kJson,
  kList,
  kTime,  // A time of day.
};

// A small value. `Type t = TypeId::kDate` makes any type that has no parameters.
class QUERN_EXPORT Type {
 public:
  constexpr Type() = default;
  // A bare kDecimal is DECIMAL(18,3), and a bare kList is a list of NULLs.
  constexpr Type(TypeId id)  // NOLINT(google-explicit-constructor)
      : scalar_(id == TypeId::kList ? TypeId::kNull : id),
        precision_(id == TypeId::kDecimal ? 18 : 0),
        scale_(id == TypeId::kDecimal ? 3 : 0),
        depth_(id == TypeId::kList ? 1 : 0) {}

  // Throws unless 1 <= precision <= 38 and 0 <= scale <= precision.
  static Type Decimal(int precision, int scale);
  // Throws if lists would nest more than 16 deep.
  static Type List(Type element);

  constexpr TypeId id() const { return depth_ > 0 ? TypeId::kList : scalar_; }
  // Of a DECIMAL; otherwise 0.
  constexpr int precision() const { return depth_ > 0 ? 0 : precision_; }
  constexpr int scale() const { return depth_ > 0 ? 0 : scale_; }
  // Of a list; throws for any other type.
  Type element() const;

  // As SQL spells it, such as "DECIMAL(9,2)[]".
  std::string ToString() const;

  friend constexpr bool operator==(Type, Type) = default;

 private:
  TypeId scalar_ = TypeId::kNull;
  uint8_t precision_ = 0;
  uint8_t scale_ = 0;
  uint8_t depth_ = 0;
};

}  // namespace quern
