#include "segment/string_interner.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/hash.h"

namespace quern::internal {

inline StringInterner::Summary StringInterner::Summarize(std::string_view text) {
  const char* p = text.data();
  const size_t size = text.size();
  Words words;
  if (size >= 8) {
    words.head = LoadUnaligned<uint64_t>(p);
    words.tail = LoadUnaligned<uint64_t>(p + size - 8);
  } else if (size >= 4) {
    words.head = LoadUnaligned<uint32_t>(p);
    words.tail = LoadUnaligned<uint32_t>(p + size - 4);
  } else if (size > 0) {
    words.head = LoadUnaligned<uint8_t>(p) << 8 | LoadUnaligned<uint8_t>(p + size / 2);
    words.tail = LoadUnaligned<uint8_t>(p + size - 1);
  }
  if (size > 16) words.middle = LoadUnaligned<uint64_t>(p + 8);
  const uint64_t ends = std::rotl(words.head * 0xa0761d6478bd642f, 29) + words.tail + size;
  const uint64_t hash =
      size > kMostHeld ? HashBytes(text) : HashWord(ends + words.middle * 0xe7037ed1a0b428db);
  return {words,
          static_cast<uint32_t>(hash >> 24 << kSizeBits | std::min<size_t>(size, kMostHeld + 1))};
}

inline uint32_t StringInterner::Find(const Summary& summary, std::string_view text) {
  size_t at = HomeOf(summary.mark);
  for (; slots_[at].id != kEmpty; at = (at + 1) & (slots_.size() - 1)) {
    const auto [mark, id] = slots_[at];
    if (mark != summary.mark) continue;
    const Words& known = words_[id];
    const Words& words = summary.words;
    const bool alike = ((known.head ^ words.head) | (known.middle ^ words.middle) |
                        (known.tail ^ words.tail)) == 0;
    if (alike && (text.size() <= kMostHeld || strings_[id] == text)) return id;
  }
  return Add(at, summary, text);
}

uint32_t StringInterner::Add(size_t slot, const Summary& summary, std::string_view text) {
  const auto id = static_cast<uint32_t>(strings_.size());
  words_.push_back(summary.words);
  strings_.push_back(arena_.Copy(text));
  slots_[slot] = {summary.mark, id};
  // A small table is kept sparse, since a second probe is a mispredicted branch.
  if (strings_.size() * (slots_.size() < 32768 ? 8 : 2) >= slots_.size()) Grow();
  return id;
}

void StringInterner::Intern(const std::string_view* strings, size_t count, uint32_t* ids) {
  if (slots_.empty()) Grow();
  // In passes, so that slots and words are on their way by the time that they are needed.
  constexpr size_t kStride = 64;
  constexpr size_t kCachedStrings = 1024;
  std::array<Summary, kStride> summaries;
  for (size_t first = 0; first < count; first += kStride) {
    const size_t now = std::min(kStride, count - first);
    for (size_t i = 0; i < now; ++i) {
      summaries[i] = Summarize(strings[first + i]);
      __builtin_prefetch(&slots_[HomeOf(summaries[i].mark)]);
    }
    for (size_t i = 0; i < now && words_.size() > kCachedStrings; ++i) {
      __builtin_prefetch(
          &words_[std::min<size_t>(slots_[HomeOf(summaries[i].mark)].id, words_.size() - 1)]);
    }
    for (size_t i = 0; i < now; ++i) ids[first + i] = Find(summaries[i], strings[first + i]);
  }
}

void StringInterner::Grow() {
  const std::vector<Slot> old =
      std::exchange(slots_, std::vector<Slot>(std::max<size_t>(64, 2 * slots_.size())));
  for (const Slot slot : old) {
    if (slot.id == kEmpty) continue;
    size_t at = HomeOf(slot.mark);
    while (slots_[at].id != kEmpty) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

size_t StringInterner::Bytes() const {
  return slots_.size() * sizeof(Slot) + words_.capacity() * sizeof(Words) +
         strings_.capacity() * sizeof(decltype(strings_)::value_type) + arena_.bytes();
}

}  // namespace quern::internal
