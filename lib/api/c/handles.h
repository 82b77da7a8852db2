// The C API wraps the C++ one: each handle holds the object that does its work.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/c/error.h"
#include "quern/quern.hpp"

struct quern_database {
  quern::Database database;
};

struct quern_connection {
  quern::Connection connection;
};

struct quern_statement {
  quern::Statement statement;
};

struct quern_result {
  quern::Result result;
  std::map<size_t, std::vector<quern_bytes>> strings;  // By column, once asked for.
};

struct quern_stream {
  quern::ResultStream stream;
};

struct quern_appender {
  quern::Appender appender;
};

struct quern_output {
  quern::Output& output;
};

namespace quern::internal {

// The array that the caller gave for the argument `name`, which may be NULL if it is empty.
template <typename T>
std::span<const T> GivenArray(const T* array, size_t count, std::string_view name) {
  return {count == 0 ? nullptr : Given(array, name), count};
}

// `list` ends in NULL, or is itself NULL.
std::vector<std::string> FromC(const char* const* list);
// Empty for NULL.
std::string FromC(const char* text);
std::string_view FromC(quern_bytes bytes);
Value FromC(const quern_value& value);
std::vector<Value> FromC(std::span<const quern_value> values);
Type FromC(quern_type type);
std::vector<Type> FromC(std::span<const quern_type> types);
std::vector<ColumnDefinition> FromC(std::span<const quern_column_definition> columns);

quern_type ToC(Type type);

}  // namespace quern::internal
