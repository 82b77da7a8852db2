#include "sketch/histogram.h"

#include <array>

#include "base/error.h"
#include "sketch/sort.h"

namespace quern::internal {
namespace {

constexpr size_t kHistogramBufferValues = 1024;
// A value that is repeated more often than this is counted rather than copied into the buffer.
constexpr uint64_t kHistogramBufferRepeats = 8;
constexpr uint64_t kHistogramMostValues = uint64_t{1} << 62;

// Whether neighbours are equal cannot be predicted, so this does not branch on it.
void CombineEqualKeys(SortedKeyCounts& keys) {
  if (keys.empty()) return;
  KeyCount* last = keys.data();
  KeyCount run = {last->key, 0};
  for (const auto [key, count] : keys) {
    const uint64_t continues = key == run.key;
    last += 1 - continues;
    run = {key, continues * run.count + count};
    *last = run;
  }
  keys.erase(last + 1, keys.end());
}

}  // namespace

void Histogram::CheckRoomFor(uint64_t count) const {
  const uint64_t held = counted_ != nullptr ? counted_->totals.count : buffer_.size();
  if (count > kHistogramMostValues || held + count > kHistogramMostValues) {
    Fail(ErrorCode::kData, "overflow: a histogram sketch counts at most 2^62 values");
  }
}

void Histogram::AddRepeated(double value, uint64_t times) {
  if (counted_ == nullptr && times <= kHistogramBufferRepeats &&
      buffer_.size() + times <= kHistogramBufferValues) {
    if (buffer_.size() + times > buffer_.capacity()) {
      buffer_.reserve(buffer_.capacity() == kInlineValues ? 16 : 4 * buffer_.capacity());
    }
    for (; times > 0; --times) buffer_.push_back(value);
    return;
  }
  CheckRoomFor(times);
  if (counted_ == nullptr || counted_->keys.outgrown()) Recount();
  counted_->keys.Add(KeyOf(value, counted_->totals.scale), times);
  counted_->totals.Add(value, times);
}

void Histogram::AddAll(std::span<const double> values) {
  for (const double *next = values.data(), *end = next + values.size(); next != end;) {
    Add(*next++);
    if (counted_ == nullptr) continue;
    // A local copy, which the compiler can keep in registers.
    Totals totals = counted_->totals;
    KeyCounts& keys = counted_->keys;
    for (; next != end; ++next) {
      const double value = *next;
      if (std::isnan(value) || !keys.AddInPlace(KeyOf(value, totals.scale), 1)) break;
      totals.Add(value, 1);
    }
    counted_->totals = totals;
  }
}

void Histogram::AddSample(const Kll& sample) {
  std::vector<Distribution::Step> values = sample.WeightedValues();
  if (values.empty()) return;
  // The lowest and the highest of the kept values each give up one count to the true extreme.
  const auto [lowest, highest] =
      std::ranges::minmax_element(values, {}, &Distribution::Step::value);
  --lowest->count;
  Add(sample.least());
  if (highest->count > 0) {
    --highest->count;
    Add(sample.greatest());
  }
  for (const auto [value, count] : values) {
    if (count > 0) AddRepeated(value, count);
  }
}

void Histogram::Recount(int finest_scale) {
  Summary summary = Summarize();
  if (finest_scale < summary.totals.scale) Coarsen(summary, finest_scale);
  counted_ = std::make_unique<Counted>(Counted{summary.totals, KeyCounts(summary.keys)});
  buffer_.clear();
  buffer_.shrink_to_fit();
}

Histogram::Summary Histogram::Summarize() const {
  Summary summary;
  if (counted_ != nullptr) {
    summary.totals = counted_->totals;
    summary.keys = counted_->keys.Sorted();
  } else {
    std::array<int64_t, kHistogramBufferValues> keys;
    QUERN_CHECK(buffer_.size() <= keys.size());
    size_t size = 0;
    Totals totals;
    for (const double value : buffer_) {
      keys[size++] = KeyOf(value, kExactScale);
      totals.Add(value, 1);
    }
    SortNumbers<int64_t>({keys.data(), size});
    summary.totals = totals;
    summary.keys.resize(size);
    std::ranges::transform(std::span(keys).first(size), summary.keys.begin(), [](int64_t key) {
      return KeyCount{key, 1};
    });
    CombineEqualKeys(summary.keys);
  }
  // Adding zero turns -0.0 into 0.0.
  summary.totals.least += 0.0;
  summary.totals.greatest += 0.0;
  FitLimits(summary);
  return summary;
}

void Histogram::Coarsen(Summary& summary, int scale) {
  const int from = std::exchange(summary.totals.scale, scale);
  for (KeyCount& each : summary.keys) {
    each.key = from == kExactScale ? BucketKey(ValueOfExactKey(each.key), scale)
                                   : each.key >> (from - scale);
  }
  CombineEqualKeys(summary.keys);
}

void Histogram::FitLimits(Summary& summary) {
  if (summary.totals.scale == kExactScale) {
    if (summary.keys.size() <= kMostExactValues) return;
    Coarsen(summary, kFinestBucketScale);
  }
  size_t buckets = summary.keys.size();
  int scale = summary.totals.scale;
  if (buckets <= kMostBuckets || scale == kCoarsestScale) return;

  // Two neighbours share a bucket once the highest bit in which their keys differ is shifted out.
  std::array<size_t, 65> joined_by_shift = {};
  for (size_t i = 1; i < buckets; ++i) {
    const auto difference = static_cast<uint64_t>(summary.keys[i - 1].key ^ summary.keys[i].key);
    ++joined_by_shift[std::bit_width(difference)];
  }
  for (size_t shift = 1; buckets > kMostBuckets && scale > kCoarsestScale; ++shift, --scale) {
    buckets -= joined_by_shift[shift];
  }
  Coarsen(summary, scale);
}

Distribution Histogram::Sorted() const {
  const auto [totals, keys] = Summarize();
  std::vector<Distribution::Step> steps;
  steps.reserve(keys.size() + 2);
  if (totals.scale == kExactScale) {
    for (const auto [key, count] : keys) steps.push_back({ValueOfExactKey(key), count});
    return {std::move(steps), totals.least, totals.greatest};
  }
  // The two extremes are known exactly, so they are taken out of their buckets.
  steps.push_back({totals.least, 1});
  for (const auto [key, count] : keys) {
    const double middle = BucketMiddle(key, totals.scale);
    const double value = totals.integers ? std::round(middle) : middle;
    steps.push_back({std::clamp(value, totals.least, totals.greatest), count});
  }
  --steps[1].count;
  --steps.back().count;
  steps.push_back({totals.greatest, 1});
  return {std::move(steps), totals.least, totals.greatest};
}

}  // namespace quern::internal
