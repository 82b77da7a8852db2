// The readings of one counter or gauge, for counter_increase, time_integral and time_weighted_avg.
//
// What those give depends on which readings are neighbours in time, so totals alone could not take
// a late reading, nor merge with the interleaved readings of another thread. A series therefore
// keeps every reading until it is *folded*, which a rollup does once the events are gone. Folding
// leaves a *stretch*: the first and last readings, and the totals between them.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace quern::internal {

// The name of the aggregate state.
inline constexpr std::string_view kSeriesState = "series";

struct SeriesReading {
  int64_t time;
  double value;
};

struct SeriesStretch {
  SeriesReading first;
  SeriesReading last;
  double increase = 0;
  double integral = 0;  // In value times microseconds.
  // False if a reading or a stretch fell inside another stretch. The totals then mean nothing.
  bool is_exact = true;
};

// It has the members that ObjectAccumulator needs.
class Series {
 public:
  // These two throw kCorrupt.
  static Series Read(std::string_view stored);
  void Merge(std::string_view stored);

  bool AddInPlace(SeriesReading reading) {
    if (readings_.size() == readings_.capacity()) return false;
    readings_.push_back(reading);
    return true;
  }
  void Add(SeriesReading reading) { readings_.push_back(reading); }
  // The bytes are the same in whatever order the readings came.
  void Write(ByteWriter& out);

  // Replaces all that it holds with one stretch, unless that would be no smaller.
  void Fold();
  // One stretch over all that it holds, which is not empty. Throws kNotAnswerable, naming the time,
  // if the totals cannot be known.
  SeriesStretch Totals();

  bool empty() const { return readings_.empty() && stretches_.empty(); }
  size_t Bytes() const {
    return readings_.capacity() * sizeof(SeriesReading) +
           stretches_.capacity() * sizeof(SeriesStretch);
  }

 private:
  void Sort();
  // Sets `overlapped` to the first stretch that is not exact or has something inside it, if any.
  SeriesStretch Joined(std::optional<SeriesStretch>& overlapped);

  std::vector<SeriesReading> readings_;
  std::vector<SeriesStretch> stretches_;
};

}  // namespace quern::internal
