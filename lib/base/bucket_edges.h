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

// Finds the edges of one grain. Not thread-safe. Times must be valid timestamps.
class BucketEdges {
 public:
  explicit BucketEdges(const TimeGrain& grain);

  int64_t Floor(int64_t time) { return zoned_ ? FloorInZone(time) : GridFloor(time); }
  int64_t Next(int64_t time);

  // Implements TimeGrain::Refines.
  bool Refine(BucketEdges& coarser, TimeSpan span);
  // The condition that TimeGrain::RefinesWallClock adds to Refine.
  bool HasEdgesWhereClocksGoBack(BucketEdges& coarser, TimeSpan span);

 private:
  // For a grid of months: whether some month is too short for its day, and its point in a month.
  bool MayMissItsDay() const { return shift_ >= 28 * kMicrosPerDay; }
  int64_t GridPointIn(int64_t month) const;

  int64_t GridFloor(int64_t wall_time) const;
  int64_t GridNext(int64_t wall_time) const;
  // Whether this grid has every point of `coarser`, on a clock that is `ahead` of this one's.
  bool GridHolds(const BucketEdges& coarser, int64_t ahead) const;

  int64_t FloorInZone(int64_t time);
  bool IsEdge(int64_t time) { return Floor(time) == time; }
  // Checks the edges of `coarser` one by one. Returns false if there are too many to check.
  bool HasEachEdge(BucketEdges& coarser, TimeSpan span);

  const TimeGrain& grain_;
  bool zoned_;
  WallClock clock_;
  // Edges lie `shift_` after each multiple of the width. Multiples of months count from this month.
  int64_t first_month_ = 0;
  int64_t shift_ = 0;
};

}  // namespace quern::internal
