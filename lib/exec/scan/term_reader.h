// Computes one term for rows of one segment, as seldom as it can: once for the segment or a block,
// once for each code, once for each bucket of time, or else for each row.
#pragma once

#include "exec/scan/recipe.h"
#include "exec/scan/selector.h"

namespace quern::internal {

// For one thread.
class TermReader {
 public:
  // About `expected_rows` will be read. Row ids count from `first_row_id`.
  TermReader(const Term& term, const Segment& segment, int64_t first_row_id, size_t expected_rows,
             const Context& context);

  Vector Read(const Selection& rows);

 private:
  // Turns a block's code into the number of its bucket of time.
  struct Buckets {
    int64_t first_edge;
    int64_t width;
  };

  void TabulateCodes(size_t expected_rows);
  void TabulateBuckets(size_t expected_rows);
  // Makes `table_` the term for each of `inputs`, unless that fails for one.
  bool Tabulate(const Vector& inputs);

  // The rows' codes are codes[positions[i]], or codes[i] if that is null.
  struct Located {
    simd::Codes codes;
    const uint16_t* positions;
  };

  simd::Codes CodesOf(const Selection& rows);
  Located Locate(const Selection& rows);
  Vector ReadValues(const Selection& rows);
  Vector ReadEntries(const std::shared_ptr<const Vector>& table, const Selection& rows);
  Vector ReadBuckets(const Selection& rows);
  Vector ReadRowIds(const Selection& rows) const;

  const Term& term_;
  const Context& context_;
  const simd::Kernels& kernels_;
  const int64_t first_row_id_;
  const SegmentColumn* column_;  // Null if the segment does not have it.
  ExprPtr expr_;                 // Of the column, as the segment has it.
  bool is_sorted_ = false;

  std::shared_ptr<const Vector> dictionary_;  // Of the column itself, if it has one.
  std::shared_ptr<const Vector> table_;       // The term's values, by code or by bucket.
  std::vector<uint32_t> entry_of_;            // If `table_` was rid of repeats, where each went.
  std::optional<Buckets> buckets_;

  uint32_t block_number_ = 0;
  Block block_;
  std::vector<uint32_t> picked_;
};

// Computes an expression of the column at position 0 for each of `inputs`. Nothing if it fails, as
// it may for a value that no selected row has.
std::optional<Vector> TryForEach(const Expr& expr, const Vector& inputs, const Context& context);

}  // namespace quern::internal
