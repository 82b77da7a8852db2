// Counts how often each integer key occurs.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <limits>
#include <vector>

namespace quern::internal {

struct KeyCount {
  int64_t key;
  uint64_t count;
};
using SortedKeyCounts = absl::InlinedVector<KeyCount, 16>;

// The range in which the first keys lie densest is a plain array, the window. All other keys go to
// a hash table. A key is at least 2^32 away from both limits of int64_t.
class KeyCounts {
 public:
  explicit KeyCounts(const SortedKeyCounts& first);

  // Returns false and does nothing if the hash table would have to grow.
  [[gnu::always_inline]] bool AddInPlace(int64_t key, uint64_t count) {
    const uint64_t offset = static_cast<uint64_t>(key) - static_cast<uint64_t>(window_start_);
    if (offset < window_.size()) {
      window_[offset] += count;
      return true;
    }
    KeyCount& slot = slots_[SlotFor(key)];
    if (slot.key != key) [[unlikely]] {
      if (2 * hashed_ >= slots_.size()) return false;
      slot.key = key;
      ++hashed_;
    }
    slot.count += count;
    return true;
  }
  [[gnu::always_inline]] void Add(int64_t key, uint64_t count) {
    while (!AddInPlace(key, count)) Rehash(2 * slots_.size());
  }

  SortedKeyCounts Sorted() const;
  // Whether so many keys have fallen outside the window that it pays to build the table anew.
  bool outgrown() const { return hashed_ >= most_hashed_; }
  size_t Bytes() const {
    return window_.size() * sizeof(uint64_t) + slots_.size() * sizeof(KeyCount);
  }

 private:
  static constexpr int64_t kNoKey = std::numeric_limits<int64_t>::min();

  size_t SlotFor(int64_t key) const {
    size_t slot = static_cast<uint64_t>(key) * 0x9E3779B97F4A7C15 >> shift_;
    while (slots_[slot].key != key && slots_[slot].key != kNoKey) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }
  // Returns how many of `keys` the window takes.
  size_t PlaceWindow(const SortedKeyCounts& keys);
  void Rehash(size_t slots);

  int64_t window_start_ = 0;
  std::vector<uint64_t> window_;
  std::vector<KeyCount> slots_;
  int shift_ = 0;
  size_t hashed_ = 0;
  size_t most_hashed_;
};

}  // namespace quern::internal
