// The segments of one layout that are being filled.
#pragma once

#include <map>
#include <set>

#include "base/mutex.h"
#include "catalog/segment_files.h"
#include "segment/segment_builder.h"

namespace quern::internal {

// Has one open segment for each key. Thread-safe: several threads fill a segment at once, and the
// last to leave a full one writes it while the others go on, for as long as that takes no more
// than half of the memory limit.
class SegmentPool {
 public:
  SegmentPool(SegmentTarget target, SegmentShape shape, const Context& context);

  // Calls `placed`, if given, as soon as it is settled which segment the rows go to.
  void Add(int64_t key, const Batch& batch, const std::function<void()>& placed = {});
  bool HasSeen(int64_t key);

  // Writes what is left, once no Add is under way. The segments are durable, and in the order in
  // which they were begun.
  std::vector<LiveSegment> Finish();

 private:
  struct OpenSegment;

  std::shared_ptr<OpenSegment> Enter(int64_t key, size_t rows);
  // Returns the segments that the caller is to write.
  std::vector<std::shared_ptr<OpenSegment>> Leave(const std::shared_ptr<OpenSegment>& segment);
  void Retire(OpenSegment& segment) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Write(OpenSegment& segment);
  void AccountForWriting(size_t added, size_t removed);

  const SegmentTarget target_;
  const SegmentShape shape_;
  const Context& context_;
  const size_t most_bytes_;  // For the open segments and those being written, together.
  const size_t most_open_bytes_;

  Mutex mutex_;
  CondVar write_ended_;
  std::map<int64_t, std::shared_ptr<OpenSegment>> open_ ABSL_GUARDED_BY(mutex_);
  std::set<int64_t> seen_ ABSL_GUARDED_BY(mutex_);  // Keys that are or were open.
  size_t open_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t writing_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t rows_seen_ ABSL_GUARDED_BY(mutex_) = 0;
  Reservation reservation_ ABSL_GUARDED_BY(mutex_);
  std::vector<LiveSegment> written_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
