// An open database, below SQL.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "maintenance/backup.h"
#include "maintenance/status.h"
#include "transaction/transaction.h"

namespace quern::internal {

// One definition of a table, without the segments that holding the table would keep.
struct TableVersion {
  explicit TableVersion(const Table& table);

  bool Is(const Table& table) const { return table.id == table_id && table.version == version; }

  uint64_t table_id;
  uint64_t version;
  bool rollups_may_refuse;
};

// Thread-safe. It outlives its transactions and snapshots, and every batch read from them.
class Engine {
 public:
  // `path` is a folder, ":memory:" or "s3://bucket/prefix".
  Engine(const std::string& path, const EngineOptions& options);
  Engine(std::shared_ptr<Store> store, EngineOptions options, bool is_durable = true);
  // Closes, ignoring a failure. In a forked child it touches nothing.
  ~Engine();

  // Throws kInvalid once closed, and in a forked child. Every function below begins with it; call
  // it before taking a lock that another thread may have held at a fork.
  void CheckUsable() const;
  bool InForkedChild() const;

  // With the database's threads, memory and instruction set.
  const Context& context() const;
  int64_t Now() const;

  // Has every commit that was acknowledged before the call, in any process. It does not wait for
  // writers. A query outside a transaction needs only this.
  SnapshotPtr Latest();
  // For a writer. Cheaper between small commits, but it may lack their rows.
  SnapshotPtr LatestDefinitions();
  std::unique_ptr<Transaction> Begin(Transaction::Scope scope);
  // Commits a few events of that version of a table, which it copies, without the cost of a
  // transaction. Returns false, having changed nothing, if it takes one.
  bool TryAppend(const TableVersion& target, const Batch& events, const Context& context);

  // Applies retention, and moves all that is committed into segments.
  void Checkpoint(const Context& context);
  // The same, and then compacts the segments of this table, or of all if the name is empty.
  void Compact(std::string_view table, const Context& context);
  // Removes the dead values of this table, or of all, from every file. See Maintenance::Purge.
  void Purge(std::string_view table, const Context& context);
  // Copies the latest snapshot to a folder, or a prefix on S3, that is new or empty or, if
  // `is_incremental`, holds an earlier backup.
  void Backup(const std::string& path, const Context& context, bool is_incremental = false);
  void Backup(const std::shared_ptr<Store>& to, const Context& context, bool is_incremental);
  // Reads every stored byte, and throws kCorrupt naming the first file that is damaged.
  CheckReport Check(const Context& context);

  // What waits for maintenance, and what has failed. Empty if the database is read-only.
  std::vector<MaintenanceStatus> MaintenanceReport();
  // `hook` hears of failures in the background, as Maintenance::OnFailure describes. It may be
  // null.
  void OnMaintenanceFailure(std::function<void(const MaintenanceFailure&)> hook);

  // For snapshots and segments that another process has described.
  SegmentFiles& files();

  // Checkpoints, stops maintenance and releases the folder, even if it throws. No other call may be
  // under way. Transactions may be destroyed later. A second call does nothing.
  void Close();

 private:
  std::unique_ptr<Storage> storage_;
  std::unique_ptr<Maintenance> maintenance_;  // Null if it is read-only or closed.
};

}  // namespace quern::internal
