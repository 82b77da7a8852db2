// Removing from an object store what no process needs any more.
#pragma once

#include "log/object_record.h"

namespace quern::internal {

enum class SweepResult {
  kDone,
  kNeedsManifest,  // Some files cannot go until there is a newer one, with a later fence.
};

// It keeps nothing between calls, and any number of processes may do it at once. A segment goes
// when a manifest that is a grace period old lacks it, and has its fence beyond it.
SweepResult Sweep(ObjectStore& store, SegmentFiles& files, const Snapshot& latest,
                  int64_t grace_seconds);

}  // namespace quern::internal
