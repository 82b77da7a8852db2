// KLL in Apache DataSketches' compact format.
#include <array>
#include <cmath>

#include "base/error.h"
#include "sketch/kll.h"

namespace quern::internal {
namespace {

constexpr uint8_t kKllEmptyFlag = 1;
constexpr uint8_t kKllSingleFlag = 4;
constexpr uint8_t kKllLeastWidth = 8;
constexpr size_t kKllMostLevels = 61;
// The most values that fit in the levels that the format has.
constexpr uint64_t kKllMostValues = uint64_t{1} << 60;

struct KllHeader {
  uint8_t preamble_ints;
  uint8_t version;
  SketchFamily family;
  uint8_t flags;
  uint16_t k;
  uint8_t least_width;
  // DataSketches leaves this byte unused. Quern sets it where its doubles would look like longs.
  uint8_t surely_doubles;
};

// What follows the header when there are several values.
struct [[gnu::packed]] KllShape {
  uint64_t count;
  uint16_t least_k;  // Of the sketches that were merged into it.
  uint8_t levels;
  uint8_t unused;
};

// k * (2/3)^depth, rounded, for the level so far below the top.
size_t KllLevelCapacity(uint64_t k, size_t depth) {
  if (depth > 30) return kKllLeastWidth;
  uint64_t divisor = 1;
  for (size_t i = 0; i < depth; ++i) divisor *= 3;
  return std::max<size_t>(kKllLeastWidth, ((2 * k << depth) / divisor + 1) / 2);
}

// The format places the levels at the end of an array of this size.
size_t KllCapacity(uint64_t k, size_t levels) {
  size_t total = k;
  for (size_t depth = 1; depth < levels; ++depth) total += KllLevelCapacity(k, depth);
  return total;
}

KllHeader ReadKllHeader(SketchReader& in) {
  const auto header = in.Fixed<KllHeader>();
  const bool is_short = (header.flags & (kKllEmptyFlag | kKllSingleFlag)) != 0;
  in.Expect(header.version == 1 || header.version == 2, "it is not in the compact form");
  in.Expect(header.preamble_ints == (is_short ? 2 : 5), "its preamble has a wrong length");
  in.Expect(header.k >= Kll::kSizes.least && header.least_width == kKllLeastWidth,
            "its k or m is out of range");
  return header;
}

// Leaves `in` at the values: none, a single one, or the two extremes and then the levels.
KllHeader SkipToKllValues(SketchReader& in) {
  const KllHeader header = ReadKllHeader(in);
  if ((header.flags & (kKllEmptyFlag | kKllSingleFlag)) == 0) {
    in.Array<uint32_t>(in.Fixed<KllShape>().levels);
  }
  return header;
}

// Read as a double, a positive long below 2^52 is subnormal, and a negative one above -2^52 is NaN.
bool LookLikeLongs(double least, double greatest) {
  const auto is_tiny = [](double x) { return x >= 0 && x < std::numeric_limits<double>::min(); };
  return std::isnan(least) || std::isnan(greatest) ||
         (is_tiny(least) && is_tiny(greatest) && greatest > 0);
}

// The same sketch with each value, of type T, as a double.
template <typename T>
std::string WithKllValuesAsDoubles(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kKll);
  SkipToKllValues(in);
  ByteWriter out;
  out.Raw(stored.substr(0, stored.size() - in.rest().size()));
  while (!in.rest().empty()) out.Fixed(static_cast<double>(in.Fixed<T>()));
  return std::move(out.bytes());
}

}  // namespace

KllItems KllItemsNamed(std::string_view name) {
  if (SameName(name, "doubles")) return KllItems::kDoubles;
  if (SameName(name, "floats")) return KllItems::kFloats;
  if (SameName(name, "longs")) return KllItems::kLongs;
  if (SameName(name, "ints")) return KllItems::kInts;
  Fail(ErrorCode::kInvalid, "a KLL sketch holds 'doubles', 'floats', 'longs' or 'ints', not ",
       Quoted(name));
}

void Kll::CheckHoldsDoubles(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kKll);
  if (SkipToKllValues(in).surely_doubles != 0) return;
  const StoredArray<double> values(in.rest());
  if (values.size() == 0 || in.rest().size() % sizeof(double) != 0) return;
  in.Expect(!LookLikeLongs(values[0], values[values.size() > 1 ? 1 : 0]),
            "it seems to hold integers; say what it holds, as in kll_import(sketch, 'longs')");
}

Kll Kll::Read(std::string_view stored) {
  CheckHoldsDoubles(stored);
  return Import(stored, KllItems::kDoubles);
}

Kll Kll::Import(std::string_view stored, KllItems items) {
  SketchReader in(stored, SketchFamily::kKll);
  Kll sketch(ReadKllHeader(in).k);
  switch (items) {
    case KllItems::kDoubles:
      sketch.Merge(stored);
      break;
    case KllItems::kFloats:
      sketch.Merge(WithKllValuesAsDoubles<float>(stored));
      break;
    case KllItems::kLongs:
      sketch.Merge(WithKllValuesAsDoubles<int64_t>(stored));
      break;
    case KllItems::kInts:
      sketch.Merge(WithKllValuesAsDoubles<int32_t>(stored));
      break;
  }
  return sketch;
}

void Kll::Merge(std::string_view stored) {
  constexpr const char* kWrongSize =
      "its size is wrong; it may be cut short, or hold another type, which kll_import(sketch, "
      "'floats') or 'ints' reads";
  SketchReader in(stored, SketchFamily::kKll);
  const KllHeader header = ReadKllHeader(in);
  if ((header.flags & kKllEmptyFlag) != 0) return in.ExpectEnd();
  if ((header.flags & kKllSingleFlag) != 0) {
    in.Expect(in.rest().size() == sizeof(double), kWrongSize);
    const auto value = in.Fixed<double>();
    in.Expect(value == value, "it holds NaN");
    in.Expect(count_ < kKllMostValues, "it counts too many values");
    k_ = std::min(k_, header.k);
    return Add(value);
  }

  const auto shape = in.Fixed<KllShape>();
  in.Expect(shape.levels >= 1 && shape.levels <= kKllMostLevels, "its levels are out of range");
  in.Expect(shape.least_k >= kSizes.least && shape.least_k <= header.k, "its k is out of range");
  in.Expect(shape.count <= kKllMostValues && count_ + shape.count <= kKllMostValues,
            "it counts too many values");
  const auto starts = in.Array<uint32_t>(shape.levels);
  const size_t capacity = KllCapacity(header.k, shape.levels);
  in.Expect(starts[0] < capacity && in.rest().size() == (2 + capacity - starts[0]) * sizeof(double),
            kWrongSize);
  const auto least = in.Fixed<double>();
  const auto greatest = in.Fixed<double>();

  uint64_t uncounted = shape.count;
  Level ordered;
  for (size_t h = 0; h < shape.levels; ++h) {
    const size_t end = h + 1 < shape.levels ? starts[h + 1] : capacity;
    in.Expect(starts[h] <= end && end - starts[h] <= uncounted >> h, "its levels do not add up");
    const auto values = in.Array<double>(end - starts[h]);
    uncounted -= values.size() << h;
    Level& into = h == 0 ? bottom_ : ordered;
    const size_t before = into.size();
    into.resize(before + values.size());
    double floor = least;
    for (size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      in.Expect(value >= floor && value <= greatest, "its values are out of order");
      into[before + i] = value;
      if (h > 0) floor = value;
    }
    if (!ordered.empty()) Place(h, ordered);
    ordered.clear();
  }
  in.Expect(uncounted == 0, "its levels do not add up");

  k_ = std::min(k_, uint16_t{shape.least_k});
  count_ += shape.count;
  least_ = std::min(least_, least);
  greatest_ = std::max(greatest_, greatest);
  if (shape.levels > 1 || bottom_.size() >= Width()) CompactFullLevels();
}

void Kll::Write(ByteWriter& out) const {
  if (count_ <= k_ && Levels() == 1) return WriteFitted(out);
  Kll fitted = *this;
  fitted.FitFormat();
  fitted.WriteFitted(out);
}

void Kll::FitFormat() {
  PlacePicks();
  for (size_t h = 0; h < run_level_; ++h) {
    if ((TakenInRun() >> h & 1) != 0) Place(h, {&picked_, 1});
  }
  while (true) {
    size_t held = 0;
    for (size_t h = 0; h < Levels(); ++h) held += level(h).size();
    if (held <= KllCapacity(k_, Levels())) return;
    size_t h = 0;
    while (level(h).size() <= KllLevelCapacity(k_, Levels() - 1 - h)) ++h;
    Compact(h);
  }
}

void Kll::WriteFitted(ByteWriter& out) const {
  const uint8_t flags = count_ == 0 ? kKllEmptyFlag : count_ == 1 ? kKllSingleFlag : 0;
  out.Fixed(KllHeader{.preamble_ints = static_cast<uint8_t>(count_ > 1 ? 5 : 2),
                      .version = static_cast<uint8_t>(count_ == 1 ? 2 : 1),
                      .family = SketchFamily::kKll,
                      .flags = flags,
                      .k = k_,
                      .least_width = kKllLeastWidth,
                      .surely_doubles = LookLikeLongs(least_, greatest_)});
  if (count_ == 1) out.Fixed(least_);
  if (count_ <= 1) return;

  out.Fixed(KllShape{.count = count_, .least_k = k_, .levels = static_cast<uint8_t>(Levels())});
  size_t start = KllCapacity(k_, Levels());
  for (size_t h = 0; h < Levels(); ++h) start -= level(h).size();
  for (size_t h = 0; h < Levels(); start += level(h++).size()) {
    out.Fixed(static_cast<uint32_t>(start));
  }
  out.Fixed(std::array{least_, greatest_});
  for (size_t h = 0; h < Levels(); ++h) WriteArray(level(h).data(), level(h).size(), out);
}

}  // namespace quern::internal
