#include "exec/scan/mask_formula.h"

#include "base/stack.h"

namespace quern::internal {

std::optional<MaskFormula> MaskFormula::Of(const ExprPtr& condition, MakeSet make_set) {
  // This also bounds the depth of the recursions below.
  size_t tests_left = 64;
  if (!condition->deterministic) return std::nullopt;
  return Of(condition, /*negated=*/false, make_set, tests_left);
}

std::optional<MaskFormula> MaskFormula::Of(const ExprPtr& condition, bool negated, MakeSet make_set,
                                           size_t& tests_left) {
  CheckStack();
  MaskFormula formula;
  if (ColumnsOf(*condition).size() == 1) {
    if (tests_left-- == 0) return std::nullopt;
    formula.test_ = make_set(negated ? MakeCall("not", {condition}) : condition);
    if (!formula.test_ || !formula.test_->can_be_masked()) return std::nullopt;
    return formula;
  }
  if (condition->Calls("not")) return Of(condition->args[0], !negated, make_set, tests_left);
  if (!condition->Calls("and") && !condition->Calls("or")) return std::nullopt;
  formula.operator_ = condition->Calls("or") != negated ? simd::Combine::kOr : simd::Combine::kAnd;
  for (const ExprPtr& arg : condition->args) {
    std::optional<MaskFormula> operand = Of(arg, negated, make_set, tests_left);
    if (!operand) return std::nullopt;
    formula.operands_.push_back(*std::move(operand));
  }
  return formula;
}

CodeSet::Verdict MaskFormula::Classify(size_t block) const {
  using enum CodeSet::Verdict;
  if (test_) return test_->Classify(block);
  const bool is_or = operator_ == simd::Combine::kOr;
  CodeSet::Verdict verdict = is_or ? kNone : kAll;
  for (const MaskFormula& operand : operands_) {
    verdict = is_or ? std::max(verdict, operand.Classify(block))
                    : std::min(verdict, operand.Classify(block));
  }
  return verdict;
}

void MaskFormula::Narrow(BlockRange range, Selector& selector, uint64_t* mask) const {
  Combine(range, selector, simd::Combine::kAnd, mask);
}

void MaskFormula::Combine(BlockRange range, Selector& selector, simd::Combine combine,
                          uint64_t* mask) const {
  if (test_) return selector.CombineMask(*test_, range, combine, mask);
  std::vector<uint64_t> own(kBlockRows / 64, operator_ == simd::Combine::kOr ? 0 : ~uint64_t{0});
  for (const MaskFormula& operand : operands_) {
    // Any other operand leaves the bits as they are, or the whole formula would be decided.
    if (operand.Classify(range.block) == CodeSet::Verdict::kSome) {
      operand.Combine(range, selector, operator_, own.data());
    }
  }
  selector.blocks().kernels().combine_masks(own.data(), own.size(), combine, mask);
}

}  // namespace quern::internal
