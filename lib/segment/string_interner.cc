#include "segment/string_interner.h"

#include <algorithm>
#include <utility>

#include "base/hash.h"

namespace quern::internal {
namespace {

constexpr size_t kStride = 128;
constexpr size_t kFewStrings = 1024;

// Of fewer than eight bytes, padded with zeros.
[[gnu::always_inline]] inline uint64_t ShortWord(std::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](size_t at) {
    return uint64_t{LoadUnaligned<uint8_t>(&text[at])} << 8 * at;
  };
  const std::array<const char*, 2> sources = {"\0\0\0\0\0\0", text.data()};
  const char* const whole = sources[text.size() / 4];
  const size_t last = text.size() % 4;
  return byte(0) | byte(text.size() / 2) | byte(text.size() - 1) | LoadUnaligned<uint32_t>(whole) |
         uint64_t{LoadUnaligned<uint32_t>(whole + last)} << 8 * last;
}

}  // namespace

std::string_view StringInterner::Entry::text() const {
  if (size <= kMostHeld) return {bytes.data(), size};
  return LoadUnaligned<std::string_view>(bytes.data());
}

[[gnu::always_inline]] inline void StringInterner::Probe::Set(std::string_view to) {
  text = to;
  const size_t size = to.size();
  if (size > kMostHeld) {
    hash = HashBytes(to) >> 32;
    return;
  }
  if (size < 8) {
    middle_at = tail_at = 0;
    head = middle = tail = ShortWord(to);
  } else {
    const size_t last = size - 8;
    tail_at = last;
    middle_at = std::min<size_t>(8, last);
    head = LoadUnaligned<uint64_t>(to.data());
    middle = LoadUnaligned<uint64_t>(to.data() + std::min<size_t>(8, last));
    tail = LoadUnaligned<uint64_t>(to.data() + last);
  }
  const uint64_t ends = FoldedProduct(head ^ 0xa0761d6478bd642f, tail ^ 0xe7037ed1a0b428db);
  hash = FoldedProduct((ends + size) ^ middle, 0x9e3779b97f4a7c15) >> 16;
}

[[gnu::always_inline]] inline bool StringInterner::Matches(const Probe& probe, const Entry& entry) {
  if (probe.text.size() > kMostHeld) return probe.text == entry.text();
  const auto word = [&](size_t at) { return LoadUnaligned<uint64_t>(entry.bytes.data() + at); };
  return ((probe.head ^ word(0)) | (probe.middle ^ word(probe.middle_at)) |
          (probe.tail ^ word(probe.tail_at)) | (probe.text.size() ^ entry.size)) == 0;
}

[[gnu::always_inline]] inline void StringInterner::Add(const Probe& probe) {
  if (size_ % kPageEntries == 0) {
    pages_.push_back(std::make_unique_for_overwrite<Entry[]>(kPageEntries));
  }
  Entry& entry = At(size_++);
  entry.bytes = {};
  entry.size = std::min(probe.text.size(), kMostHeld + 1);
  entry.hash = probe.hash;
  const auto put = [&](size_t at, auto value) {
    std::memcpy(&entry.bytes[at], &value, sizeof(value));
  };
  if (entry.size > kMostHeld) return put(0, long_strings_.Copy(probe.text));
  put(0, probe.head);
  put(probe.middle_at, probe.middle);
  put(probe.tail_at, probe.tail);
}

[[gnu::always_inline]] inline uint32_t StringInterner::Find(const Probe& probe) {
  const size_t last_slot = slots_.size() - 1;
  size_t at = probe.hash & last_slot;
  for (; slots_[at].id != kEmpty; at = (at + 1) & last_slot) {
    if (slots_[at].hash == probe.hash && Matches(probe, At(slots_[at].id))) return slots_[at].id;
  }
  Add(probe);
  slots_[at] = {probe.hash, static_cast<uint32_t>(size_ - 1)};
  return slots_[at].id;
}

// In passes, so that cache misses overlap. A slot with the right hash is taken on trust at first.
void StringInterner::FindAmongMany(std::span<const std::string_view> strings, uint32_t* ids) {
  Slot* const slots = slots_.data();
  const size_t last_slot = slots_.size() - 1;
  std::array<Probe, kStride> probes;
  for (size_t row = 0; row < strings.size(); ++row) {
    probes[row].Set(strings[row]);
    __builtin_prefetch(slots + (probes[row].hash & last_slot));
  }
  const auto known = static_cast<uint32_t>(size_);
  std::array<uint32_t, kStride> new_rows;
  std::array<uint32_t, kStride> matched_rows;
  uint32_t added = 0;
  for (uint32_t row = 0; row < strings.size(); ++row) {
    const uint32_t hash = probes[row].hash;
    size_t at = hash & last_slot;
    while (std::min(~slots[at].id, slots[at].hash ^ hash) != 0) at = (at + 1) & last_slot;
    const uint32_t is_new = slots[at].id == kEmpty;
    ids[row] = slots[at].id & ((known + added) | (is_new - 1));
    slots[at] = {hash, ids[row]};
    new_rows[added] = matched_rows[row - added] = row;
    added += is_new;
  }
  const std::span matched = std::span(matched_rows).first(strings.size() - added);
  for (const uint32_t row : matched) __builtin_prefetch(&At(std::min(ids[row], known - 1)));
  for (const uint32_t row : std::span(new_rows).first(added)) Add(probes[row]);
  for (const uint32_t row : matched) {
    if (!Matches(probes[row], At(ids[row]))) ids[row] = Find(probes[row]);
  }
}

void StringInterner::Intern(const std::string_view* strings, size_t count, uint32_t* ids) {
  for (size_t first = 0; first < count; first += kStride) {
    const size_t now = std::min(kStride, count - first);
    Reserve(size_ + now);
    if (size_ > kFewStrings) {
      FindAmongMany({strings + first, now}, ids + first);
    } else {
      Probe probe{};
      for (size_t i = first; i < first + now; ++i) {
        probe.Set(strings[i]);
        ids[i] = Find(probe);
      }
    }
  }
}

void StringInterner::Reserve(size_t strings) {
  // A small table is kept sparse, since a second probe is a mispredicted branch.
  const size_t needed = std::bit_ceil(std::max(2 * strings, std::min<size_t>(8 * strings, 65536)));
  if (needed <= slots_.size()) return;
  slots_.assign(needed, Slot{});
  for (size_t id = 0; id < size_; ++id) {
    __builtin_prefetch(&slots_[At(std::min(id + 16, size_ - 1)).hash & (needed - 1)], 1);
    size_t at = At(id).hash & (needed - 1);
    while (slots_[at].id != kEmpty) at = (at + 1) & (needed - 1);
    slots_[at] = {At(id).hash, static_cast<uint32_t>(id)};
  }
}

std::vector<std::string_view> StringInterner::Strings() const {
  std::vector<std::string_view> strings(size_);
  for (size_t id = 0; id < size_; ++id) strings[id] = At(id).text();
  return strings;
}

size_t StringInterner::Bytes() const {
  return slots_.size() * sizeof(Slot) + pages_.size() * kPageEntries * sizeof(Entry) +
         long_strings_.bytes();
}

}  // namespace quern::internal
