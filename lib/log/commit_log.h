// Where commits go: the FolderLog of a folder, or the ObjectLog of an object store.
#pragma once

#include <absl/functional/function_ref.h>

#include <chrono>

#include "catalog/snapshot.h"

namespace quern::internal {

// Thread-safe.
class CommitLog {
 public:
  virtual ~CommitLog() = default;

  // The newest that this process knows of.
  virtual SnapshotPtr Latest() = 0;
  // Cheaper than Latest, but it may lack the rows of the last few calls of TryAppend.
  virtual SnapshotPtr LatestDefinitions() { return Latest(); }
  // Learns what other processes have committed, unless it did so within `staleness`.
  virtual void CatchUp(std::chrono::microseconds /*staleness*/) {}

  // `change` edits a copy of the newest snapshot, while no other commit of this process can. If
  // another process gets in first, it is called again, perhaps on another thread. When this
  // returns, the result and all that it was based on are durable and visible. When it throws,
  // nothing changed, unless the message says that this is unknown.
  virtual void Commit(absl::FunctionRef<void(Snapshot&)> change) = 0;

  // Commits rows for the tail, all within `times`, without making a snapshot, which would cost
  // several times as much. Returns the size of the record, or nothing if it takes Commit to do so,
  // as when the table's definition has changed.
  virtual std::optional<size_t> TryAppend(const Table& /*table*/, std::span<const Batch> /*rows*/,
                                          std::span<const TimeSpan> /*times*/) {
    return std::nullopt;
  }

  // Writes a manifest, unless the last one has every commit.
  virtual void Checkpoint() = 0;
  // Whether the commits since the last manifest are this long, and worth a new one.
  virtual bool IsLogLongerThan(uint64_t bytes) const = 0;
  // Removes the segment files that no process needs any more.
  virtual void RemoveDeadFiles() = 0;
};

}  // namespace quern::internal
