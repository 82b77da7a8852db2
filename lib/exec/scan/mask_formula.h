// A condition that joins tests of several columns with AND, OR and NOT, computed on bit masks.
#pragma once

#include <absl/functional/function_ref.h>

#include "exec/scan/selector.h"

namespace quern::internal {

// For one segment. NOT is pushed down to the tests, so that a row for which a test is NULL passes
// neither the test nor its negation.
class MaskFormula {
 public:
  // Gives the codes that pass a condition of one column, if they can be told.
  using MakeSet = absl::FunctionRef<std::optional<CodeSet>(const ExprPtr& condition)>;

  // Nothing if some test reads several columns, or has no set of codes.
  static std::optional<MaskFormula> Of(const ExprPtr& condition, MakeSet make_set);

  CodeSet::Verdict Classify(size_t block) const;

  // Clears the bits of the range's rows that fail. `mask` has kBlockRows bits.
  void Narrow(BlockRange range, Selector& selector, uint64_t* mask) const;

 private:
  static std::optional<MaskFormula> Of(const ExprPtr& condition, bool negated, MakeSet make_set,
                                       size_t& tests_left);

  // Joins the formula's bits to those of `mask`. It is neither true nor false for the whole block.
  void Combine(BlockRange range, Selector& selector, simd::Combine combine, uint64_t* mask) const;

  std::optional<CodeSet> test_;  // If it is not set, the formula joins its operands.
  simd::Combine operator_ = simd::Combine::kAnd;
  std::vector<MaskFormula> operands_;
};

}  // namespace quern::internal
