// Finding the pairs of rows that pass a join's conditions.
#pragma once

#include "exec/join/ranges.h"
#include "exec/join/table.h"
#include "exec/join/terms.h"

namespace quern::internal {

// The right input, indexed for some conditions. Threads share it.
struct JoinIndex {
  // `right` is flat.
  JoinIndex(JoinTerms terms, Batch right, const Context& context);

  const JoinTerms terms;
  const Batch right;
  const JoinTable table;
  const std::optional<JoinRanges> ranges;
};

// Goes through the matches of one left batch after another. For one thread.
class Matcher {
 public:
  Matcher(const JoinIndex& index, const Context& context) : index_(index), context_(context) {}

  // `left` must last until the next call.
  void Reset(const Batch& left);

  // Finds more pairs, possibly none, in the order of their left rows; false if all have been found.
  bool NextPairs() { return Advance(SIZE_MAX); }
  Rows left_rows() const { return left_rows_; }
  Rows right_rows() const { return right_rows_; }

  // Instead of the pairs, sets matched[r] to 1 for each left row that has one.
  void MarkMatched(std::span<uint8_t> matched);

 private:
  void FindChains(const Batch& left);
  void FindFirstRows(const Batch& left, uint32_t* first);
  bool FindByCode(const Vector& key, uint32_t* first);
  // Takes at most `quota` pairs from each left row's chain.
  bool Advance(size_t quota);
  void KeepPairsThatPass();

  const JoinIndex& index_;
  const Context& context_;
  const Batch* left_ = nullptr;
  std::vector<uint32_t> chains_;  // For each left row, the next right row to try.
  size_t at_ = 0;                 // The left row to go on from.
  // With ranges, `chains_` has places rather than rows, and this has where each ends.
  std::vector<uint32_t> ends_;
  std::vector<uint32_t> left_rows_;
  std::vector<uint32_t> right_rows_;

  // The first right row for each code of the last dictionary, looked up when the code first occurs.
  std::shared_ptr<const Vector> dictionary_;
  std::vector<uint32_t> by_code_;
};

}  // namespace quern::internal
