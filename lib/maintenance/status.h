// What maintenance tells the host.
#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace quern::internal {

struct MaintenanceFailure {
  std::string table;  // Empty for the database's own work.
  std::string work;   // "seal", "compaction", "retention", "checkpoint" or "cleanup".
  ErrorCode code;
  std::string message;
  int64_t time = 0;  // Microseconds since 1970.
};

struct MaintenanceStatus {
  std::string table;  // Empty for the database's own work, which is listed once it has failed.
  uint64_t tail_rows = 0;
  uint64_t tail_bytes = 0;
  uint64_t segments_to_compact = 0;  // In the next compaction of each layout.
  bool retention_due = false;
  std::optional<MaintenanceFailure> last_failure;
};

}  // namespace quern::internal
