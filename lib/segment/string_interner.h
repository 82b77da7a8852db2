// Numbers distinct strings.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/arena.h"

namespace quern::internal {

// KeyTable does this for any key. A load does it for every string of every event, so here a short
// one is recognized from three words, without following a pointer or calling memcmp.
class StringInterner {
 public:
  void Intern(const std::string_view* strings, size_t count, uint32_t* ids);

  size_t size() const { return size_; }
  // By number. Valid for as long as the interner.
  std::vector<std::string_view> Strings() const;
  size_t Bytes() const;

 private:
  static constexpr uint32_t kEmpty = 0xFFFF'FFFF;
  static constexpr size_t kMostHeld = 24;
  static constexpr size_t kPageEntries = 128;

  struct alignas(32) Entry {
    std::string_view text() const;

    std::array<char, kMostHeld> bytes;  // Padded with zeros. Of a longer string, a view.
    uint32_t size;                      // Or kMostHeld + 1 for any greater.
    uint32_t hash;
  };
  // A string that is looked for. The words, which may overlap, cover one that an entry can hold.
  struct Probe {
    void Set(std::string_view to);

    std::string_view text;
    uint64_t head, middle, tail;
    uint8_t middle_at, tail_at;
    uint32_t hash;
  };
  struct Slot {
    uint32_t hash = 0;
    uint32_t id = kEmpty;
  };

  static bool Matches(const Probe& probe, const Entry& entry);
  Entry& At(size_t id) const { return pages_[id / kPageEntries][id % kPageEntries]; }
  void FindAmongMany(std::span<const std::string_view> strings, uint32_t* ids);
  uint32_t Find(const Probe& probe);
  void Add(const Probe& probe);
  void Reserve(size_t strings);

  std::vector<Slot> slots_;
  std::vector<std::unique_ptr<Entry[]>> pages_;
  size_t size_ = 0;
  Arena long_strings_;
};

}  // namespace quern::internal
