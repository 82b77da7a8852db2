// Keeps up with the commits that any process makes to an object store.
#pragma once

#include <atomic>
#include <chrono>

#include "base/mutex.h"
#include "log/object_record.h"

namespace quern::internal {

// Thread-safe.
//
// A commit whose object is missing has not been made yet, or was removed long ago. The first is
// certain only for a while after a state was last seen to be the newest. Beyond that, the follower
// looks for a newer manifest before it goes on.
class ObjectFollower {
 public:
  struct Head : ObjectLogState {
    int64_t newest_at = 0;   // By the server's clock, no later commit had been made by then.
    uint64_t manifest = 0;   // The newest that is known of,
    uint64_t log_bytes = 0;  // and the size of the commits since.
  };
  using HeadPtr = std::shared_ptr<const Head>;

  // Whoever makes a commit whose number is a multiple of this writes its manifest.
  static constexpr uint64_t kCommitsPerManifest = 64;

  // Throws kInvalid if the store holds no database.
  ObjectFollower(ObjectStore& store, SegmentFiles& files);

  HeadPtr head() const;
  // Whether a commit after `head` would still be there, had it been made.
  bool IsRecent(const Head& head) const;

  // Applies every commit that was acknowledged before `since`. Callers share their requests.
  HeadPtr CatchUp(std::chrono::steady_clock::time_point since);

  // The objects of up to `count` commits after `number`, as far as they go.
  std::vector<std::string> ReadCommits(uint64_t number, size_t count);
  // These take in the commits after `base`, unless CatchUp has done so meanwhile.
  HeadPtr Adopt(const Head& base, std::span<const std::string> commits);
  void AdoptOwn(const Head& base, ObjectLogState next, size_t bytes);
  void NoteManifest(uint64_t number);

 private:
  void SkipToNewestManifest(Head& head) ABSL_EXCLUSIVE_LOCKS_REQUIRED(moving_mutex_);
  void Apply(std::span<const std::string> commits, Head& head);
  void Publish(Head head) ABSL_EXCLUSIVE_LOCKS_REQUIRED(moving_mutex_);

  ObjectStore& store_;
  SegmentFiles& files_;

  Mutex moving_mutex_;  // Held by whoever moves the head.
  std::atomic<std::chrono::steady_clock::time_point> caught_up_to_{};

  mutable Mutex head_mutex_;  // Never held while waiting for the store.
  HeadPtr head_ ABSL_GUARDED_BY(head_mutex_);
};

// The log and open transactions rely on the serials of a table's tail and on its write history. A
// table from a manifest or from another database has neither, so this has it continue those of
// `old`, its last known version.
Table Succeeding(const Table& old, Table table);

}  // namespace quern::internal
