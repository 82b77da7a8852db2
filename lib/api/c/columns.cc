#include "api/c/columns.h"

#include "api/c/handles.h"

namespace quern::internal {

CColumns::CColumns(std::span<const quern_column> columns, size_t rows) : rows_(rows) {
  views_.reserve(columns.size());
  for (const quern_column& column : columns) views_.push_back(View(column));
}

std::span<const uint8_t> CColumns::Nulls(const quern_column& column) const {
  return {column.nulls, column.nulls == nullptr ? 0 : rows_};
}

template <typename T>
ColumnView CColumns::Direct(const quern_column& column) const {
  return {GivenArray(static_cast<const T*>(column.values), rows_, "values"), Nulls(column)};
}

template <typename T, typename Convert>
ColumnView CColumns::Copied(const quern_column& column, Convert convert) {
  const auto values = GivenArray(static_cast<const T*>(column.values), rows_, "values");
  const auto copy = std::make_shared<std::vector<decltype(convert(T{}))>>(rows_);
  for (size_t r = 0; r < rows_; ++r) {
    if (column.nulls == nullptr || column.nulls[r] == 0) (*copy)[r] = convert(values[r]);
  }
  copies_.push_back(copy);
  return {*copy, Nulls(column)};
}

ColumnView CColumns::View(const quern_column& column) {
  switch (column.type) {
    case QUERN_TYPE_BOOLEAN:
      return Direct<bool>(column);
    case QUERN_TYPE_TINYINT:
      return Direct<int8_t>(column);
    case QUERN_TYPE_SMALLINT:
      return Direct<int16_t>(column);
    case QUERN_TYPE_INTEGER:
      return Direct<int32_t>(column);
    case QUERN_TYPE_BIGINT:
      return Direct<int64_t>(column);
    case QUERN_TYPE_UBIGINT:
      return Direct<uint64_t>(column);
    case QUERN_TYPE_REAL:
      return Direct<float>(column);
    case QUERN_TYPE_DOUBLE:
      return Direct<double>(column);
    case QUERN_TYPE_VARCHAR:
      return Copied<quern_bytes>(column, [](quern_bytes text) { return FromC(text); });
    case QUERN_TYPE_BLOB:
      return Copied<quern_bytes>(column, [](quern_bytes bytes) { return Blob{FromC(bytes)}; });
    case QUERN_TYPE_DATE:
      return Copied<int32_t>(column, [](int32_t days) { return Date(Date::duration(days)); });
    case QUERN_TYPE_TIMESTAMP:
      return Copied<int64_t>(column, [](int64_t t) { return Timestamp(Timestamp::duration(t)); });
    case QUERN_TYPE_TIME:
      return Copied<int64_t>(column,
                             [](int64_t t) { return TimeOfDay{std::chrono::microseconds(t)}; });
    case QUERN_TYPE_INTERVAL:
      return Copied<quern_interval>(column, [](quern_interval i) {
        return quern::Interval{i.months, i.days, i.micros};
      });
    default:
      Fail(ErrorCode::kInvalid, "a quern_column cannot have the type ",
           static_cast<int>(column.type), "; give a DECIMAL, a UUID or JSON as QUERN_TYPE_VARCHAR");
  }
}

}  // namespace quern::internal
