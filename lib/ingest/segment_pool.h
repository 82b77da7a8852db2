// The segments of one layout that are being filled.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "catalog/segment_files.h"
#include "segment/segment_builder.h"

namespace quern::internal {

struct SegmentTarget {
  SegmentFiles& files;
  size_t rows;    // A segment is written once it has this many,
  size_t memory;  // or earlier, if all that are being filled hold more bytes than this.
};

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
  void Retire(OpenSegment& segment);
  void Write(OpenSegment& segment);
  void AccountForWriting(size_t added, size_t removed);

  const SegmentTarget target_;
  const SegmentShape shape_;
  const Context& context_;
  const size_t most_bytes_;  // For the open segments and those being written, together.
  const size_t most_open_bytes_;

  std::mutex mutex_;
  std::condition_variable write_ended_;
  std::map<int64_t, std::shared_ptr<OpenSegment>> open_;
  std::set<int64_t> seen_;  // Keys that are or were open.
  size_t open_bytes_ = 0;
  size_t writing_bytes_ = 0;
  uint64_t rows_seen_ = 0;
  Reservation reservation_;
  std::vector<LiveSegment> written_;
};

}  // namespace quern::internal
