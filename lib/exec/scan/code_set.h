// A condition on one column of one segment, as the codes that pass it.
#pragma once

#include "function/value_ranges.h"
#include "segment/segment_column.h"

namespace quern::internal {

class CodeSet {
 public:
  // The codes of those values, which have the column's physical type and scale. Nothing if finding
  // them would take a pass over all of a large dictionary.
  static std::optional<CodeSet> OfValues(const SegmentColumn& column, const ValueRanges& values,
                                         const Context& context);
  // Runs a condition of the column at position 0 over the value of each code. Nothing if it fails.
  static std::optional<CodeSet> OfCondition(const SegmentColumn& column, const Expr& condition,
                                            const Context& context);
  // The codes that pass `test`, which are about this share of all.
  CodeSet(const SegmentColumn& column, simd::BitTest test, double share)
      : column_(&column), bits_({test, share}) {}

  const SegmentColumn& column() const { return *column_; }

  // The ranges that meet [low, high]. The first and the last may reach beyond it.
  std::span<const CodeRange> RangesMeeting(uint64_t low, uint64_t high) const;

  // What a block's statistics say of its rows.
  enum class Verdict { kNone, kSome, kAll };  // In order.
  Verdict Classify(size_t block) const;
  // The share of a block's rows that pass, if all of its codes are equally common.
  double ShareOf(size_t block) const;

  // What to look for in the column's skip index. None if it has no index, or the codes are too
  // many for that to rule a block out.
  std::vector<uint64_t> IndexHashes() const;

  // A byte for each code, 1 if it is in the set. Null if there are few ranges, or too many codes.
  const uint8_t* members() const { return members_.empty() ? nullptr : members_.data(); }

  // Whether a block's codes can be tested all at once, rather than one at a time.
  bool can_be_masked() const { return ranges_.size() <= kFewRanges || !members_.empty(); }

  // If it has these, it has no ranges.
  struct Bits {
    simd::BitTest test;
    double share;
  };
  const std::optional<Bits>& bits() const { return bits_; }

  // Beyond this many ranges, looking each code up in members() beats comparing it with each.
  static constexpr size_t kFewRanges = 6;

 private:
  explicit CodeSet(const SegmentColumn& column) : column_(&column) {}

  // These two return false if a pass over all values would be quicker.
  bool AddSorted(const ValueRanges& values, const Context& context);
  bool AddUnsorted(const ValueRanges& values, const Context& context);
  void Add(uint64_t from, uint64_t to);
  void Finish();

  const SegmentColumn* column_;
  std::vector<CodeRange> ranges_;  // In order, and apart.
  std::vector<uint8_t> members_;
  std::optional<Bits> bits_;
};

}  // namespace quern::internal
