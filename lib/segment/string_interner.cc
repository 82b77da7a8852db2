#include "segment/string_interner.h"

#include <algorithm>
#include <array>

#include "base/hash.h"

namespace quern::internal {

inline StringInterner::Slot StringInterner::Summarize(std::string_view text) {
  const char* p = text.data();
  const size_t size = text.size();
  Slot slot;
  if (size >= 8) {
    slot.head = LoadUnaligned<uint64_t>(p);
    slot.tail = LoadUnaligned<uint64_t>(p + size - 8);
  } else if (size >= 4) {
    slot.head = LoadUnaligned<uint32_t>(p);
    slot.tail = LoadUnaligned<uint32_t>(p + size - 4);
  } else if (size > 0) {
    slot.head = LoadUnaligned<uint8_t>(p) << 8 | LoadUnaligned<uint8_t>(p + size / 2);
    slot.tail = LoadUnaligned<uint8_t>(p + size - 1);
  }
  if (size > 16) slot.middle = LoadUnaligned<uint64_t>(p + 8);
  const uint64_t ends = std::rotl(slot.head * 0xa0761d6478bd642f, 29) + slot.tail + size;
  const uint64_t hash =
      size > kMostHeld ? HashBytes(text) : HashWord(ends + slot.middle * 0xe7037ed1a0b428db);
  slot.mark =
      static_cast<uint32_t>(hash >> 24 << kSizeBits | std::min<size_t>(size, kMostHeld + 1));
  return slot;
}

inline uint32_t StringInterner::Find(const Slot& summary, std::string_view text) {
  const size_t last = slots_.size() - 1;
  size_t at = summary.hash() & last;
  for (; slots_[at].id != kEmpty; at = (at + 1) & last) {
    const Slot& slot = slots_[at];
    const bool alike = ((slot.head ^ summary.head) | (slot.middle ^ summary.middle) |
                        (slot.tail ^ summary.tail) | (slot.mark ^ summary.mark)) == 0;
    if (alike && (text.size() <= kMostHeld || strings_[slot.id] == text)) return slot.id;
  }
  const auto id = static_cast<uint32_t>(strings_.size());
  slots_[at] = {summary.head, summary.middle, summary.tail, summary.mark, id};
  strings_.push_back(arena_.Copy(text));
  // A small table is kept sparse, since a second probe is a mispredicted branch.
  if (strings_.size() * (last < 8192 ? 8 : 2) > last) Grow();
  return id;
}

void StringInterner::Intern(const std::string_view* strings, size_t count, uint32_t* ids) {
  // In two passes, so that the slots are on their way by the time that they are needed.
  constexpr size_t kStride = 64;
  std::array<Slot, kStride> summaries;
  for (size_t first = 0; first < count; first += kStride) {
    const size_t now = std::min(kStride, count - first);
    for (size_t i = 0; i < now; ++i) {
      summaries[i] = Summarize(strings[first + i]);
      __builtin_prefetch(&slots_[summaries[i].hash() & (slots_.size() - 1)]);
    }
    for (size_t i = 0; i < now; ++i) ids[first + i] = Find(summaries[i], strings[first + i]);
  }
}

void StringInterner::Grow() {
  std::vector<Slot> larger(2 * slots_.size());
  const size_t last = larger.size() - 1;
  for (const Slot& slot : slots_) {
    if (slot.id == kEmpty) continue;
    size_t at = slot.hash() & last;
    while (larger[at].id != kEmpty) at = (at + 1) & last;
    larger[at] = slot;
  }
  slots_ = std::move(larger);
}

size_t StringInterner::Bytes() const {
  return slots_.size() * sizeof(Slot) +
         strings_.capacity() * sizeof(decltype(strings_)::value_type) + arena_.bytes();
}

}  // namespace quern::internal
