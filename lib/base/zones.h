// Time zones of the IANA database.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/time_grain.h"

namespace quern::internal {

// A time in which a zone's clocks are not changed.
struct ZonePeriod {
  TimeSpan span;
  int64_t offset = 0;         // Microseconds that the wall clock is ahead of UTC,
  int64_t offset_before = 0;  // and that it was until the period began.
};

// A small value; thread-safe. A wall-clock time is counted like an instant, as if it were in UTC.
class Zone {
 public:
  // UTC.
  Zone() = default;
  // Throws kInvalid unless the system's database has this name, such as "Asia/Kolkata".
  static Zone Named(std::string_view name);
  static std::optional<Zone> Find(std::string_view name);

  int64_t OffsetAt(int64_t time) const;
  ZonePeriod PeriodAt(int64_t time) const;

  int64_t ToLocal(int64_t time) const { return time + OffsetAt(time); }
  // As in PostgreSQL, a repeated time is the later one, and a skipped one has the earlier offset.
  int64_t FromLocal(int64_t wall_time) const;

 private:
  absl::TimeZone zone_;
};

// Reads a zone's clock for many times, remembering the periods that it has met. Not thread-safe.
class WallClock {
 public:
  explicit WallClock(Zone zone) : zone_(zone) {}

  ZonePeriod PeriodAt(int64_t time) {
    for (const ZonePeriod& period : met_) {
      if (time >= period.span.from && time < period.span.to) return period;
    }
    return Meet(time);
  }

 private:
  ZonePeriod Meet(int64_t time);

  Zone zone_;
  std::vector<ZonePeriod> met_;
};

}  // namespace quern::internal
