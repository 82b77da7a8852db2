#include "function/funnel.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/integer.h"
#include "sketch/sketch.h"

namespace quern::internal {

int64_t FunnelStepsReached(std::string_view events, int64_t window) {
  const StoredArray<FunnelEvent> stored(events);
  std::vector<FunnelEvent> ordered(stored.size());
  for (size_t i = 0; i < ordered.size(); ++i) ordered[i] = stored[i];
  std::sort(ordered.begin(), ordered.end(),
            [](FunnelEvent a, FunnelEvent b) { return a.time < b.time; });

  // For each step that has been reached, the latest start of a chain that reaches it.
  std::array<int64_t, kMostFunnelSteps> start{};
  int reached = 0;
  for (size_t i = 0; i < ordered.size();) {
    const int64_t time = ordered[i].time;
    uint32_t steps = 0;
    for (; i < ordered.size() && ordered[i].time == time; ++i) steps |= ordered[i].steps;
    for (; steps != 0; steps &= steps - 1) {
      const int step = std::countr_zero(steps);
      if (step > reached) break;
      const int64_t from = step == 0 ? time : start[step - 1];
      if (Int128{time} - from > window) continue;
      start[step] = from;
      reached = std::max(reached, step + 1);
    }
  }
  return reached;
}

}  // namespace quern::internal
