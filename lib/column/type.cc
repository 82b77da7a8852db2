#include "quern/type.hpp"

#include <array>

#include "base/error.h"

namespace quern {

Type Type::Decimal(int precision, int scale) {
  if (precision < 1 || precision > 38 || scale < 0 || scale > precision) {
    internal::Fail(ErrorCode::kInvalid, "DECIMAL(", precision, ",", scale,
                   ") needs a precision from 1 to 38, and a scale from 0 to the precision");
  }
  Type type = TypeId::kDecimal;
  type.precision_ = static_cast<uint8_t>(precision);
  type.scale_ = static_cast<uint8_t>(scale);
  return type;
}

Type Type::List(Type element) {
  constexpr int kDeepest = 16;
  if (element.depth_ == kDeepest) {
    internal::Fail(ErrorCode::kLimit, "lists nest at most ", kDeepest, " deep");
  }
  ++element.depth_;
  return element;
}

Type Type::element() const {
  if (depth_ == 0) internal::Fail(ErrorCode::kInvalid, *this, " is not a list");
  Type element = *this;
  --element.depth_;
  return element;
}

std::string Type::ToString() const {
  static constexpr std::array kNames = {"NULL",    "BOOLEAN", "TINYINT", "SMALLINT",  "INTEGER",
                                        "BIGINT",  "UBIGINT", "REAL",    "DOUBLE",    "DECIMAL",
                                        "VARCHAR", "BLOB",    "DATE",    "TIMESTAMP", "INTERVAL",
                                        "UUID",    "JSON",    "LIST",    "TIME"};
  std::string name = kNames.at(static_cast<size_t>(scalar_));
  if (scalar_ == TypeId::kDecimal) name += internal::Concat("(", precision_, ",", scale_, ")");
  for (int i = 0; i < depth_; ++i) name += "[]";
  return name;
}

}  // namespace quern
