// What tells one database from another, and a backup from its original.
#pragma once

#include <cstdint>

namespace quern::internal {

struct DatabaseIdentity {
  bool is_backup() const { return backups > 0; }
  // Whether an incremental backup may still add to it.
  bool is_unwritten_backup() const { return is_backup() && !is_written; }

  uint64_t id = 0;  // Random, and never 0 once format version 2 has committed anything.

  // The rest is set only in a database that BACKUP has made.
  uint64_t backups = 0;  // How many have gone into it: the full one, and each incremental one.
  uint64_t original_id = 0;
  uint64_t original_commit = 0;  // The commit that the last backup copied,
  int64_t backed_up_at = 0;      // and when it did.
  bool is_written = false;       // A transaction has changed the copy. Maintenance does not count.

  friend bool operator==(const DatabaseIdentity&, const DatabaseIdentity&) = default;
};

uint64_t NewDatabaseId();

}  // namespace quern::internal
