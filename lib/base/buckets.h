// The edges of a TimeGrain's buckets.
//
// In a zone, a bucket starts when the wall clock shows a time on the grain's grid, or jumps over
// one. Where clocks go back and show such a time twice, a grain shorter than a day has an edge both
// times, and a longer one only the first. Months that start on the 29th or later start on the last
// day of a month that is too short.
#pragma once

#include "base/zones.h"

namespace quern::internal {

// No grain is wider, so that the edges around any timestamp fit in 64 bits.
inline constexpr int64_t kMaxBucketYears = 10'000;

// Not thread-safe. Times are valid timestamps.
class Buckets {
 public:
  explicit Buckets(const TimeGrain& grain);

  int64_t Floor(int64_t time) { return zoned_ ? FloorInZone(time) : GridFloor(time); }
  int64_t Next(int64_t time);

  // TimeGrain::Refines.
  bool Refine(Buckets& coarser, TimeSpan span);
  // TimeGrain::RefinesWallClock, given Refine.
  bool HasEdgesWhereClocksGoBack(Buckets& coarser, TimeSpan span);

 private:
  // For a grid of months: whether some month is too short for its day, and its point in a month.
  bool MayMissItsDay() const { return shift_ >= 28 * kMicrosPerDay; }
  int64_t GridPointIn(int64_t month) const;

  int64_t GridFloor(int64_t wall_time) const;
  int64_t GridNext(int64_t wall_time) const;
  // Whether this grid has every point of `coarser`, on a clock that is `ahead` of this one's.
  bool GridHolds(const Buckets& coarser, int64_t ahead) const;

  int64_t FloorInZone(int64_t time);
  bool IsEdge(int64_t time) { return Floor(time) == time; }
  // Looks at the edges one by one, and says no if there are too many.
  bool HasEachEdge(Buckets& coarser, TimeSpan span);

  const TimeGrain& grain_;
  bool zoned_;
  WallClock clock_;
  // The grid is `shift_` after the multiples of its width, which for months count from this one.
  int64_t first_month_ = 0;
  int64_t shift_ = 0;
};

}  // namespace quern::internal
