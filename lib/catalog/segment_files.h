// The segment files that this process knows of, and which of them nobody needs any more.
#pragma once

#include <map>

#include "base/mutex.h"
#include "catalog/table.h"

namespace quern::internal {

inline constexpr std::string_view kSegmentSuffix = ".segment";

// When the file was begun, in seconds since 1970, if its name says so; otherwise 0.
int64_t StampOf(std::string_view name);

// Thread-safe. A file is needed for as long as its Segment lives: in a snapshot, in a scan, or in a
// transaction that has yet to commit it. So a rollback, or a commit that drops it, has nothing to
// clean up.
class SegmentFiles {
 public:
  SegmentFiles(Store& store, BlockCache& cache);

  Store& store() const { return store_; }

  // Has new names carry the time that `clock` gives. Call it before other threads use this.
  void StampNames(std::function<int64_t()> clock) { stamp_clock_ = std::move(clock); }

  // One Segment for each file, so that what is cached of it is shared between snapshots.
  std::shared_ptr<const Segment> Open(SegmentInfo info);
  // Has `fill` write a new file, which is not durable until Sync, and describe it, but for its
  // name.
  LiveSegment Write(absl::FunctionRef<SegmentInfo(NewFile&)> fill);
  void Sync(std::span<const LiveSegment> segments);

  // Takes note of a file that a crash or a failure may have left.
  void Notice(const std::string& name);

  // Removes what nobody here needs, unless a reader elsewhere has pinned a commit that may name it.
  // `last_commit` gives the latest that is durable, or nothing if it is not known what a reopening
  // would find.
  void RemoveUnneeded(absl::FunctionRef<std::optional<uint64_t>()> last_commit);
  // Of the files that have not been removed, needed or not, in order.
  std::vector<std::string> Names();
  // How many files RemoveUnneeded has to look at.
  size_t size();
  // For a process that removes no files.
  void ForgetUnneeded();

 private:
  struct Known {
    std::weak_ptr<const Segment> segment;
    std::optional<uint64_t> unneeded_since;
  };

  std::string NewName();

  Store& store_;
  BlockCache& cache_;
  std::function<int64_t()> stamp_clock_;
  Mutex mutex_;
  std::map<std::string, Known> known_ ABSL_GUARDED_BY(mutex_);
  uint64_t next_number_
      ABSL_GUARDED_BY(mutex_);  // Starts at random, so that no name is ever used twice.
};

// Where new segments go, and how large they get.
struct SegmentTarget {
  SegmentFiles& files;
  size_t rows;    // A segment is written once it has this many,
  size_t memory;  // or earlier, if all that are being filled hold more bytes than this.
};

}  // namespace quern::internal
