// Numbers distinct strings in the order that they are first seen.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/arena.h"

namespace quern::internal {

// KeyTable does this for any key. A load does it for every string of every event, so here a short
// one is recognized from its ends and length, without following a pointer or calling memcmp.
class StringInterner {
 public:
  void Intern(const std::string_view* strings, size_t count, uint32_t* ids);

  const std::vector<std::string_view>& strings() const { return strings_; }
  size_t Bytes() const;

 private:
  static constexpr uint32_t kEmpty = 0xFFFF'FFFF;

  static constexpr size_t kMostHeld = 24;
  static constexpr int kSizeBits = 5;

  // All of a string of up to kMostHeld bytes.
  struct Words {
    uint64_t head = 0;
    uint64_t middle = 0;
    uint64_t tail = 0;
  };
  struct Summary {
    Words words;
    uint32_t mark = 0;  // The hash, then the size, or kMostHeld + 1 for any greater.
  };
  struct Slot {
    uint32_t mark = 0;
    uint32_t id = kEmpty;
  };

  static Summary Summarize(std::string_view text);
  size_t HomeOf(uint32_t mark) const { return (mark >> kSizeBits) & (slots_.size() - 1); }
  uint32_t Find(const Summary& summary, std::string_view text);
  uint32_t Add(size_t slot, const Summary& summary, std::string_view text);
  void Grow();

  std::vector<Slot> slots_;
  std::vector<Words> words_;
  std::vector<std::string_view> strings_;
  Arena arena_;
};

}  // namespace quern::internal
