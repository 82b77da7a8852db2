// Finds the left rows of a mark join for which the test is NULL with some right row.
#pragma once

#include <map>

#include "base/mutex.h"
#include "exec/join.h"
#include "exec/join/matcher.h"

namespace quern::internal {

// (a, b) = (x, y) is NULL if a field has a NULL and the other fields are equal. So the rows of both
// inputs are grouped by which fields are NULL, and each pair of groups is a hash join on the rest.
// Threads share it.
class NullMatcher {
 public:
  // `right` is flat.
  NullMatcher(const JoinSpec& spec, Batch right, const Context& context);

  // Sets matched[r] to 1 where the test is NULL for some right row. Rows that are 1 already are
  // skipped, and must include all for which the test is ever true.
  void MarkMatched(const Batch& left, std::span<uint8_t> matched);

 private:
  // A bit for each of `fields_`.
  using NullMask = uint64_t;
  using RowsByMask = std::map<NullMask, std::vector<uint32_t>>;

  RowsByMask GroupByNulls(const Batch& batch, std::span<const ExprPtr> values,
                          std::span<const uint8_t> skipped) const;
  const JoinIndex& IndexFor(NullMask right_nulls, NullMask either_nulls);

  const Context& context_;
  const size_t left_columns_;
  const Batch right_;
  std::vector<ExprPtr> conditions_;
  // The parts of the test that compare a value of each input, and those values.
  std::vector<ExprPtr> fields_;
  std::vector<ExprPtr> left_values_;
  bool has_other_parts_ = false;
  RowsByMask right_groups_;

  Mutex mutex_;
  Reservation memory_;
  std::map<std::pair<NullMask, NullMask>, JoinIndex> indexes_
      ABSL_GUARDED_BY(mutex_);  // Made when first needed.
};

}  // namespace quern::internal
