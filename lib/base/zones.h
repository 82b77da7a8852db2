// Time zones of the IANA database.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <string_view>

#include "base/time_grain.h"

namespace quern::internal {

// A small value; thread-safe. A wall-clock time is counted like an instant, as if it were in UTC.
class Zone {
 public:
  // UTC.
  Zone() = default;
  // Throws kInvalid unless the system's database has this name, such as "Asia/Kolkata".
  static Zone Named(std::string_view name);

  // Microseconds that the wall clock is ahead of UTC at an instant.
  int64_t OffsetAt(int64_t time) const;
  // The time around an instant in which the offset does not change.
  TimeSpan SteadyAround(int64_t time) const;

  int64_t ToLocal(int64_t time) const { return time + OffsetAt(time); }
  // As in PostgreSQL, a repeated time is the later one, and a skipped one has the earlier offset.
  int64_t FromLocal(int64_t wall_time) const;

 private:
  absl::TimeZone zone_;
};

}  // namespace quern::internal
