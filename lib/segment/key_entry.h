// Entries of a key index, in memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/bytes.h"

namespace quern::internal {

// Stored entries are in the order of this hash, so it never changes. A hash may rule a key out, but
// only the key's bytes rule it in.
inline uint64_t HashOfKey(std::string_view key) { return Checksum(key); }

// It has no constructor, so that large arrays are not filled twice.
struct KeyEntry {
  std::string_view key() const { return {bytes, size}; }
  bool HasKeyOf(const KeyEntry& other) const { return hash == other.hash && key() == other.key(); }

  uint64_t hash;
  int64_t time;       // Of its event; 0 in a table without time.
  int64_t version;    // 0 in a table without versions.
  const char* bytes;  // Of the key. They belong to whoever gave the entry.
  uint32_t size;
  uint32_t row;  // In the input or the segment that it came from.
};

// Fills `out`, which does not overlap `entries`, in the order of hash, key and row.
void SortByHash(std::span<const KeyEntry> entries, KeyEntry* out);

// Spreads the hashes from `low` to `high` evenly, and in order, over fewer than 2^24 slots.
class HashSlots {
 public:
  HashSlots(uint64_t low, uint64_t high, size_t slots)
      : low_(low),
        shift_(std::max(0, static_cast<int>(std::bit_width(high - low)) - 32)),
        scale_((uint64_t{slots} << 40) / (((high - low) >> shift_) + 1)) {}

  size_t operator()(uint64_t hash) const { return ((hash - low_) >> shift_) * scale_ >> 40; }

 private:
  uint64_t low_;
  int shift_;
  uint64_t scale_;
};

}  // namespace quern::internal
