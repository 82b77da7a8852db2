#include "catalog/clock_guard.h"

#include <algorithm>
#include <cstdlib>

namespace quern::internal {
namespace {

constexpr int64_t kAgeToBelieve = kMicrosPerDay + kMicrosPerHour;
// How stale the stored record may get, and how finely jumps are told apart by age.
constexpr int64_t kRecordInterval = kMicrosPerHour;
constexpr size_t kMostJumps = 64;

// Between two runs, only the clock can tell how much time has passed: a machine may have been off,
// or a virtual one paused. Without that, a host that only runs briefly would never expire anything.
// A step longer than these is taken for another wrong setting instead.
constexpr int64_t kLongestPause = 14 * kMicrosPerDay;
constexpr int64_t kLongestDowntime = 366 * kMicrosPerDay;

}  // namespace

ClockGuard::ClockGuard(std::shared_ptr<const SystemClock> clock,
                       std::shared_ptr<const ClockRecord> record)
    : clock_(std::move(clock)), published_(std::move(record)) {
  const std::string boot_id = clock_->BootId();
  state_ = published_ != nullptr ? *published_ : ClockRecord{.confirmed = clock_->Now()};
  const bool is_same_boot = !boot_id.empty() && boot_id == state_.boot_id;
  if (!is_same_boot) {
    state_.boot_id = boot_id;
    state_.uptime = clock_->Uptime();
    published_ = nullptr;
  }
  Observe(is_same_boot ? kLongestPause : kLongestDowntime);
}

ClockReading ClockGuard::Read() {
  const MutexLock lock(mutex_);
  const int64_t now = Observe(/*longest_pause=*/0);
  if (state_.jumps.empty()) return {now, now, now};
  const int64_t earliest = std::min(state_.confirmed, state_.jumps.front().time);
  return {now, state_.confirmed, std::min(now, earliest)};
}

std::shared_ptr<const ClockRecord> ClockGuard::Record() {
  const MutexLock lock(mutex_);
  Observe(/*longest_pause=*/0);
  if (published_ == nullptr || state_.uptime - published_->uptime >= kRecordInterval) {
    published_ = std::make_shared<const ClockRecord>(state_);
  }
  return published_;
}

int64_t ClockGuard::Observe(int64_t longest_pause) {
  const int64_t uptime = clock_->Uptime();
  const int64_t now = clock_->Now();
  const int64_t elapsed = std::max<int64_t>(0, uptime - std::exchange(state_.uptime, uptime));
  state_.confirmed += elapsed;
  for (ClockRecord::Jump& jump : state_.jumps) jump = {jump.time + elapsed, jump.age + elapsed};

  const int64_t step = now - ExpectedTime();
  // A step back makes earlier jumps younger. Otherwise a clock that swung between two times would
  // age them with each swing forward.
  if (std::abs(step) > kClockSlack) NoteJump(now, step <= longest_pause ? step : 0);
  while (!state_.jumps.empty() && state_.jumps.front().age >= kAgeToBelieve) {
    state_.confirmed = state_.jumps.front().time;
    state_.jumps.erase(state_.jumps.begin());
    published_ = nullptr;
  }
  return now;
}

void ClockGuard::NoteJump(int64_t now, int64_t age_change) {
  std::vector<ClockRecord::Jump>& jumps = state_.jumps;
  published_ = nullptr;
  std::erase_if(jumps,
                [&](const ClockRecord::Jump& jump) { return jump.time > now + kClockSlack; });
  for (ClockRecord::Jump& jump : jumps) jump.age = std::max<int64_t>(0, jump.age + age_change);
  if (std::abs(now - ExpectedTime()) <= kClockSlack) return;
  // Leaving a jump out only puts off belief until the next one is old enough.
  if (jumps.size() >= kMostJumps || (jumps.size() > 1 && jumps.end()[-2].age < kRecordInterval)) {
    jumps.pop_back();
  }
  jumps.push_back({.time = now});
}

int64_t ClockGuard::ExpectedTime() const {
  return state_.jumps.empty() ? state_.confirmed : state_.jumps.back().time;
}

}  // namespace quern::internal
