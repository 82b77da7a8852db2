// What the latest queries asked of their tables.
#pragma once

#include <vector>

#include "base/mutex.h"
#include "plan/layouts/request.h"

namespace quern::internal {

// Thread-safe. It holds no table, so it keeps no file from being removed.
class Workload {
 public:
  struct Recent {
    std::vector<AggregateRequest> requests;
    std::vector<uint64_t> named_rollups;  // The ids of those that were selected from.
  };

  void Note(const AggregateRequest& request);
  void NoteNamed(const Table& table, const Rollup& rollup);

  // How many requests have ever been recorded.
  uint64_t count() const;
  // Whether the ring is full, so that each new request replaces the oldest.
  bool is_full() const { return count() >= kNotesKept; }

  // Leaves out requests about columns that have since been dropped or changed.
  Recent Of(const Table& table) const;

 private:
  static constexpr size_t kNotesKept = 1000;

  struct Entry {
    uint64_t table = 0;
    std::optional<uint64_t> named_rollup;
    TimeSpans spans;
    LayoutScan scan;
    bool grouped = false;
  };

  Entry& NextEntry() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);  // A ring, whose vectors are used again.
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace quern::internal
