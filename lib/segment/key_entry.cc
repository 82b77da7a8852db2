#include "segment/key_entry.h"

#include <vector>

namespace quern::internal {
namespace {

bool EntryPrecedes(const KeyEntry& a, const KeyEntry& b) {
  if (a.hash != b.hash) return a.hash < b.hash;
  const int order = a.key().compare(b.key());
  return order != 0 ? order < 0 : a.row < b.row;
}

}  // namespace

// Hashes are spread evenly, so a counting sort leaves little for an insertion sort to do.
void SortByHash(std::span<const KeyEntry> entries, KeyEntry* out) {
  constexpr size_t kMostSlots = size_t{1} << 20;
  constexpr uint32_t kMostInserted = 32;
  uint64_t low = ~uint64_t{0};
  uint64_t high = 0;
  for (const KeyEntry& entry : entries) {
    low = std::min(low, entry.hash);
    high = std::max(high, entry.hash);
  }
  if (entries.empty()) return;
  std::vector<uint32_t> places(std::min(2 * entries.size(), kMostSlots));
  const HashSlots slot_of(low, high, places.size());
  for (const KeyEntry& entry : entries) ++places[slot_of(entry.hash)];
  uint32_t fullest = 0;
  for (uint32_t next = 0; uint32_t & place : places) {
    fullest = std::max(fullest, place);
    next += std::exchange(place, next);
  }
  for (const KeyEntry& entry : entries) out[places[slot_of(entry.hash)]++] = entry;

  if (fullest > kMostInserted) {
    for (uint32_t first = 0; const uint32_t end : places) {
      if (end - first > kMostInserted) std::sort(out + first, out + end, EntryPrecedes);
      first = end;
    }
  }
  for (size_t i = 1; i < entries.size(); ++i) {
    if (out[i].hash > out[i - 1].hash) continue;
    const KeyEntry entry = out[i];
    size_t place = i;
    for (; place > 0 && EntryPrecedes(entry, out[place - 1]); --place) out[place] = out[place - 1];
    out[place] = entry;
  }
}

}  // namespace quern::internal
