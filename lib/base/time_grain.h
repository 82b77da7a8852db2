// Ways to cut time into buckets. Time is microseconds since 1970, UTC.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace quern::internal {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

// Before and after every timestamp.
inline constexpr int64_t kStartOfTime = std::numeric_limits<int64_t>::min();
inline constexpr int64_t kEndOfTime = std::numeric_limits<int64_t>::max();

// The times t with from <= t < to.
struct TimeSpan {
  int64_t from = kStartOfTime;
  int64_t to = kEndOfTime;

  bool empty() const { return from >= to; }
  friend bool operator==(const TimeSpan&, const TimeSpan&) = default;
};

// Buckets are `micros` or `months` wide (the other is 0), on the wall clock of `zone`.
struct TimeGrain {
  int64_t micros = 0;
  int32_t months = 0;
  int64_t origin = 0;  // A wall-clock time on which a bucket starts.
  std::string zone;    // An IANA name; empty for UTC.

  // From "microsecond" to "millennium", as date_trunc spells them.
  static std::optional<TimeGrain> Named(std::string_view unit);

  // The start of the bucket that holds `time`; the first edge at or after it; the first edge after
  // it. All three leave kStartOfTime and kEndOfTime as they are.
  int64_t Floor(int64_t time) const;
  int64_t Ceil(int64_t time) const;
  int64_t Next(int64_t time) const;

  // Whether, within `span`, every edge of `coarser` is an edge of this grain too. A zone's offsets
  // count only where they are in force, so UTC hours refine New York's days from 1884 on.
  bool Refines(const TimeGrain& coarser, TimeSpan span) const;
  // Like Refines, but for buckets of the wall clock's reading, which returns to an earlier bucket
  // when clocks go back.
  bool RefinesWallClock(const TimeGrain& coarser, TimeSpan span) const;

  // For messages: "hour", "15 minutes", "day in Asia/Kolkata".
  std::string ToString() const;

  friend bool operator==(const TimeGrain&, const TimeGrain&) = default;
};

}  // namespace quern::internal
