#include "api/c/handles.h"

namespace quern::internal {

static_assert(static_cast<int>(TypeId::kJson) == QUERN_TYPE_JSON);
static_assert(static_cast<int>(TypeId::kTime) == QUERN_TYPE_TIME);

std::vector<std::string> FromC(const char* const* list) {
  std::vector<std::string> strings;
  for (; list != nullptr && *list != nullptr; ++list) strings.emplace_back(*list);
  return strings;
}

std::string FromC(const char* text) { return text == nullptr ? "" : text; }

std::string_view FromC(quern_bytes bytes) {
  return {GivenArray(bytes.data, bytes.size, "data").data(), bytes.size};
}

Value FromC(const quern_value& value) {
  switch (value.type) {
    case QUERN_TYPE_NULL:
      return {};
    case QUERN_TYPE_BOOLEAN:
      return value.as.int64 != 0;
    case QUERN_TYPE_TINYINT:
    case QUERN_TYPE_SMALLINT:
    case QUERN_TYPE_INTEGER:
    case QUERN_TYPE_BIGINT:
      return value.as.int64;
    case QUERN_TYPE_UBIGINT:
      return value.as.uint64;
    case QUERN_TYPE_REAL:
    case QUERN_TYPE_DOUBLE:
      return value.as.real;
    case QUERN_TYPE_VARCHAR:
      return FromC(value.as.bytes);
    case QUERN_TYPE_BLOB:
      return Blob{FromC(value.as.bytes)};
    case QUERN_TYPE_DATE:
      return Date(Date::duration(value.as.int64));
    case QUERN_TYPE_TIMESTAMP:
      return Timestamp(Timestamp::duration(value.as.int64));
    case QUERN_TYPE_TIME:
      return TimeOfDay{std::chrono::microseconds(value.as.int64)};
    case QUERN_TYPE_INTERVAL:
      return quern::Interval{value.as.interval.months, value.as.interval.days,
                             value.as.interval.micros};
    default:
      Fail(ErrorCode::kInvalid, "a quern_value cannot have the type ", static_cast<int>(value.type),
           "; give a DECIMAL, a UUID or JSON as QUERN_TYPE_VARCHAR");
  }
}

std::vector<Value> FromC(std::span<const quern_value> values) {
  std::vector<Value> converted;
  converted.reserve(values.size());
  for (const quern_value& value : values) converted.push_back(FromC(value));
  return converted;
}

Type FromC(quern_type type) {
  if (static_cast<unsigned>(type.id) > QUERN_TYPE_JSON && type.id != QUERN_TYPE_TIME) {
    Fail(ErrorCode::kInvalid, static_cast<int>(type.id), " is not a quern_type_id");
  }
  Type result = type.id == QUERN_TYPE_DECIMAL ? Type::Decimal(type.precision, type.scale)
                                              : static_cast<TypeId>(type.id);
  for (int i = 0; i < type.list_depth; ++i) result = Type::List(result);
  return result;
}

std::vector<Type> FromC(std::span<const quern_type> types) {
  std::vector<Type> converted;
  for (const quern_type type : types) converted.push_back(FromC(type));
  return converted;
}

std::vector<ColumnDefinition> FromC(std::span<const quern_column_definition> columns) {
  std::vector<ColumnDefinition> converted;
  for (const auto& [name, type, not_null] : columns) {
    converted.push_back({Given(name, "name"), FromC(type), not_null});
  }
  return converted;
}

quern_type ToC(Type type) {
  uint8_t depth = 0;
  for (; type.id() == TypeId::kList; type = type.element()) ++depth;
  return {static_cast<quern_type_id>(type.id()), static_cast<uint8_t>(type.precision()),
          static_cast<uint8_t>(type.scale()), depth};
}

}  // namespace quern::internal
