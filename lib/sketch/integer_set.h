// An exact set of 64-bit integers, stored in Roaring's portable 64-bit format.
#pragma once

#include <array>
#include <memory>
#include <unordered_map>
#include <vector>

#include "sketch/sketch.h"

namespace quern::internal {

// It has the members of a sketch. CRoaring is not used for it: a rollup makes millions of small
// sets, and bitmap_count reads bytes that a user may have made up.
class IntegerSet {
 public:
  bool AddInPlace(int64_t value) {
    if (blocks_ != nullptr && AddToBlock(value)) return true;
    if (loose_.size() == loose_.capacity()) return false;
    loose_.push_back(value);
    return true;
  }
  void Add(int64_t value) {
    while (!AddInPlace(value)) MakeRoom();
  }
  void Merge(std::string_view stored);
  // Not const: it first puts the set in order.
  void Write(ByteWriter& out);

  // These take stored sets.
  static int64_t CountStored(std::string_view stored);
  static IntegerSet Union(std::string_view a, std::string_view b);
  static IntegerSet Intersection(std::string_view a, std::string_view b);
  static IntegerSet Difference(std::string_view a, std::string_view b);

  bool empty() const { return loose_.empty() && blocks_ == nullptr; }
  size_t Bytes() const {
    return loose_.capacity() * sizeof(uint64_t) +
           (blocks_ == nullptr ? 0 : blocks_->size() * sizeof(Block));
  }

 private:
  // A bit for each of the values that share their high 48 bits.
  using Block = std::array<uint64_t, 1024>;
  struct Container;

  // The values of `a` that are in `b` or, if not `in_b`, those that are not.
  static IntegerSet Select(std::string_view a, std::string_view b, bool in_b);
  bool AddToBlock(uint64_t value);
  Block& BlockFor(uint64_t key);
  void MakeRoom();
  // Sorts the loose values (those in no bitmap block), drops repeats, and moves dense ranges of
  // them into blocks.
  void Settle();
  std::vector<Container> Containers() const;

  std::vector<uint64_t> loose_;
  size_t settled_ = 0;  // How many of the loose values, from the first, are sorted.
  std::unique_ptr<std::unordered_map<uint64_t, Block>> blocks_;
};

// A stored IntegerSet, read where it lies.
class StoredIntegerSet {
 public:
  explicit StoredIntegerSet(std::string_view stored);

  bool Contains(int64_t value) const;
  std::vector<int64_t> SortedValues() const;

 private:
  friend class IntegerSet;

  // The values that share their high 48 bits.
  struct Container {
    // Word `w` of the bits of a container that is not listed.
    uint64_t Word(size_t w) const { return StoredArray<uint64_t>(bytes)[w]; }
    bool Contains(uint16_t low) const;

    uint64_t key = 0;
    bool is_listed = true;  // Its bytes are the values' low 16 bits, in order, and not a bit each.
    std::string_view bytes;
  };

  // An empty container if there is none.
  Container Find(uint64_t key) const;

  std::vector<Container> containers_;
};

}  // namespace quern::internal
