// What commits have lately done to a table's rows, which is how a transaction learns whether
// another has touched what it relies on. It is not stored in manifests.
#pragma once

#include <absl/container/inlined_vector.h>

#include "base/time_sets.h"

namespace quern::internal {

// What one commit did, or several together.
struct WriteSummary {
  int64_t earliest = kEndOfTime;  // No event before this time was added or deleted.
  bool deletes = false;           // There was a DELETE or an UPDATE.
  bool changes_segments = false;  // Rows entered or left segments. Compaction does not count.

  friend bool operator==(const WriteSummary&, const WriteSummary&) = default;
};

// For commits of which nothing is known.
inline constexpr WriteSummary kAnyWrite = {kStartOfTime, true, true};

class WriteHistory {
 public:
  // Goes up with each write.
  uint64_t count() const { return count_; }
  void Add(const WriteSummary& write);
  // The writes since count() was `seen`. Their earliest time may be given as earlier than it was.
  WriteSummary Since(uint64_t seen) const;

 private:
  // The writes after the previous entry's, up to number `last`, were at `earliest` or later.
  struct Entry {
    uint64_t last;
    int64_t earliest;
  };

  uint64_t count_ = 0;
  uint64_t last_delete_ = 0;
  uint64_t last_segment_change_ = 0;
  absl::InlinedVector<Entry, 2> entries_;  // Both fields go up.
};

}  // namespace quern::internal
