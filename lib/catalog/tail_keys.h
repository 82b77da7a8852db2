// A hash index of the primary keys in one chunk of a tail.
#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "base/mutex.h"
#include "column/batch.h"

namespace quern::internal {

inline constexpr size_t kTailChunkRows = 2 * kBatchRows;

// Thread-safe. It is empty until it is first searched, and catches up as its chunk grows.
class TailChunkKeys {
 public:
  // Calls found(i, row) for each row of `chunk` whose key may have hashes[i]. `columns` are the
  // positions of the key's columns.
  void Search(const Batch& chunk, std::span<const size_t> columns, std::span<const uint64_t> hashes,
              absl::FunctionRef<void(size_t i, uint32_t row)> found);

 private:
  void CatchUp(const Batch& chunk, std::span<const size_t> columns)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  std::vector<size_t> columns_ ABSL_GUARDED_BY(mutex_);
  size_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  // A bit for each range of hashes, set if a row is in it. Most searches end here.
  std::vector<uint64_t> filter_ ABSL_GUARDED_BY(mutex_);
  // Linear probing. A slot has some bits of a hash and then its row plus 1, or is 0.
  std::vector<uint32_t> slots_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
