// A condition that an integer is in a large set, which a scan tests on codes without decoding them.
#pragma once

#include "function/expr.h"
#include "segment/footer.h"
#include "simd/kernels.h"

namespace quern::internal {

class IntegerBits {
 public:
  static constexpr uint64_t kMostBits = uint64_t{1} << 25;

  // An empty set with room for the integers from `least` to `most`, fewer than kMostBits.
  IntegerBits(int64_t least, int64_t most)
      : base_(static_cast<uint64_t>(least) - 1),
        limit_(most - base_ + 1),
        words_(limit_ / 32 + 1) {}

  void Add(int64_t value) {
    const uint64_t bit = value - base_;
    count_ += Has(bit) ? 0 : 1;
    words_[bit / 32] |= uint32_t{1} << (bit % 32);
  }
  // How much of its room is filled.
  double density() const { return static_cast<double>(count_) / static_cast<double>(limit_ - 1); }

  // The condition that `value` is in the set, and the set of such a condition of a bare column.
  static ExprPtr MakeCondition(ExprPtr value, std::shared_ptr<const IntegerBits> bits);
  static const IntegerBits* OfCondition(const Expr& condition);

  // Nothing unless the codes count up as the integers do, and not far from them.
  std::optional<simd::BitTest> TestOf(const Coding& coding) const;

 private:
  struct Lookup;

  bool Has(uint64_t bit) const { return (words_[bit / 32] >> (bit % 32) & 1) != 0; }

  const uint64_t base_;  // The integer of bit 0, which stays clear.
  const uint64_t limit_;
  std::vector<uint32_t> words_;
  size_t count_ = 0;
};

}  // namespace quern::internal
