// The commit protocol. A commit is plain data: edits, and the preconditions under which they are
// right. Transactions and maintenance all commit this way, in a folder or on an object store.
#pragma once

#include <map>

#include "catalog/table_edit.h"
#include "log/storage.h"

namespace quern::internal {

// A commit takes a source from `after` to `position`.
struct SourceAdvance {
  std::string source;
  int64_t after = 0;
  int64_t position = 0;
};

// ALTER SOURCE or DROP SOURCE.
struct SourceReset {
  void ApplyTo(SourcePositions& sources) const;

  std::string source;
  std::optional<int64_t> position;  // None drops it.
  std::optional<int64_t> seen;      // If set, the source must still stand there.
};

// Makes, replaces or drops a named snapshot.
struct SnapshotEdit {
  NamedSnapshotPtr basis;  // Null for a new one.
  // Null to drop it. A new one has no state yet: it gets the database as the commit leaves it.
  NamedSnapshotPtr replacement;
};

// What a table's edit was made from, and what of that it relies on. Validate derives more from the
// edit itself: that the rows it cuts are in place, and that the names it takes are free.
struct Preconditions {
  std::shared_ptr<const Table> basis;  // Null for a new table, which is all in edit.definition.

  // If one of these fails, the commit is in conflict.
  bool same_definition = false;
  // No event before `unwritten_before` was added or deleted since the table's count of writes was
  // `writes_at_start`. A commit that drops rows needs this, since it may have copied them first.
  int64_t unwritten_before = kStartOfTime;
  uint64_t writes_at_start = 0;
  std::string dropped_rollup;  // For the message.
  // It has deleted rows by a condition, so another commit must not have deleted the same.
  bool deleted_rows_remain = false;
  // In a redo: an append to a table with a key has kept other rows than it did before. A later
  // DELETE or UPDATE could then meet another commit's row in the place of the transaction's own.
  bool kept_other_rows = false;

  // If one of these fails, the edit is only stale.
  int64_t rows_read_before = kStartOfTime;  // No event before this time was added or deleted.
  bool no_deletes = false;
  // No event whose key has one of these hashes was added or deleted. Each list is sorted.
  std::vector<std::shared_ptr<const std::vector<uint64_t>>> key_hashes;
};

struct TableCommit {
  Preconditions preconditions;
  TableEdit edit;
  bool drops_table = false;  // Instead of the edit.
};

struct Commit {
  std::map<uint64_t, TableCommit> tables;  // By id.
  std::vector<View> dropped_views;
  std::vector<View> added_views;
  std::vector<SourceAdvance> sources;
  std::vector<SourceReset> source_resets;
  std::vector<SnapshotEdit> snapshots;
  // These must still exist, since the files of tables that are restored from them may otherwise be
  // gone.
  std::vector<NamedSnapshotPtr> restored_snapshots;
  bool is_write = false;  // It changes what queries see, unlike maintenance.
};

struct Verdict {
  enum class Kind {
    kValid,
    kRepeat,    // Its sources show that it was made before.
    kStale,     // The edit has to be worked out again from a newer snapshot.
    kConflict,  // Another commit has changed what it relies on.
  };

  Kind kind = Kind::kValid;
  std::string reason;  // Of a conflict.
};

// These are pure: they read no file and change nothing.
Verdict Validate(const Commit& commit, const Snapshot& latest);
Verdict Validate(const TableCommit& commit, const Snapshot& latest);
Verdict ValidateSources(std::span<const SourceAdvance> sources, const Snapshot& latest);

// Validates the commit against the newest snapshot and, if it is valid, applies it, in one atomic
// step. It is then durable and visible. Throws as CommitLog::Commit does.
Verdict TryCommit(Storage& storage, const Commit& commit, const Context& context);
// For maintenance, which has nothing to keep if it loses a race. Returns whether it committed.
bool TryCommit(Storage& storage, std::shared_ptr<const Table> basis, TableEdit edit);

// Throws kConflict. `how` is what another commit did to the table, such as "dropped".
[[noreturn]] void FailConflict(std::string_view table, std::string_view how);

}  // namespace quern::internal
