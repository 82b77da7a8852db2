// What aggregations gave for single segments. A segment never changes, so nothing goes stale.
#pragma once

#include <list>
#include <unordered_map>

#include "base/mutex.h"
#include "catalog/table.h"

namespace quern::internal {

// Thread-safe. It drops what was used least lately.
class ResultCache {
 public:
  using Bytes = std::shared_ptr<const std::string>;

  // It takes its memory from `memory`, which outlives it.
  ResultCache(size_t capacity, MemoryBudget* memory) : capacity_(capacity), memory_(memory) {}

  // Null if it is not there. `question` is all that the result depends on, besides the segment.
  Bytes Find(const LiveSegment& live, std::string_view question);
  void Add(const LiveSegment& live, std::string_view question, std::string result);

  // Larger results are not worth adding: a few would push out all others.
  size_t largest_result() const { return capacity_ / 16; }
  size_t capacity() const { return capacity_; }
  size_t bytes() const;

 private:
  struct Entry {
    size_t size() const { return 2 * sizeof(Entry) + key.size() + result->size(); }

    std::string key;
    Bytes result;
    // The key holds addresses, which are another's once these have expired.
    std::weak_ptr<const Segment> segment;
    std::weak_ptr<const RowSet> deleted;
  };

  void Drop(std::list<Entry>::iterator entry) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t capacity_;
  mutable Mutex mutex_;
  Reservation memory_ ABSL_GUARDED_BY(mutex_);
  std::list<Entry> entries_ ABSL_GUARDED_BY(mutex_);  // The latest first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
