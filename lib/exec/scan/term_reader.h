// Computes one term for rows of one segment, as seldom as it can: once for the segment or a block,
// once for each code, once for each bucket of time, or else for each row.
#pragma once

#include "exec/scan/scan_expressions.h"
#include "segment/block_reader.h"
#include "segment/segment.h"

namespace quern::internal {

// For one thread.
class TermReader {
 public:
  // About `expected_rows` will be read. Row ids count from `first_row_id`. `blocks` outlives it.
  TermReader(const Term& term, const Segment& segment, int64_t first_row_id, size_t expected_rows,
             BlockReader& blocks, const Context& context);

  Vector Read(const Selection& rows);

 private:
  // Turns a block's code into the number of its bucket of time.
  struct Buckets {
    int64_t first_edge;
    int64_t width;
  };

  void TabulateCodes();
  void TabulateBuckets();
  // Makes `table_` the term for each of `count` inputs, unless that fails for one. `for_each_piece`
  // gives the inputs to its argument until that returns false.
  template <typename ForEachPiece>
  bool Tabulate(size_t count, ForEachPiece for_each_piece);

  Vector ReadFromDictionary(const Selection& rows);
  Vector ReadValues(const Selection& rows);
  Vector ReadEntries(const std::shared_ptr<const Vector>& table, const Selection& rows);
  Vector ReadBuckets(const Selection& rows);
  Vector ReadRowIds(const Selection& rows) const;

  const Term& term_;
  const Context& context_;
  const simd::Kernels& kernels_;
  BlockReader& blocks_;
  const int64_t first_row_id_;
  const size_t expected_rows_;
  const SegmentColumn* column_;  // Null if the segment does not have it.
  ExprPtr expr_;                 // Of the column, as the segment has it.
  bool is_sorted_ = false;

  std::shared_ptr<const Vector> entries_;  // All of the column's dictionary, once that pays.
  size_t rows_taken_ = 0;                  // From the dictionary's pages.
  std::shared_ptr<const Vector> table_;    // The term's values, by code or by bucket.
  std::vector<uint32_t> entry_of_;         // If `table_` was rid of repeats, where each went.
  std::optional<Buckets> buckets_;
};

}  // namespace quern::internal
