// How far one user's events get through a sequence of steps.
#pragma once

#include <cstdint>
#include <string_view>

namespace quern::internal {

inline constexpr size_t kMostFunnelSteps = 32;

struct [[gnu::packed]] FunnelEvent {
  int64_t time;
  uint32_t steps;  // A bit for each one that the event meets.
};

// The length of the longest chain of steps 1, 2, ... that never goes back in time and ends no more
// than `window` after it starts. `events` is the bytes of FunnelEvents, in any order.
int64_t FunnelStepsReached(std::string_view events, int64_t window);
// The same, where each step of a chain takes an event of its own.
int64_t StrictFunnelStepsReached(std::string_view events, int64_t window);

}  // namespace quern::internal
