// Remembers the group of each slot, so that only keys that are new need be hashed.
#pragma once

#include "exec/aggregation/key_slots.h"
#include "function/aggregate.h"

namespace quern::internal {

// For one thread. It holds for as long as the keys have the same dictionaries and constants.
class CodeMap {
 public:
  explicit CodeMap(const simd::Kernels& kernels) : kernels_(kernels), key_slots_(kernels) {}

  // Whether the map still holds for these keys. Comparing an entry costs a fraction of a lookup.
  bool Holds(std::span<const Vector> keys) { return key_slots_.Holds(keys, 4 * filled_.size()); }
  // Forgets every group, and takes on keys for which KeySlots::CountFor has an answer.
  void Reset(std::span<const Vector> keys);
  void Clear();

  // Sets the group of each row. `add` is given one row for each key that is new to the map, and
  // sets their groups.
  void Find(std::span<const Vector> keys, uint32_t* ids,
            absl::FunctionRef<void(Rows rows, uint32_t* ids)> add);

  // The keys that it has seen, in the order that they were added.
  size_t size() const { return filled_.size(); }
  std::vector<Vector> Keys() const { return key_slots_.KeysAt(filled_); }

  size_t capacity() const { return ids_.size(); }
  size_t Bytes() const { return (ids_.size() + filled_.capacity()) * sizeof(uint32_t); }

 private:
  static constexpr uint32_t kUnknown = 0xFFFF'FFFF;

  const simd::Kernels& kernels_;
  KeySlots key_slots_;
  std::vector<uint32_t> ids_;
  std::vector<uint32_t> filled_;
  std::vector<uint32_t> new_rows_;
  std::vector<uint32_t> new_ids_;
};

}  // namespace quern::internal
