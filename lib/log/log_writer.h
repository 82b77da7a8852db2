// The writer's end of the manifest and the log.
#pragma once

#include <atomic>

#include "base/mutex.h"
#include "log/follower.h"

namespace quern::internal {

// For one thread at a time, but any may ask for the sizes. `durable` is always the snapshot of the
// last Append that succeeded.
class LogWriter {
 public:
  // Goes on from where a Follower has read to, and tidies up after a crash.
  LogWriter(SegmentFiles& files, const Follower::Position& from, const Snapshot& durable,
            bool syncs);

  // False if the log ends in a torn or failed frame, or is of an older format version.
  // StartGeneration must then come before the next Append.
  bool is_sound() const { return log_ != nullptr; }
  // Whether a reopening might find a frame whose Append failed.
  bool is_in_doubt() const { return in_doubt_ != nullptr; }
  uint64_t generation() const { return generation_; }
  uint64_t log_bytes() const { return log_bytes_; }
  uint64_t manifest_bytes() const { return manifest_bytes_; }

  // `frame` has space for a header, followed by commits. They are durable on return.
  void Append(std::string& frame);
  void StartGeneration(const Snapshot& durable);
  // Thread-safe. `generation` has been current with a sound log, so recovery needs no older one.
  void RemoveGenerationsBefore(uint64_t generation);

 private:
  Store& store_;
  const bool syncs_;
  uint64_t generation_;
  Mutex removing_;
  uint64_t oldest_generation_ ABSL_GUARDED_BY(removing_);  // The oldest that may still have a file.
  std::atomic<uint64_t> manifest_bytes_;
  std::atomic<uint64_t> log_bytes_;
  std::unique_ptr<AppendFile> log_;
  // A log whose Append failed. Its lock hides that frame from readers.
  std::unique_ptr<AppendFile> in_doubt_;
};

}  // namespace quern::internal
