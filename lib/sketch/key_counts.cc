#include "sketch/key_counts.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sketch/sort.h"

namespace quern::internal {

KeyCounts::KeyCounts(const SortedKeyCounts& first) {
  const size_t outside = first.size() - PlaceWindow(first);
  Rehash(std::bit_ceil(std::max<size_t>(8, 2 * outside + 1)));
  most_hashed_ = std::bit_ceil(std::max<size_t>(256, 2 * outside));
  for (const auto [key, count] : first) Add(key, count);
}

size_t KeyCounts::PlaceWindow(const SortedKeyCounts& keys) {
  // The window then takes about as much memory as hashing the keys would.
  const auto most_width = static_cast<int64_t>(4 * keys.size());
  size_t best_start = 0;
  size_t best_size = 0;
  for (size_t start = 0, end = 0; end < keys.size(); ++start) {
    while (end < keys.size() && keys[end].key < keys[start].key + most_width) ++end;
    if (end - start <= best_size) continue;
    best_start = start;
    best_size = end - start;
  }
  // Where most keys are hashed, asking the window first would only be a branch to mispredict.
  if (best_size < 16 || 2 * best_size < keys.size()) return 0;
  const int64_t width = keys[best_start + best_size - 1].key - keys[best_start].key + 1;
  const int64_t margin = width / 8;
  window_start_ = keys[best_start].key - margin;
  window_.resize(width + 2 * margin);
  return best_size;
}

void KeyCounts::Rehash(size_t slots) {
  const std::vector<KeyCount> old =
      std::exchange(slots_, std::vector<KeyCount>(slots, {kNoKey, 0}));
  shift_ = std::countl_zero(slots - 1);
  for (const KeyCount& slot : old) {
    if (slot.key != kNoKey) slots_[SlotFor(slot.key)] = slot;
  }
}

// The loops over slots and over the window write each entry, and keep it only if it is in use. That
// is faster than a branch which cannot be predicted, and needs one spare element.
SortedKeyCounts KeyCounts::Sorted() const {
  std::vector<int64_t> hashed(hashed_ + 1);
  size_t found = 0;
  for (const KeyCount& slot : slots_) {
    hashed[found] = slot.key;
    found += slot.key != kNoKey;
  }
  hashed.pop_back();
  SortNumbers<int64_t>(hashed);

  SortedKeyCounts sorted(hashed_ + window_.size() + 1);
  const auto with_count = [this](int64_t key) { return slots_[SlotFor(key)]; };
  const auto above = std::ranges::lower_bound(hashed, window_start_);
  KeyCount* out = std::transform(hashed.begin(), above, sorted.data(), with_count);
  int64_t key = window_start_;
  for (const uint64_t count : window_) {
    *out = {key++, count};
    out += count != 0;
  }
  sorted.erase(std::transform(above, hashed.end(), out, with_count), sorted.end());
  return sorted;
}

}  // namespace quern::internal
