// Reads a database's manifest and log, and keeps up with a writer who may be at work on them.
#pragma once

#include "catalog/segment_files.h"
#include "catalog/snapshot.h"

namespace quern::internal {

// For one thread at a time.
class Follower {
 public:
  struct Position {
    uint64_t generation = 0;  // 0 while the store has no database.
    uint64_t manifest_bytes = 0;
    uint64_t log_bytes = 0;       // How much of the log has been applied.
    uint64_t mark = 0;            // The log's mark, when the log was first read.
    uint64_t format_version = 0;  // Of the manifest, and so of its log.
  };

  explicit Follower(SegmentFiles& files) : files_(files), store_(files.store()) {}

  // Applies every commit that was acknowledged before the call. Throws kInvalid if the store holds
  // something other than a database.
  void CatchUp();

  const Snapshot& snapshot() const { return snapshot_; }
  const Position& position() const { return position_; }

 private:
  bool IsSuperseded(uint64_t generation);
  uint64_t NewestGeneration();
  uint64_t SizeOf(const std::string& name);
  void ReadManifest(uint64_t generation);
  void ReadLog();
  bool TryReadLog();

  SegmentFiles& files_;
  Store& store_;
  Snapshot snapshot_;
  Position position_;
};

}  // namespace quern::internal
