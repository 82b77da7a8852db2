#include "sketch/frequent.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace quern::internal {
namespace {

constexpr uint8_t kFrequentVersion = 1;
// Writers disagree on which of two bits means empty, so both are set, and either is believed.
constexpr uint8_t kFrequentEmptyFlags = 5;
// Low enough that adding a count and the error bound cannot overflow.
constexpr int64_t kFrequentMostTotal = int64_t{1} << 61;

struct FrequentHeader {
  uint8_t preamble_words;
  uint8_t version;
  SketchFamily family;
  uint8_t lg_size;
  uint8_t lg_table;
  uint8_t flags;
  uint16_t unused;
};

// What follows the header unless the sketch is empty. Then come the counts, and then the items.
struct FrequentSummary {
  uint32_t items;
  uint32_t unused;
  int64_t total;
  int64_t cut;
};

FrequentHeader ReadFrequentHeader(SketchReader& in) {
  const auto header = in.Fixed<FrequentHeader>();
  in.Expect(header.version == kFrequentVersion, "its version is unknown");
  in.Expect((header.preamble_words & 63) == ((header.flags & kFrequentEmptyFlags) != 0 ? 1 : 4),
            "its preamble has a wrong length");
  in.Expect(header.lg_size >= Frequent::kSizes.least && header.lg_size <= Frequent::kSizes.most,
            "its size is out of range");
  return header;
}

// The format does not say what its items are. Eight bytes each are 64-bit integers, unless they
// also read as strings, each after its length, that do not end in NUL.
bool HoldsIntegers(std::string_view items, size_t count) {
  if (items.size() != count * sizeof(int64_t)) return false;
  for (size_t i = 0; i < count; ++i) {
    if (items.size() < sizeof(uint32_t)) return true;
    const size_t end = sizeof(uint32_t) + LoadUnaligned<uint32_t>(items.data());
    if (end > items.size() || (end > sizeof(uint32_t) && items[end - 1] == '\0')) return true;
    items.remove_prefix(end);
  }
  return !items.empty();
}

}  // namespace

Frequent Frequent::Read(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kFrequent);
  Frequent sketch(ReadFrequentHeader(in).lg_size);
  sketch.Merge(stored);
  return sketch;
}

size_t Frequent::SlotFor(std::string_view item, uint64_t hash) const {
  const size_t mask = slots_.size() - 1;
  size_t slot = (hash >> 32) & mask;
  for (; slots_[slot] != 0; slot = (slot + 1) & mask) {
    const Counter& counter = counters_[slots_[slot] - 1];
    if (counter.hash == hash && TextOf(counter) == item) break;
  }
  return slot;
}

void Frequent::Index(size_t slots) {
  slots_.assign(slots, 0);
  for (uint32_t i = 0; i < counters_.size(); ++i) {
    slots_[SlotFor(TextOf(counters_[i]), counters_[i].hash)] = i + 1;
  }
}

void Frequent::AddToTotal(int64_t times) {
  if (times > kFrequentMostTotal - total_) {
    Fail(ErrorCode::kData, "overflow: a frequent-items sketch counts at most 2^61 values");
  }
  total_ += times;
}

void Frequent::Add(std::string_view item, int64_t times) {
  AddToTotal(times);
  Credit(item, times);
}

void Frequent::Credit(std::string_view item, int64_t times) {
  if (4 * counters_.size() >= slots_.size()) Index(std::max<size_t>(8, 2 * slots_.size()));
  const uint64_t hash = HashBytes(item);
  size_t slot = SlotFor(item, hash);
  if (slots_[slot] != 0) {
    counters_[slots_[slot] - 1].count += times;
    return;
  }
  if (counters_.size() >= CapacityAt(lg_size_)) {
    CutByMedian();
    slot = SlotFor(item, hash);
  }
  text_ += item;
  counters_.push_back({hash, times, text_.size() - item.size(), item.size()});
  slots_[slot] = static_cast<uint32_t>(counters_.size());
}

void Frequent::CutByMedian() {
  std::vector<int64_t> counts(counters_.size());
  for (size_t i = 0; i < counts.size(); ++i) counts[i] = counters_[i].count;
  const auto middle = counts.begin() + std::ssize(counts) / 2;
  std::nth_element(counts.begin(), middle, counts.end());
  const int64_t median = *middle;
  cut_ += median;

  std::erase_if(counters_, [median](const Counter& counter) { return counter.count <= median; });
  size_t end = 0;
  for (Counter& counter : counters_) {
    std::memmove(text_.data() + end, text_.data() + counter.start, counter.size);
    counter.start = end;
    counter.count -= median;
    end += counter.size;
  }
  text_.resize(end);
  Index(slots_.size());
}

void Frequent::Merge(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kFrequent);
  const FrequentHeader header = ReadFrequentHeader(in);
  if ((header.flags & kFrequentEmptyFlags) == 0) lg_size_ = std::min(lg_size_, header.lg_size);
  while (counters_.size() > CapacityAt(lg_size_)) CutByMedian();
  MergeKeepingSize(stored);
}

void Frequent::MergeKeepingSize(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kFrequent);
  const FrequentHeader header = ReadFrequentHeader(in);
  if ((header.flags & kFrequentEmptyFlags) != 0) return in.ExpectEnd();
  const auto summary = in.Fixed<FrequentSummary>();
  in.Expect(summary.cut >= 0 && summary.total >= summary.cut, "its counts do not add up");
  const auto counts = in.Array<int64_t>(summary.items);
  const bool integers = HoldsIntegers(in.rest(), summary.items);

  AddToTotal(summary.total);
  cut_ += summary.cut;
  int64_t uncounted = summary.total - summary.cut;
  for (size_t i = 0; i < counts.size(); ++i) {
    in.Expect(counts[i] > 0 && counts[i] <= uncounted, "its counts do not add up");
    uncounted -= counts[i];
    integers ? Credit(Concat(in.Fixed<int64_t>()), counts[i])
             : Credit(in.Raw(in.Fixed<uint32_t>()), counts[i]);
  }
  in.ExpectEnd();
}

void Frequent::Write(ByteWriter& out) const {
  uint8_t lg_table = kSizes.least;
  while (CapacityAt(lg_table) < counters_.size()) ++lg_table;
  out.Fixed(FrequentHeader{.preamble_words = static_cast<uint8_t>(empty() ? 1 : 4),
                           .version = kFrequentVersion,
                           .family = SketchFamily::kFrequent,
                           .lg_size = lg_size_,
                           .lg_table = lg_table,
                           .flags = empty() ? kFrequentEmptyFlags : uint8_t{0}});
  if (empty()) return;
  const std::vector<Item> items = Top(counters_.size());
  out.Fixed(
      FrequentSummary{.items = static_cast<uint32_t>(items.size()), .total = total_, .cut = cut_});
  for (const Item& item : items) out.Fixed(item.count - cut_);
  for (const Item& item : items) {
    out.Fixed(static_cast<uint32_t>(item.text.size()));
    out.Raw(item.text);
  }
}

int64_t Frequent::Count(std::string_view item) const {
  const uint32_t found = slots_.empty() ? 0 : slots_[SlotFor(item, HashBytes(item))];
  return found == 0 ? 0 : counters_[found - 1].count + cut_;
}

std::vector<Frequent::Item> Frequent::Top(size_t limit) const {
  std::vector<Item> items;
  items.reserve(counters_.size());
  for (const Counter& counter : counters_) items.push_back({TextOf(counter), counter.count + cut_});
  std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
    return a.count != b.count ? a.count > b.count : a.text < b.text;
  });
  items.resize(std::min(limit, items.size()));
  return items;
}

}  // namespace quern::internal
