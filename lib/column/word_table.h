// The hash table behind grouping, DISTINCT and joins. It numbers distinct 64-bit words, which are
// either whole keys, packed, or the hashes of keys.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/huge_pages.h"

namespace quern::internal {

// Linear probing, a batch at a time and without branches. A first pass finds the words that are in
// their home slots. The other rows take their slot if it is empty, and else go on to the next.
class WordTable {
 public:
  static constexpr uint32_t kAbsent = 0xFFFF'FFFF;

  // Sets ids[r] to the number of words[r], adding the words that are new. A small table numbers
  // them in the order of their rows, and a large one nearly so. Returns the first row of each new
  // word, valid until the next call.
  std::span<const uint32_t> Insert(std::span<const uint64_t> words, uint32_t* ids);

  // Sets ids[r] to the number of words[r], or to kAbsent. Several threads may call it at once.
  void Find(std::span<const uint64_t> words, uint32_t* ids) const;

  // Replaces the content with these distinct words, numbered as they stand.
  void Assign(std::span<const uint64_t> words);

  size_t size() const { return words_.size(); }
  std::span<const uint64_t> words() const { return words_; }  // By number.

  void Reserve(size_t words);
  size_t Bytes() const {
    return words_.capacity() * sizeof(uint64_t) + slots_.size() * sizeof(uint32_t);
  }

 private:
  static uint32_t HomeOf(uint64_t word, int shift) {
    return (word ^ word >> 31) * 0x9e3779b97f4a7c15 >> shift;
  }
  uint32_t HomeOf(uint64_t word) const { return HomeOf(word, shift_); }

  std::span<const uint32_t> InsertInOrder(std::span<const uint64_t> words, uint32_t* ids);

  // Each of these returns how many rows are left, which it lists in `open_rows_`, with the slot to
  // try next in `places_`.
  size_t FindAtHome(std::span<const uint64_t> words, uint32_t* ids);
  size_t Probe(const uint64_t* words, size_t count, uint32_t* ids);

  HugeVector<uint32_t> slots_;
  HugeVector<uint64_t> words_;
  int shift_ = 63;

  // Members, so that their capacity is reused between batches.
  std::vector<uint32_t> places_;
  std::vector<uint32_t> open_rows_;
  std::vector<uint32_t> new_rows_;
  size_t new_count_ = 0;
};

}  // namespace quern::internal
