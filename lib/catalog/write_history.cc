#include "catalog/write_history.h"

#include <algorithm>

#include "base/calendar.h"

namespace quern::internal {

void WriteHistory::Add(const WriteSummary& write) {
  constexpr size_t kMostEntries = 16;
  if (write == WriteSummary{}) return;
  ++count_;
  if (write.deletes) last_delete_ = count_;
  if (write.changes_segments) last_segment_change_ = count_;
  if (write.earliest == kEndOfTime) return;

  while (!entries_.empty() && entries_.back().earliest >= write.earliest) entries_.pop_back();
  if (!entries_.empty() &&
      LengthOf({entries_.back().earliest, write.earliest}) < kMicrosPerMinute) {
    entries_.back().last = count_;
    return;
  }
  entries_.push_back({count_, write.earliest});
  if (entries_.size() <= kMostEntries) return;
  // Joins the two entries that are closest in time, so that an old, late event taints no new write.
  const auto gap = [](const Entry& entry) {
    return LengthOf({entry.earliest, (&entry)[1].earliest});
  };
  const auto first = std::ranges::min_element(entries_.begin(), entries_.end() - 1, {}, gap);
  first->last = first[1].last;
  entries_.erase(first + 1);
}

WriteSummary WriteHistory::Since(uint64_t seen) const {
  const auto first = std::ranges::upper_bound(entries_, seen, {}, &Entry::last);
  return {first == entries_.end() ? kEndOfTime : first->earliest, last_delete_ > seen,
          last_segment_change_ > seen};
}

}  // namespace quern::internal
