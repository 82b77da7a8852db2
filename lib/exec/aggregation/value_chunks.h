// Holds the values of large groups for exact quantiles: in memory while they fit, and then on disk.
#pragma once

#include <absl/functional/function_ref.h>

#include <deque>

#include "base/mutex.h"
#include "exec/spill.h"

namespace quern::internal {

// All threads of an aggregation share one, so that moving a group between their tables moves only
// the numbers of its chunks. Thread-safe.
class ValueChunks {
 public:
  static constexpr size_t kValues = 8192;

  struct Chunk {
    std::shared_ptr<void> values;  // kValues of int64_t, unless they were spilled.
    SpilledBatch spilled;
    int64_t least;
    int64_t greatest;
  };

  // Returns the new chunk's number.
  uint32_t Add(std::shared_ptr<void> values, const Context& context);
  // Gives the chunk away. Each is taken once.
  Chunk Take(uint32_t number);

  void Read(const Chunk& chunk, absl::FunctionRef<void(std::span<const int64_t>)> visit) const;

 private:
  SpillFile file_;
  Mutex mutex_;
  std::deque<Chunk> chunks_ ABSL_GUARDED_BY(mutex_);
  std::optional<Reservation> memory_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
