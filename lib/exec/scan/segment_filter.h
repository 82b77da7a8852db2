// A scan's conditions, translated for one segment.
#pragma once

#include "exec/scan/conditions.h"
#include "exec/scan/list_filter.h"
#include "exec/scan/mask_formula.h"
#include "exec/scan/selector.h"

namespace quern::internal {

// It is prepared in steps, each of which reads what the one before has shown to be needed, so that
// a remote store can be asked for that in between. Once TabulateConditions has returned, several
// threads may share it.
class SegmentFilter {
 public:
  // Turns comparisons with constants into sets of codes. `conditions` outlive it.
  SegmentFilter(const LiveSegment& live, const ScanConditions& conditions, bool use_indexes,
                const Context& context);

  // Leaves the blocks that neither statistics nor skip indexes rule out. A second call does
  // nothing.
  void SkipBlocks();
  // After that, narrows those blocks to ranges by the sort key. A second call does nothing.
  void SearchSortKey(InstructionSet instruction_set);
  // Drops the ranges whose statistics show that no row is in `set`.
  void SkipBlocksOutside(const CodeSet& set);
  // Runs the other conditions of one column over its codes, where those are fewer than its rows.
  // This may take long, unlike the other steps.
  void TabulateConditions(const Context& context);

  const std::vector<CodeSet>& sets() const { return sets_; }
  // The ranges that may hold a match, and their rows.
  size_t size() const { return candidates_.size(); }
  size_t rows() const { return rows_; }
  BlockRange RangeOf(size_t candidate) const { return candidates_[candidate].range; }
  // Whether a range's rows have to be tested against sets()[set].
  bool Tests(size_t candidate, size_t set) const;

  // The rows of a range that pass all conditions but residuals(), and `also` if it is given.
  Selection Select(size_t candidate, Selector& selector, const CodeSet* also) const;
  // To be computed for each row, in this order.
  const std::vector<ExprPtr>& residuals() const { return residuals_; }

 private:
  struct Candidate {
    BlockRange range;
    // A bit for each of the first 64 sets: searching the sort key left no row that fails it.
    uint64_t settled = 0;

    bool IsSettled(size_t set) const { return set < 64 && (settled >> set & 1) != 0; }
  };

  void Narrow(Candidate& candidate, BlockReader& blocks) const;
  void DropEmptyCandidates();
  // The codes of some values, if they can be found without a pass over all of them.
  std::optional<CodeSet> SetOfValues(const StoredColumn& stored, const ValueRanges& values,
                                     const Context& context) const;
  // The codes that pass a condition of one column, if that is quicker than testing each row.
  std::optional<CodeSet> Tabulate(const StoredColumn& stored, const ExprPtr& condition,
                                  const Context& context) const;
  void AddSetOrResidual(const StoredColumn& stored, const ExprPtr& condition,
                        const Context& context);
  void AddFormulaOrResidual(const ExprPtr& condition, const Context& context);

  const LiveSegment& live_;
  const ScanConditions& conditions_;
  const bool use_indexes_;
  std::vector<CodeSet> sets_;
  std::vector<const ScanConditions::Ranged*> without_sets_;
  std::vector<ListFilter> list_filters_;
  std::vector<MaskFormula> formulas_;
  std::vector<ExprPtr> residuals_;
  std::vector<Candidate> candidates_;
  size_t rows_ = 0;
  bool has_skipped_blocks_ = false;
  bool has_searched_sort_key_ = false;
};

}  // namespace quern::internal
