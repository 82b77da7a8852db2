// The C API's results and streams.
#include "api/c/handles.h"

using quern::internal::Catching;
using quern::internal::Given;
using quern::internal::MakeHandle;
using quern::internal::ToC;

namespace {

quern_bytes BytesOf(std::string_view text) { return {text.data(), text.size()}; }

quern_value ValueAt(const quern::Result& result, size_t row, size_t column) {
  using quern::TypeId;
  if (result.IsNull(row, column)) return {QUERN_TYPE_NULL};
  const quern::Type type = result.column_type(column);
  const quern_type_id id = ToC(type).id;
  switch (type.id()) {
    case TypeId::kUBigInt:
      return {id, {.uint64 = result.Get<uint64_t>(row, column)}};
    case TypeId::kReal:
    case TypeId::kDouble:
      return {id, {.real = result.Get<double>(row, column)}};
    case TypeId::kVarchar:
    case TypeId::kBlob:
      return {id, {.bytes = BytesOf(result.Get<std::string_view>(row, column))}};
    case TypeId::kInterval: {
      const auto [months, days, micros] = result.Get<quern::Interval>(row, column);
      return {id, {.interval = {months, days, micros}}};
    }
    case TypeId::kDecimal:
    case TypeId::kUuid:
    case TypeId::kJson:
    case TypeId::kList:
      return {QUERN_TYPE_VARCHAR, {.bytes = BytesOf(result.Text(row, column))}};
    default:
      return {id, {.int64 = result.Column<int64_t>(column)[row]}};
  }
}

// Sets `*out` to what `read` finds in the result.
template <typename T, typename Read>
quern_error* ReadInto(T* out, quern_result* result, Read read) {
  return Catching([&] { *Given(out, "out") = read(Given(result, "result")->result); });
}

}  // namespace

size_t quern_result_row_count(const quern_result* result) { return result->result.row_count(); }

size_t quern_result_column_count(const quern_result* result) {
  return result->result.column_count();
}

const char* quern_result_column_name(const quern_result* result, size_t column) {
  const quern::Result& rows = result->result;
  return column < rows.column_count() ? rows.column_name(column).c_str() : nullptr;
}

quern_type quern_result_column_type(const quern_result* result, size_t column) {
  const quern::Result& rows = result->result;
  return ToC(column < rows.column_count() ? rows.column_type(column) : quern::Type());
}

bool quern_result_is_write_report(const quern_result* result) {
  return result->result.is_write_report();
}

const char* quern_result_text(quern_result* result, size_t row, size_t column) {
  const char* text = nullptr;
  quern_error_free(ReadInto(&text, result, [&](const quern::Result& rows) {
    return rows.IsNull(row, column) ? nullptr : rows.Text(row, column).data();
  }));
  return text;
}

quern_error* quern_result_value(quern_result* result, size_t row, size_t column, quern_value* out) {
  return ReadInto(out, result, [&](const auto& rows) { return ValueAt(rows, row, column); });
}

quern_error* quern_result_elements(quern_result* result, size_t row, size_t column,
                                   quern_result** out) {
  return MakeHandle(out, [&] { return Given(result, "result")->result.Elements(row, column); });
}

quern_error* quern_result_int64s(quern_result* result, size_t column, const int64_t** out) {
  return ReadInto(out, result,
                  [&](const quern::Result& rows) { return rows.Column<int64_t>(column).data(); });
}

quern_error* quern_result_doubles(quern_result* result, size_t column, const double** out) {
  return ReadInto(out, result,
                  [&](const quern::Result& rows) { return rows.Column<double>(column).data(); });
}

quern_error* quern_result_strings(quern_result* result, size_t column, const quern_bytes** out) {
  return ReadInto(out, result, [&](const quern::Result& rows) {
    const auto views = rows.Column<std::string_view>(column);
    std::vector<quern_bytes>& strings = result->strings[column];
    for (size_t r = strings.size(); r < views.size(); ++r) strings.push_back(BytesOf(views[r]));
    return strings.data();
  });
}

quern_error* quern_result_nulls(quern_result* result, size_t column, const uint8_t** out) {
  return ReadInto(out, result, [&](const auto& rows) { return rows.Nulls(column).data(); });
}

void quern_result_free(quern_result* result) { delete result; }

quern_error* quern_stream_header(quern_stream* stream, quern_result** out) {
  return MakeHandle(out, [&] { return Given(stream, "stream")->stream.Header(); });
}

quern_error* quern_stream_next(quern_stream* stream, quern_result** out) {
  return Catching([&] {
    *Given(out, "out") = nullptr;
    if (auto rows = Given(stream, "stream")->stream.Next())
      *out = new quern_result{*std::move(rows)};
  });
}

void quern_stream_free(quern_stream* stream) { delete stream; }
