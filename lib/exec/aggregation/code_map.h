// Finds groups without hashing: the codes of a row's keys are the digits of its place in an array.
#pragma once

#include "function/aggregate.h"
#include "simd/kernels.h"

namespace quern::internal {

// For one thread. It holds for as long as the keys have the same dictionaries and constants.
class CodeMap {
 public:
  explicit CodeMap(const simd::Kernels& kernels) : kernels_(kernels) {}

  // The size of the array that these keys need. Nothing if one is flat, or the array too large.
  static std::optional<size_t> SlotsFor(std::span<const Vector> keys);

  // Whether the map still holds for these keys.
  bool Holds(std::span<const Vector> keys);
  // Forgets every group, and takes on keys for which SlotsFor has an answer.
  void Reset(std::span<const Vector> keys);
  void Clear();

  // Sets the group of each row. `add` is given one row for each key that is new to the map, and
  // sets their groups.
  void Find(std::span<const Vector> keys, uint32_t* ids,
            absl::FunctionRef<void(Rows rows, uint32_t* ids)> add);

  // The keys that it has seen, in the order that they were added.
  size_t size() const { return filled_.size(); }
  std::vector<Vector> Keys() const;

  size_t capacity() const { return ids_.size(); }
  size_t Bytes() const { return (ids_.size() + filled_.capacity()) * sizeof(uint32_t); }

 private:
  static constexpr uint32_t kUnknown = 0xFFFF'FFFF;

  const uint32_t* SlotsOf(std::span<const Vector> keys);

  const simd::Kernels& kernels_;
  std::vector<Vector> keys_;  // Only their dictionaries and constants count.
  std::vector<uint32_t> ids_;
  std::vector<uint32_t> filled_;
  std::vector<uint32_t> slots_;
  std::vector<uint32_t> new_rows_;
  std::vector<uint32_t> new_ids_;
};

}  // namespace quern::internal
