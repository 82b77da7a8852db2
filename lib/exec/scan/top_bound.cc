#include "exec/scan/top_bound.h"

namespace quern::internal {

void TopBound::Tighten(const Datum& last) {
  const MutexLock lock(mutex_);
  const int order = version_ == 0 ? 0 : last.CompareTo(last_);
  if (version_ > 0 && (descending_ ? order <= 0 : order >= 0)) return;
  last_ = last;
  ++version_;
}

ValueRanges TopBound::Contenders() const {
  using enum ValueEdge::Side;
  const MutexLock lock(mutex_);
  return {
      {descending_ ? ValueRange{{kBefore, last_}, {kLast}} : ValueRange{{kFirst}, {kAfter, last_}}},
      nulls_first_};
}

}  // namespace quern::internal
