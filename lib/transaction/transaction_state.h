// What a transaction has done so far, and how that becomes a commit.
#pragma once

#include <list>

#include "change/keyed_append.h"
#include "maintenance/maintenance.h"
#include "transaction/transaction.h"

namespace quern::internal {

struct TransactionState {
  enum class Phase { kOpen, kVoid, kOver };

  // What it has done to one table. The result is in `own`.
  struct TableChanges {
    Preconditions preconditions;
    std::vector<Operation> operations;  // Kept in case the commit turns out stale.
  };
  // Appended rows that no operation has added to `own` yet. They come after all operations.
  struct Pending {
    bool has_key() const { return rows.table()->key.has_value(); }

    PendingRows rows;
    size_t shown = 0;  // How many of its batches `view` has.
    // For a table with a key. The commit takes the rows that `settled` keeps.
    std::optional<OnConflict> on_conflict = std::nullopt;
    std::optional<Settlement> settled = std::nullopt;
  };

  void RequireOpen() const;
  void RequireWritable() const;
  // For work that cannot be taken back: the transaction is void unless it ends well.
  void VoidUnlessDone(absl::FunctionRef<void()> work);

  // Readies a change: it must be allowed, and come after all the rows that were appended.
  void BeginChange(const Context& context);
  // If it throws, the transaction is as it was. `held_bytes` are those of the operation's rows.
  void Run(uint64_t table_id, Operation operation, const Context& context, size_t held_bytes = 0);
  // BeginChange, Refreshed and Run, for a change that takes no context of its own.
  void Change(uint64_t table_id, Operation operation);
  // What `memory` has to be for one more operation.
  size_t BytesWithOperation(size_t held_bytes) const;
  TableChanges& ChangesOf(uint64_t table_id);
  void EditOwn(absl::FunctionRef<void(Snapshot&)> edit);
  // The table, without dirty groups. It comes before an operation that could discard events, or
  // that reads a rollup's segments itself.
  std::shared_ptr<const Table> Refreshed(uint64_t table_id, const Context& context);
  // The table, with its bounds where the clock puts them.
  std::shared_ptr<const Table> WithRetention(uint64_t table_id, const Context& context);

  PendingRows& PendingFor(const Table& table, const Context& context,
                          std::optional<OnConflict> on_conflict = std::nullopt);
  // Whether the rows that it holds for the log, over all tables and operations, are too many.
  bool HoldsTooMuch();
  // Turns pending rows into operations.
  void Flush(const Context& context, absl::FunctionRef<bool(const Pending&)> is_due);
  // Small appends stay pending when they are read, so that many of them still add up to a load.
  void ShowPending();

  // For tables with a key. These are in keyed_writes.cc.
  KeyedWrite KeyedWriteWith(std::optional<OnConflict> on_conflict);
  WriteCount AppendKeyed(const Table& table, Source& rows, std::optional<OnConflict> on_conflict,
                         const Context& context);
  void FlushWholeChunk(PendingRows& rows, const Context& context);
  void RunKeyedAppend(Pending& each, const Context& context);
  // An appender has read nothing, and so may compare its rows with the latest keys.
  void CatchUpForKeys();
  // Rows that only add to the tail stay pending, and skip the copy of it that an operation makes.
  void SettleForCommit(const Context& context);

  // These two return what Transaction::Commit does. Finish calls CommitEdits unless it can take a
  // shortcut, and tells maintenance.
  bool Finish(std::span<const SourceAdvance> sources, const Context& context);
  bool CommitEdits(std::span<const SourceAdvance> sources, const Context& context);
  Commit MakeCommit(std::span<const SourceAdvance> sources) const;
  // Runs the table's operations again, on its version in `latest`.
  void Redo(uint64_t table_id, const Snapshot& latest, const Context& context);
  // Lets go of every file and lock, so that maintenance can remove the files that are dead.
  void Release();

  Storage& storage;
  Maintenance* const maintenance;  // Null if the database is read-only.
  const Transaction::Scope scope;
  Reservation memory;  // For the operations.

  SnapshotPtr own;   // What it began with, after the operations.
  SnapshotPtr view;  // That, with the pending rows. Null if it has to be made again.
  std::shared_ptr<const std::vector<View>> views_at_start;
  std::map<uint64_t, TableChanges> changes;  // By table.
  size_t operation_count = 0;
  size_t bytes_in_operations = 0;  // Of rows for the log.
  std::list<Pending> pending;
  // As in Commit.
  std::vector<SourceReset> source_resets;
  std::vector<SnapshotEdit> snapshot_edits;
  std::vector<NamedSnapshotPtr> restored_snapshots;
  std::string duplicate_load;  // The name of a table that has its staged rows already.
  uint64_t staged_table = 0;   // Set by BeginStaging.
  WriteCount key_outcomes;
  std::shared_ptr<SpillFile> key_spill;
  Hold table_lock;
  Phase phase = Phase::kOpen;
};

}  // namespace quern::internal
