// Tells a scan below ORDER BY ... LIMIT which rows can no longer be among the first.
#pragma once

#include <atomic>

#include "base/mutex.h"
#include "function/value_ranges.h"

namespace quern::internal {

// Thread-safe.
class TopBound {
 public:
  // The first key of the order is the stored column `column`.
  TopBound(ColumnId column, bool descending, bool nulls_first)
      : column_(column), descending_(descending), nulls_first_(nulls_first) {}

  ColumnId column() const { return column_; }
  bool descending() const { return descending_; }

  // Enough rows have been found whose key is `last`, which is not NULL, or before it.
  void Tighten(const Datum& last);

  // Goes up from 0 whenever the bound moves.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }
  // The keys that are still in the running, once it has moved.
  ValueRanges Contenders() const;

 private:
  const ColumnId column_;
  const bool descending_;
  const bool nulls_first_;
  mutable Mutex mutex_;
  Datum last_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> version_ = 0;
};

}  // namespace quern::internal
