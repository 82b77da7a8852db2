// One segment's share of a scan, which cursors claim a range at a time.
#pragma once

#include "base/mutex.h"
#include "exec/scan/group_ends.h"
#include "exec/scan/scan_expressions.h"
#include "exec/scan/segment_filter.h"

namespace quern::internal {

// What a scan asks of a segment.
struct ScanPlan {
  explicit ScanPlan(const ScanSpec& scan)
      : spec(scan), conditions(scan), outputs(scan.outputs, scan.key_count, scan.columns) {}

  const ScanSpec& spec;
  const ScanConditions conditions;
  const ScanExpressions outputs;
};

// The latest events are asked for far more often than the earliest, and starting with them lets the
// bound of ORDER BY ... LIMIT rule out nearly all others.
bool GoesBackwards(const ScanSpec& spec);

class SegmentWork {
 public:
  // The arguments outlive it. `position` is the segment's in ScanSpec::segments.
  SegmentWork(const LiveSegment& live, size_t position, const ScanPlan& plan)
      : live_(live), position_(position), scan_plan_(plan) {}

  const Segment& segment() const { return *live_.segment; }
  size_t position() const { return position_; }

  // These three are for one thread, before any Claim.
  const ScanPlan& ChoosePlan();
  SegmentFilter& MakeFilter(const Context& context);
  // The rows that pruning leaves.
  size_t Estimate(const Context& context);

  // The rest is thread-safe.

  // Adds to the scan's ScanCounts, if it has them.
  void CountAsRead(const SegmentFilter& filter) const;

  struct Claimed {
    std::shared_ptr<const SegmentFilter> filter;
    size_t candidate;
  };
  std::optional<Claimed> Claim(const Context& context);
  // After a Claim: the scan's plan, or one that reads the JSON paths which this segment stores.
  const ScanPlan& plan() const { return own_plan_ ? *own_plan_ : scan_plan_; }
  // The codes that the scan's TopBound leaves, if it has moved and they can be told.
  std::optional<CodeSet> Contenders(const Context& context) const;

 private:
  const LiveSegment& live_;
  const size_t position_;
  const ScanPlan& scan_plan_;
  bool has_chosen_plan_ = false;
  std::optional<ScanSpec> own_spec_;
  std::optional<ScanPlan> own_plan_;
  Mutex mutex_;
  bool started_ ABSL_GUARDED_BY(mutex_) = false;
  std::shared_ptr<SegmentFilter> filter_;  // Under the mutex from the first Claim on.
  size_t next_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace quern::internal
