// Writes a row's integer keys into the bits of one word.
#pragma once

#include <optional>
#include <vector>

#include "base/exact_divisor.h"
#include "column/vector.h"

namespace quern::internal {

// A key's digit is its number of steps from a base, so an hour's timestamp needs only as many bits
// as there are hours.
class KeyPacking {
 public:
  static constexpr int kBits = 63;

  // One that holds the rows of both, with the spare bits given to values around theirs. `more` may
  // be empty. Nothing if they do not fit.
  static std::optional<KeyPacking> For(std::span<const Vector> keys, std::span<const Vector> more);

  // Returns false if some row does not fit.
  bool Pack(std::span<const Vector> keys, std::span<uint64_t> words) const;
  std::vector<Vector> Unpack(std::span<const uint64_t> words) const;

 private:
  struct Digit {
    Digit(Type type, std::span<const int64_t> values, bool has_nulls);

    // A NULL has a bit of its own, above those of the steps.
    int width() const { return bits + has_nulls; }
    bool AddTo(std::span<uint64_t> words, const Vector& key, int shift) const;

    Type type;
    bool has_nulls;
    int bits = 0;
    uint64_t base = 0;
    uint64_t step = 1;
    ExactDivisor divisor{1};
  };

  // One key without NULLs, which may also be a float, is its own word, and has no digit.
  std::optional<Type> whole_;
  std::vector<Digit> digits_;  // The first is the least significant.
};

}  // namespace quern::internal
