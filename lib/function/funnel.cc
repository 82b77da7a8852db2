#include "function/funnel.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "base/integer.h"
#include "sketch/sketch.h"

namespace quern::internal {

namespace {

std::vector<FunnelEvent> FunnelEventsInOrder(std::string_view events) {
  const StoredArray<FunnelEvent> stored(events);
  std::vector<FunnelEvent> ordered(stored.size());
  for (size_t i = 0; i < ordered.size(); ++i) ordered[i] = stored[i];
  std::sort(ordered.begin(), ordered.end(),
            [](FunnelEvent a, FunnelEvent b) { return a.time < b.time; });
  return ordered;
}

// Gives steps each an event of their own, from the events of one instant. These count as in any
// order, so it is a bipartite matching, found by augmenting paths.
class StepMatching {
 public:
  explicit StepMatching(std::span<const FunnelEvent> events) : events_(events) {}

  // Whether this step can have an event, and the steps that were added before keep one.
  bool Add(int step) {
    uint32_t moved = 0;
    return Seat(step, moved);
  }

 private:
  // It recurses at most once for each step.
  bool Seat(int step, uint32_t& moved) {
    moved |= 1U << step;
    for (const FunnelEvent& event : events_) {
      if ((event.steps >> step & 1) == 0) continue;
      const auto holder =
          static_cast<size_t>(std::ranges::find(event_of_step_, &event) - event_of_step_.begin());
      const bool is_free = holder == kMostFunnelSteps;
      if (is_free || ((moved >> holder & 1) == 0 && Seat(static_cast<int>(holder), moved))) {
        event_of_step_[step] = &event;
        return true;
      }
    }
    return false;
  }

  std::span<const FunnelEvent> events_;
  std::array<const FunnelEvent*, kMostFunnelSteps> event_of_step_{};
};

}  // namespace

int64_t FunnelStepsReached(std::string_view events, int64_t window) {
  const std::vector<FunnelEvent> ordered = FunnelEventsInOrder(events);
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

int64_t StrictFunnelStepsReached(std::string_view events, int64_t window) {
  const std::vector<FunnelEvent> ordered = FunnelEventsInOrder(events);
  // For each step that has been reached, the latest start of a chain that reaches it.
  std::array<int64_t, kMostFunnelSteps> start;
  start.fill(INT64_MIN);
  constexpr int kSteps = kMostFunnelSteps;
  int reached = 0;
  for (auto next = ordered.begin(); next != ordered.end();) {
    const auto begin = next;
    const int64_t time = next->time;
    uint32_t steps = 0;
    for (; next != ordered.end() && next->time == time; ++next) steps |= next->steps;
    // Longer chains go first, so that each goes on from where it stood before this instant.
    for (int first = std::min(reached, kSteps - 1); first >= 0; --first) {
      const int64_t from = first == 0 ? time : start[first - 1];
      if ((steps >> first & 1) == 0 || Int128{time} - from > window) continue;
      StepMatching matching({begin, next});
      for (int step = first; step < kSteps && matching.Add(step); ++step) {
        start[step] = std::max(start[step], from);
        reached = std::max(reached, step + 1);
      }
    }
  }
  return reached;
}

}  // namespace quern::internal
