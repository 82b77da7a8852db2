#include "values.h"

namespace quern::node {
namespace {

constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;

napi_value IntegerToJs(const JavaScript& js, int64_t value) {
  const bool is_safe = value >= -kMaxSafeInteger && value <= kMaxSafeInteger;
  return js.Call(is_safe ? napi_create_int64 : napi_create_bigint_int64, value);
}

napi_value CellToJs(const JavaScript& js, quern_result* result, size_t row, size_t column) {
  quern_value value;
  Check(quern_result_value(result, row, column, &value));
  switch (value.type) {
    case QUERN_TYPE_NULL:
      return js.Null();
    case QUERN_TYPE_BOOLEAN:
      return js.Boolean(value.as.int64 != 0);
    case QUERN_TYPE_UBIGINT:
      return value.as.uint64 <= kMaxSafeInteger
                 ? js.Number(static_cast<double>(value.as.uint64))
                 : js.Call(napi_create_bigint_uint64, value.as.uint64);
    case QUERN_TYPE_REAL:
    case QUERN_TYPE_DOUBLE:
      return js.Number(value.as.real);
    case QUERN_TYPE_VARCHAR:
      return js.String({value.as.bytes.data, value.as.bytes.size});
    case QUERN_TYPE_BLOB:
      return js.Call(napi_create_buffer_copy, value.as.bytes.size, value.as.bytes.data, nullptr);
    case QUERN_TYPE_DATE:
    case QUERN_TYPE_TIME: {
      const char* text = quern_result_text(result, row, column);
      if (text == nullptr) throw std::bad_alloc();
      return js.String(text);
    }
    case QUERN_TYPE_INTERVAL: {
      const auto [months, days, micros] = value.as.interval;
      return js.Array({js.Number(months), js.Number(days), IntegerToJs(js, micros)});
    }
    default:
      return IntegerToJs(js, value.as.int64);
  }
}

napi_value ListToJs(const JavaScript& js, quern_result* result, size_t row, size_t column) {
  const uint8_t* nulls = nullptr;
  Check(quern_result_nulls(result, column, &nulls));
  if (nulls != nullptr && nulls[row] != 0) return js.Null();
  const auto elements = MakeOwned(quern_result_free, quern_result_elements, result, row, column);
  return ColumnToJs(js, elements.get(), 0, 0, quern_result_row_count(elements.get()));
}

}  // namespace

Parameters::Parameters(const JavaScript& js, napi_value encoded) {
  for (napi_value parameter : js.Elements(encoded)) {
    const std::vector<napi_value> parts = js.Elements(parameter);
    values_.push_back(
        ToValue(js, static_cast<quern_type_id>(js.ToIndex(parts.at(0))), parts.at(1)));
    quern_type& declared = types_.emplace_back();
    if (parts.size() == 2) continue;
    const std::vector<napi_value> type = js.Elements(parts[2]);
    const auto part = [&](size_t i) { return static_cast<uint8_t>(js.ToIndex(type.at(i))); };
    declared = {static_cast<quern_type_id>(part(0)), part(1), part(2), part(3)};
  }
}

quern_value Parameters::ToValue(const JavaScript& js, quern_type_id type, napi_value payload) {
  quern_value value = {type};
  if (type == QUERN_TYPE_VARCHAR || type == QUERN_TYPE_BLOB) {
    const std::string& bytes = bytes_.emplace_back(js.ToBytes(payload));
    value.as.bytes = {bytes.data(), bytes.size()};
  } else if (type == QUERN_TYPE_DOUBLE) {
    value.as.real = js.Call<double>(napi_get_value_double, payload);
  } else if (type != QUERN_TYPE_NULL) {
    value.as.int64 = js.ToInt64(payload);
  }
  return value;
}

napi_value TypeToJs(const JavaScript& js, quern_type type) {
  return js.Array({js.Number(type.id), js.Number(type.precision), js.Number(type.scale),
                   js.Number(type.list_depth)});
}

napi_value ResultToJs(const JavaScript& js, const std::shared_ptr<quern_result>& result) {
  if (result == nullptr) return js.Null();
  std::vector<napi_value> names;
  std::vector<napi_value> types;
  for (size_t c = 0; c < quern_result_column_count(result.get()); ++c) {
    names.push_back(js.String(quern_result_column_name(result.get(), c)));
    types.push_back(TypeToJs(js, quern_result_column_type(result.get(), c)));
  }
  const auto rows = static_cast<double>(quern_result_row_count(result.get()));
  return js.Object({{"handle", js.Wrap(result)},
                    {"names", js.Array(names)},
                    {"types", js.Array(types)},
                    {"rowCount", js.Number(rows)}});
}

napi_value ColumnToJs(const JavaScript& js, quern_result* result, size_t column, size_t first,
                      size_t end) {
  const auto to_js = quern_result_column_type(result, column).list_depth > 0 ? ListToJs : CellToJs;
  std::vector<napi_value> values;
  values.reserve(end - first);
  for (size_t row = first; row < end; ++row) values.push_back(to_js(js, result, row, column));
  return js.Array(values);
}

}  // namespace quern::node
