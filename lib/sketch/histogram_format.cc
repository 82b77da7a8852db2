// The stored form of a histogram sketch, which docs/format.md describes.
#include "sketch/histogram.h"

namespace quern::internal {
namespace {

constexpr std::string_view kHistogramMagic = "QEH\1";
// The next byte is the scale, plus this flag if all values are integers.
constexpr uint8_t kHistogramIntegersFlag = 0x80;

// Entries are a rising number and its count. Each is stored as its distance from the one before,
// doubled, plus 1 if a count follows: most counts in a small sketch are 1, and take no room.
class HistogramEntryWriter {
 public:
  explicit HistogramEntryWriter(ByteWriter& out) : out_(out) {}

  void Write(int64_t number, uint64_t count) {
    // The first number is zigzag-coded, as it may be negative.
    const auto distance =
        static_cast<uint64_t>(is_first_ ? number << 1 ^ number >> 63 : number - previous_ - 1);
    out_.Varint(distance << 1 | uint64_t{count > 1});
    if (count > 1) out_.Varint(count - 2);
    previous_ = number;
    is_first_ = false;
  }

 private:
  ByteWriter& out_;
  int64_t previous_ = 0;
  bool is_first_ = true;
};

// A count that is stored less `least`.
uint64_t ReadHistogramCount(SketchReader& in, uint64_t least) {
  const uint64_t stored = in.Varint();
  in.Expect(stored < uint64_t{1} << 62, "it counts too many values");
  return least + stored;
}

// Calls visit(number, count) for each entry. No number may be greater than `most`, itself below
// 2^60.
template <typename Visit>
void ReadHistogramEntries(SketchReader& in, uint64_t size, int64_t most, Visit visit) {
  int64_t number = 0;
  for (uint64_t i = 0; i < size; ++i) {
    const uint64_t code = in.Varint();
    in.Expect(code < uint64_t{1} << 60, "its entries are out of range");
    const auto distance = static_cast<int64_t>(code >> 1);
    number = i == 0 ? distance >> 1 ^ -(distance & 1) : number + distance + 1;
    in.Expect(number <= most, "its entries are out of range");
    visit(number, (code & 1) != 0 ? ReadHistogramCount(in, 2) : 1);
  }
}

}  // namespace

Histogram Histogram::Read(std::string_view stored) {
  Histogram sketch;
  sketch.Merge(stored);
  return sketch;
}

void Histogram::Write(ByteWriter& out) const {
  const auto [totals, keys] = Summarize();
  out.Raw(kHistogramMagic);
  out.Fixed<uint8_t>(totals.scale | (totals.integers ? kHistogramIntegersFlag : 0));
  out.Varint(keys.size());
  HistogramEntryWriter entries(out);
  if (totals.scale != kExactScale) {
    out.Fixed(totals.least);
    out.Fixed(totals.greatest);
    for (const auto [key, count] : keys) entries.Write(key, count);
  } else if (totals.integers) {
    for (const auto [key, count] : keys) {
      entries.Write(static_cast<int64_t>(ValueOfExactKey(key)), count);
    }
  } else {
    for (const KeyCount& each : keys) out.Fixed(ValueOfExactKey(each.key));
    if (totals.count == keys.size()) return out.Varint(0);
    for (const KeyCount& each : keys) out.Varint(each.count);
  }
}

void Histogram::Merge(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kHistogram);
  in.Expect(in.Raw(kHistogramMagic.size()) == kHistogramMagic, "its version is unknown");
  const auto form = in.Fixed<uint8_t>();
  const int scale = form & ~kHistogramIntegersFlag;
  const bool integers = (form & kHistogramIntegersFlag) != 0;
  const uint64_t size = in.Varint();
  in.Expect(size <= in.rest().size(), "it ends early");
  if (scale == kExactScale) {
    MergeValues(in, size, integers);
  } else {
    MergeBuckets(in, size, scale, integers);
  }
  in.ExpectEnd();
}

void Histogram::MergeValues(SketchReader& in, uint64_t size, bool integers) {
  const auto add = [this](double value, uint64_t count) {
    count == 1 ? Add(value) : AddRepeated(value, count);
  };
  if (integers) {
    return ReadHistogramEntries(
        in, size, static_cast<int64_t>(kMostSafeInteger),
        [&](int64_t number, uint64_t count) { add(static_cast<double>(number), count); });
  }
  const auto values = in.Array<double>(size);
  const bool has_counts = !in.rest().starts_with('\0');
  if (!has_counts) in.Raw(1);
  for (size_t i = 0; i < size; ++i) {
    in.Expect(i == 0 ? !std::isnan(values[0]) : values[i - 1] < values[i],
              "its values are out of order");
    const uint64_t count = has_counts ? ReadHistogramCount(in, 0) : 1;
    in.Expect(count > 0, "a value in it has no count");
    add(values[i], count);
  }
}

void Histogram::MergeBuckets(SketchReader& in, uint64_t size, int scale, bool integers) {
  in.Expect(scale >= kCoarsestScale && scale <= kFinestBucketScale, "its scale is out of range");
  const auto least = in.Fixed<double>();
  const auto greatest = in.Fixed<double>();
  in.Expect(size > 0 && least < greatest, "its extremes are out of order");
  if (counted_ == nullptr || scale < counted_->totals.scale) Recount(scale);

  Totals& totals = counted_->totals;
  KeyCounts& keys = counted_->keys;
  totals.Add(least, 0);
  totals.Add(greatest, 0);
  totals.integers &= integers;
  const uint64_t count_before = totals.count;
  const int shift = scale - totals.scale;
  const int64_t first_key = BucketKey(least, scale);
  const int64_t last_key = BucketKey(greatest, scale);
  int ends_seen = 0;
  ReadHistogramEntries(in, size, last_key, [&](int64_t key, uint64_t count) {
    in.Expect(key >= first_key, "its entries are out of range");
    CheckRoomFor(count);
    ends_seen += (key == first_key) + (key == last_key);
    keys.Add(key >> shift, count);
    totals.count += count;
  });
  in.Expect(ends_seen == 2 && totals.count - count_before >= 2,
            "its extremes are not in its buckets");
  if (keys.outgrown()) Recount();
}

}  // namespace quern::internal
