// Numbers the distinct rows of integer columns that fit one word together, so that a row is neither
// hashed column by column nor compared afterwards.
#pragma once

#include "column/word_table.h"
#include "exec/aggregation/key_packing.h"

namespace quern::internal {

class PackedKeyTable {
 public:
  // As KeyTable::Insert. Returns false, having added nothing, if the keys do not suit it.
  bool Insert(std::span<const Vector> keys, uint32_t* ids);

  size_t size() const { return table_.size(); }
  // Only if it has some.
  std::vector<Vector> Keys(size_t first, size_t count) const;

  void Reserve(size_t keys) { expected_ = keys; }
  size_t Bytes() const { return table_.Bytes(); }

 private:
  // Finds a packing that also holds these keys, unless that has had to be done too often.
  bool Repack(std::span<const Vector> keys);

  std::optional<KeyPacking> packing_;
  size_t credit_ = 0;  // Rows seen, less those that were packed anew.
  size_t expected_ = 0;
  WordTable table_;
  std::vector<uint64_t> words_;  // A member, so that its capacity is reused between batches.
};

}  // namespace quern::internal
