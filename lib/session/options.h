// The "key=value" options of databases and connections, and the settings of SET.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/instruction_set.h"
#include "plan/plan.h"
#include "store/s3/options.h"

namespace quern::internal {

// Wrong keys and values throw kInvalid, saying what would work.

struct DatabaseOptions {
  static DatabaseOptions Parse(std::span<const std::string> pairs);

  size_t threads;
  size_t memory_limit;
  size_t auto_rollups = 0;  // Bytes.
  size_t result_cache = 0;  // Bytes.
  bool read_only = false;
  bool sync = true;
  bool file_access = true;
  InstructionSet instruction_set = BestInstructionSet();
  ObjectStoreOptions object_store;
};

// What SQL may change.
struct Settings {
  void Set(std::string_view name, std::string_view value);
  // The value, as text that Set accepts.
  std::string Get(std::string_view name) const;

  PlanOptions plan;
  std::chrono::microseconds timeout{0};  // For each statement; 0 for none.
};

struct ConnectionOptions {
  static ConnectionOptions Parse(std::span<const std::string> pairs);

  bool read_only = false;
  bool file_access = true;
  std::optional<size_t> memory_limit;
  int priority = 0;
  std::optional<std::string> tenant;
  std::string snapshot;                // Empty for the present.
  std::optional<std::string> pg_user;  // Gives it PostgreSQL's catalog, with this current_user.
  Settings settings;
};

}  // namespace quern::internal
