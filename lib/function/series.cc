#include "function/series.h"

#include <algorithm>
#include <tuple>

#include "base/error.h"
#include "base/time_sets.h"
#include "column/datum.h"
#include "column/physical.h"

namespace quern::internal {
namespace {

std::pair<int64_t, int64_t> PlaceInSeries(SeriesReading reading) {
  return {reading.time, OrderedBits(reading.value)};
}

auto PlaceOfStretch(const SeriesStretch& stretch) {
  return std::tuple(PlaceInSeries(stretch.first), PlaceInSeries(stretch.last));
}

// Writes and reads each reading as its difference from the one before.
class ReadingCoder {
 public:
  void Write(SeriesReading reading, ByteWriter& out) {
    const auto time = static_cast<uint64_t>(reading.time);
    const auto bits = std::bit_cast<uint64_t>(reading.value);
    out.Signed(static_cast<int64_t>(time - std::exchange(time_, time)));
    // Round numbers end in zero bytes, which a varint drops once they come first.
    out.Varint(__builtin_bswap64(bits ^ std::exchange(bits_, bits)));
  }

  SeriesReading Read(ByteReader& in) {
    time_ += static_cast<uint64_t>(in.Signed());
    bits_ ^= __builtin_bswap64(in.Varint());
    return {static_cast<int64_t>(time_), std::bit_cast<double>(bits_)};
  }

 private:
  uint64_t time_ = 0;
  uint64_t bits_ = 0;
};

// `next` starts no earlier than `stretch` does.
void ExtendStretch(SeriesStretch& stretch, const SeriesStretch& next) {
  const SeriesReading from = stretch.last;
  const SeriesReading to = next.first;
  stretch.is_exact &= next.is_exact && PlaceInSeries(from) <= PlaceInSeries(to);
  stretch.increase += (to.value < from.value ? to.value : to.value - from.value) + next.increase;
  if (to.time > from.time) {
    stretch.integral += from.value * static_cast<double>(LengthOf({from.time, to.time}));
  }
  stretch.integral += next.integral;
  if (PlaceInSeries(from) < PlaceInSeries(next.last)) stretch.last = next.last;
}

}  // namespace

Series Series::Read(std::string_view stored) {
  Series series;
  series.Merge(stored);
  return series;
}

void Series::Merge(std::string_view stored) {
  ByteReader in(stored, "a stored series of readings");
  ReadingCoder coder;
  for (size_t left = in.Count(); left > 0; --left) {
    stretches_.push_back({coder.Read(in), coder.Read(in), in.Fixed<double>(), in.Fixed<double>(),
                          in.Fixed<uint8_t>() != 0});
  }
  while (in.remaining() > 0) readings_.push_back(coder.Read(in));
  in.Expect(!empty(), "it is empty");
}

void Series::Write(ByteWriter& out) {
  Sort();
  ReadingCoder coder;
  out.Varint(stretches_.size());
  for (const SeriesStretch& stretch : stretches_) {
    coder.Write(stretch.first, out);
    coder.Write(stretch.last, out);
    out.Fixed(stretch.increase);
    out.Fixed(stretch.integral);
    out.Fixed<uint8_t>(stretch.is_exact);
  }
  for (const SeriesReading reading : readings_) coder.Write(reading, out);
}

void Series::Fold() {
  if (stretches_.empty() && readings_.size() <= 2) return;
  std::optional<SeriesStretch> overlapped;
  stretches_ = {Joined(overlapped)};
  readings_.clear();
}

SeriesStretch Series::Totals() {
  std::optional<SeriesStretch> overlapped;
  const SeriesStretch all = Joined(overlapped);
  if (!overlapped) return all;
  Fail(ErrorCode::kNotAnswerable, "the events from ", Datum::Timestamp(overlapped->first.time),
       " to ", Datum::Timestamp(overlapped->last.time),
       " are gone, and a rollup keeps only the totals of their series, but other readings of the "
       "same group fall between them: a late event, or another series. Leave that time out, or "
       "group by all of the rollup's keys");
}

void Series::Sort() {
  if (!std::ranges::is_sorted(readings_, {}, PlaceInSeries)) {
    std::ranges::sort(readings_, {}, PlaceInSeries);
  }
  std::ranges::sort(stretches_, {}, PlaceOfStretch);
  // A repeated reading adds nothing to any total.
  readings_.erase(std::ranges::unique(readings_, {}, PlaceInSeries).begin(), readings_.end());
}

SeriesStretch Series::Joined(std::optional<SeriesStretch>& overlapped) {
  Sort();
  std::optional<SeriesStretch> all;
  const SeriesStretch* latest = nullptr;
  const auto add = [&](const SeriesStretch& next) {
    if (all) {
      ExtendStretch(*all, next);
    } else {
      all = next;
    }
    if (!all->is_exact && !overlapped) overlapped = next.is_exact ? *latest : next;
  };
  auto reading = readings_.begin();
  for (const SeriesStretch& stretch : stretches_) {
    while (reading != readings_.end() && PlaceInSeries(*reading) <= PlaceInSeries(stretch.first)) {
      add({*reading, *reading});
      ++reading;
    }
    if (latest == nullptr) latest = &stretch;
    add(stretch);
    latest = &stretch;
  }
  for (; reading != readings_.end(); ++reading) add({*reading, *reading});
  return *all;
}

}  // namespace quern::internal
