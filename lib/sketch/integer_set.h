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

  static int64_t CountStored(std::string_view stored);

  bool empty() const { return loose_.empty() && blocks_ == nullptr; }
  size_t Bytes() const {
    return loose_.capacity() * sizeof(uint64_t) +
           (blocks_ == nullptr ? 0 : blocks_->size() * sizeof(Block));
  }

 private:
  // A bit for each of the values that share their high 48 bits.
  using Block = std::array<uint64_t, 1024>;
  struct Container;

  bool AddToBlock(uint64_t value);
  Block& BlockFor(uint64_t key);
  void MakeRoom();
  // Sorts the loose values, drops repeats, and moves crowds of them to blocks.
  void Settle();
  std::vector<Container> Containers() const;

  std::vector<uint64_t> loose_;
  size_t settled_ = 0;  // So many of them are in order.
  std::unique_ptr<std::unordered_map<uint64_t, Block>> blocks_;
};

}  // namespace quern::internal
