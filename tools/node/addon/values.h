// Parameters from JavaScript, and results to it. lib/values.js does the rest of both conversions.
#pragma once

#include <deque>

#include "javascript.h"

namespace quern::node {

// A copy of a statement's parameters, for another thread.
class Parameters {
 public:
  // Each element is [type id, payload, declared type], as lib/values.js describes.
  Parameters(const JavaScript& js, napi_value encoded);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  const quern_value* values() const { return values_.data(); }
  const quern_type* types() const { return types_.data(); }
  size_t size() const { return values_.size(); }

 private:
  quern_value ToValue(const JavaScript& js, quern_type_id type, napi_value payload);

  std::vector<quern_value> values_;
  std::vector<quern_type> types_;
  std::deque<std::string> bytes_;  // What `values_` points to.
};

// [id, precision, scale, list depth].
napi_value TypeToJs(const JavaScript& js, quern_type type);

// {handle, names, types, rowCount}, or null for no result.
napi_value ResultToJs(const JavaScript& js, const std::shared_ptr<quern_result>& result);

// Rows `first` to `end` of a column, as an array. An integer or a TIMESTAMP's microseconds is a
// number where that is exact and a bigint elsewhere, and an INTERVAL is an array of its three
// parts. DECIMAL, DATE, TIME, UUID and JSON are text.
napi_value ColumnToJs(const JavaScript& js, quern_result* result, size_t column, size_t first,
                      size_t end);

}  // namespace quern::node
