// Keeps a wrong system clock from expiring rows.
#pragma once

#include "base/mutex.h"
#include "catalog/snapshot.h"
#include "catalog/system_clock.h"

namespace quern::internal {

// Clocks may differ by this much without one of them being wrong.
inline constexpr int64_t kClockSlack = 2 * kMicrosPerSecond;

// A clock that differs by more than this may have led a program or a person astray.
inline constexpr int64_t kClockError = kMicrosPerHour;

// The time, as far as it can be trusted. All three are the same while the clock runs evenly.
struct ClockReading {
  int64_t now = 0;        // What the clock shows.
  int64_t confirmed = 0;  // What it would show, but for jumps that have yet to prove right.
  int64_t expiry = 0;     // What retention goes by. No later than the other two.
  // A host has turned its own clock back since opening. Bounds then stay where they are.
  bool is_rewound = false;
};

// Thread-safe. It compares the clock with the machine's uptime, which nobody can set. After the
// clock has jumped, time goes on from where it was, and the jump is believed once it has lasted
// for more than a day. Downtime looks like a jump, and is treated as one.
class ClockGuard {
 public:
  // Without a `record`, it believes what the clock shows now.
  ClockGuard(std::shared_ptr<const SystemClock> clock, std::shared_ptr<const ClockRecord> record);

  ClockReading Read();

  // What the next run needs to know. It is the same object until there is news worth a commit.
  std::shared_ptr<const ClockRecord> Record();

 private:
  // Returns what the clock shows. A jump forward of up to `longest_pause` counts as time that has
  // really passed, towards the age of earlier jumps.
  int64_t Observe(int64_t longest_pause) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteJump(int64_t now, int64_t age_change) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  int64_t ExpectedTime() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::shared_ptr<const SystemClock> clock_;
  Mutex mutex_;
  ClockRecord state_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const ClockRecord> published_
      ABSL_GUARDED_BY(mutex_);  // Null if `state_` has news.
};

}  // namespace quern::internal
