#include "exec/scan/top_bound.h"

namespace quern::internal {

void TopBound::Tighten(const Datum& last) {
  const std::lock_guard lock(mutex_);
  const bool is_tighter =
      version_ == 0 || WithPhysical(last.type(), [&]<typename T>(T) {
        return descending_ ? Less(last_.as<T>(), last.as<T>()) : Less(last.as<T>(), last_.as<T>());
      });
  if (!is_tighter) return;
  last_ = last;
  ++version_;
}

ValueRanges TopBound::Contenders() const {
  using enum ValueEdge::Side;
  const std::lock_guard lock(mutex_);
  return {
      {descending_ ? ValueRange{{kBefore, last_}, {kLast}} : ValueRange{{kFirst}, {kAfter, last_}}},
      nulls_first_};
}

}  // namespace quern::internal
