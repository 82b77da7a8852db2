// A scan's conditions, translated for one segment.
#pragma once

#include "exec/scan/conditions.h"
#include "exec/scan/list_filter.h"
#include "exec/scan/selector.h"

namespace quern::internal {

// Once TabulateConditions has returned, several threads may share it.
class SegmentFilter {
 public:
  // Skips what it can by statistics, the block index and the sort key. `conditions` outlive it.
  SegmentFilter(const LiveSegment& live, const ScanConditions& conditions, const Context& context);

  // Runs the other conditions of one column over its codes, where those are fewer than its rows.
  // This may take long, unlike the constructor.
  void TabulateConditions(bool use_indexes, const Context& context);

  // The stretches that may hold a match, and their rows.
  size_t size() const { return candidates_.size(); }
  size_t rows() const { return rows_; }
  size_t RowsOf(size_t candidate) const { return candidates_[candidate].stretch.rows(); }

  // The rows of a stretch that pass all conditions but leftovers(), and `also` if it is given.
  Selection Select(size_t candidate, Selector& selector, const CodeSet* also) const;
  // To be computed for each row, in this order.
  const std::vector<ExprPtr>& leftovers() const { return leftovers_; }

 private:
  struct Candidate {
    Stretch stretch;
    // A bit for each of the first 64 sets: searching the sort key left no row that fails it.
    uint64_t settled = 0;
  };

  void SearchSortKey(Candidate& candidate) const;

  const LiveSegment& live_;
  const ScanConditions& conditions_;
  std::vector<CodeSet> sets_;
  std::vector<ListFilter> list_filters_;
  std::vector<ExprPtr> leftovers_;
  std::vector<Candidate> candidates_;
  size_t rows_ = 0;
};

}  // namespace quern::internal
