// A condition on what a column's lists hold, answered from its element indexes.
#pragma once

#include "segment/segment_column.h"

namespace quern::internal {

class ListFilter {
 public:
  // For list_contains, list_has_any and list_has_all of the bare column and a constant, and ORs of
  // the first two. Nothing for other conditions, or if indexes would not pay for these `rows`.
  static std::optional<ListFilter> Of(const Expr& condition, const SegmentColumn& column,
                                      size_t rows);

  // Clears the bits of the rows that fail. `mask` has kBlockRows bits.
  void Narrow(size_t block, BlockReader& blocks, uint64_t* mask) const;

 private:
  using Elements = std::vector<std::string>;

  ListFilter(const SegmentColumn& column, std::vector<Elements> wanted)
      : column_(&column), wanted_(std::move(wanted)) {}

  const SegmentColumn* column_;
  std::vector<Elements> wanted_;  // A list passes if it has one element of each.
};

}  // namespace quern::internal
