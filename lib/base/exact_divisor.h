// Tests for and divides by multiples of one number, without dividing (Granlund and Montgomery).
#pragma once

#include <bit>
#include <cstdint>

namespace quern::internal {

class ExactDivisor {
 public:
  explicit ExactDivisor(uint64_t divisor)
      : shift_(std::countr_zero(divisor)), greatest_(~uint64_t{0} / divisor) {
    const uint64_t odd = divisor >> shift_;
    inverse_ = odd;
    for (int i = 0; i < 5; ++i) inverse_ *= 2 - odd * inverse_;
  }

  // For a number that is not a multiple, the result is above greatest_quotient().
  uint64_t Quotient(uint64_t multiple) const { return std::rotr(multiple * inverse_, shift_); }
  uint64_t greatest_quotient() const { return greatest_; }
  bool Divides(uint64_t number) const { return Quotient(number) <= greatest_; }

 private:
  int shift_;
  uint64_t greatest_;
  uint64_t inverse_;
};

}  // namespace quern::internal
