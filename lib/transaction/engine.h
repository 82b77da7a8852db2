// An open database, below SQL.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "catalog/system_clock.h"
#include "store/s3/options.h"
#include "transaction/transaction.h"

namespace quern::internal {

// How much is gathered before it moves on. Tests make these small.
struct WriteSizes {
  size_t seal_rows = size_t{1} << 17;      // A tail of this many is sealed.
  size_t load_rows = size_t{1} << 18;      // A write of this many bypasses the log and the tail.
  size_t segment_rows = size_t{1} << 20;   // Of a new segment. Merged ones have four times as many.
  uint64_t log_bytes = uint64_t{1} << 26;  // A log this long gives way to a new manifest.
};

struct EngineOptions {
  size_t threads = 1;
  size_t memory_limit = size_t{1} << 30;
  bool read_only = false;
  bool sync = true;
  InstructionSet instruction_set = BestInstructionSet();
  std::function<int64_t()> clock;  // Microseconds since 1970; the system's if empty.
  std::shared_ptr<const SystemClock> system_clock = MakeSystemClock();
  WriteSizes sizes;
  ObjectStoreOptions object_store;
};

struct CheckReport {
  uint64_t files = 0;
  uint64_t bytes = 0;
};

class SegmentFiles;
struct EngineParts;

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
  Engine(const std::string& path, EngineOptions options);
  Engine(std::shared_ptr<Store> store, EngineOptions options);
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
  // The same, and then merges the segments of this table, or of all if the name is empty.
  void Compact(std::string_view table, const Context& context);
  // Copies the latest snapshot to a folder, or a prefix on S3, that is new or empty.
  void Backup(const std::string& path, const Context& context);
  // Reads every stored byte, and throws kCorrupt naming the first file that is damaged.
  CheckReport Check(const Context& context);

  // For snapshots and segments that another process has described.
  SegmentFiles& files();

  // Checkpoints, stops upkeep and releases the folder, even if it throws. No other call may be
  // under way. Transactions may be destroyed later. A second call does nothing.
  void Close();

 private:
  std::unique_ptr<EngineParts> parts_;
};

}  // namespace quern::internal
