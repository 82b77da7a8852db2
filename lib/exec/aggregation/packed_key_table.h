// Numbers the distinct rows of integer columns that fit one word, in the order that they are first
// seen.
#pragma once

#include "exec/aggregation/key_packing.h"

namespace quern::internal {

// A slot holds a row's keys beside its number, so a lookup reads one cache line and compares once.
class PackedKeyTable {
 public:
  // As KeyTable::Find. Returns false, having added nothing, if the keys do not suit it.
  bool Find(std::span<const Vector> keys, uint32_t* ids);

  size_t size() const { return known_.size(); }
  // Only if it has some.
  std::vector<Vector> Keys(size_t first, size_t count) const;
  size_t Bytes() const { return (known_.capacity() + slots_.size()) * sizeof(uint64_t); }

 private:
  static constexpr int kIdBits = 64 - KeyPacking::kBits;
  static constexpr uint64_t kEmpty = ~uint64_t{0};

  bool Repack(std::span<const Vector> keys);
  void Reserve(size_t keys);
  void Number(std::span<uint64_t> words, uint32_t* ids);

  std::optional<KeyPacking> packing_;
  size_t credit_ = 0;            // Rows seen, less those that were packed anew.
  std::vector<uint64_t> known_;  // By number.
  std::vector<uint64_t> slots_;
  std::vector<uint64_t> words_;  // Scratch.
};

}  // namespace quern::internal
