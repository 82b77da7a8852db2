// Groups without hashing: the codes of a row's keys are the digits of its place in an array.
#pragma once

#include <optional>
#include <vector>

#include "column/vector.h"
#include "simd/kernels.h"

namespace quern::internal {

// For one thread. It holds for as long as the keys have the same dictionaries and constants.
class KeySlots {
 public:
  explicit KeySlots(const simd::Kernels& kernels) : kernels_(kernels) {}

  // The size of the array that these keys need. Nothing if one is flat, or the array too large.
  static std::optional<size_t> CountFor(std::span<const Vector> keys);

  // Takes on keys that are not flat, and not all constant. Of and KeysAt also need CountFor to have
  // an answer.
  void Reset(std::span<const Vector> keys) { keys_.assign(keys.begin(), keys.end()); }

  // Segments often have equal dictionaries, so those of up to `most_compared` entries are compared.
  bool Holds(std::span<const Vector> keys, size_t most_compared);

  // The slot of each row, valid until the next call.
  const uint32_t* Of(std::span<const Vector> keys);
  // The keys that some slots stand for.
  std::vector<Vector> KeysAt(std::vector<uint32_t> slots) const;

 private:
  const simd::Kernels& kernels_;
  std::vector<Vector> keys_;  // Only their dictionaries and constants count.
  std::vector<uint32_t> slots_;
};

}  // namespace quern::internal
