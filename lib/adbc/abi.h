// The structs and numbers that ADBC 1.1 fixes:
// https://arrow.apache.org/adbc/current/format/specification.html
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "quern/arrow_abi.h"

namespace quern::internal::adbc {

inline constexpr int kVersion10 = 1'000'000;
inline constexpr int kVersion11 = 1'001'000;

enum class Status : uint8_t {
  kOk = 0,
  kUnknown = 1,
  kNotImplemented = 2,
  kNotFound = 3,
  kAlreadyExists = 4,
  kInvalidArgument = 5,
  kInvalidState = 6,
  kInvalidData = 7,
  kIntegrity = 8,
  kInternal = 9,
  kIo = 10,
  kCancelled = 11,
  kTimeout = 12,
  kUnauthorized = 14,
};

// What AdbcError has in every version.
struct Report {
  char* message;
  int32_t vendor_code;
  std::array<char, 5> sqlstate;
  void (*release)(Report*);
};

// AdbcDatabase, AdbcConnection or AdbcStatement.
struct Handle {
  void* private_data;
  void* private_driver;
};

template <typename... Arguments>
using Call = Status (*)(Handle*, Arguments..., Report*);
using Text = const char*;
// A slot for a call that Quern does not implement. The driver manager refuses calls that are null.
using Absent = void (*)();

// AdbcDriver, as far as version 1.0 has it.
struct Calls10 {
  void* private_data;
  void* private_manager;
  Status (*release)(Calls10*, Report*);

  Call<> database_init;
  Call<> database_new;
  Call<Text, Text> database_set_option;
  Call<> database_release;

  Call<> connection_commit;
  Call<const uint32_t*, size_t, ArrowArrayStream*> connection_get_info;
  Call<int, Text, Text, Text, const Text*, Text, ArrowArrayStream*> connection_get_objects;
  Call<Text, Text, Text, ArrowSchema*> connection_get_table_schema;
  Call<ArrowArrayStream*> connection_get_table_types;
  Call<Handle*> connection_init;
  Call<> connection_new;
  Call<Text, Text> connection_set_option;
  Absent connection_read_partition;
  Call<> connection_release;
  Call<> connection_rollback;

  Call<ArrowArray*, ArrowSchema*> statement_bind;
  Call<ArrowArrayStream*> statement_bind_stream;
  Call<ArrowArrayStream*, int64_t*> statement_execute_query;
  Absent statement_execute_partitions;
  Call<ArrowSchema*> statement_get_parameter_schema;
  Call<Handle*> statement_new;
  Call<> statement_prepare;
  Call<> statement_release;
  Call<Text, Text> statement_set_option;
  Call<Text> statement_set_sql_query;
  Absent statement_set_substrait_plan;
};

// What version 1.1 adds after them. Options of bytes, doubles and integers come in threes.
struct Calls11 {
  Calls10 first;
  std::array<Absent, 3> error_details;

  Call<Text, char*, size_t*> database_get_option;
  std::array<Absent, 3> database_get_typed_option;
  std::array<Absent, 2> database_set_bytes_or_double;
  Call<Text, int64_t> database_set_option_int;

  Call<> connection_cancel;
  Call<Text, char*, size_t*> connection_get_option;
  std::array<Absent, 3> connection_get_typed_option;
  std::array<Absent, 2> connection_statistics;
  std::array<Absent, 2> connection_set_bytes_or_double;
  Call<Text, int64_t> connection_set_option_int;

  Call<> statement_cancel;
  Call<ArrowSchema*> statement_execute_schema;
  Call<Text, char*, size_t*> statement_get_option;
  std::array<Absent, 2> statement_get_bytes_or_double;
  Call<Text, int64_t*> statement_get_option_int;
  std::array<Absent, 3> statement_set_typed_option;
};

}  // namespace quern::internal::adbc
