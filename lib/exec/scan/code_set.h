// A condition on one column of one segment, as the codes that pass it.
#pragma once

#include "function/value_ranges.h"
#include "segment/segment_column.h"

namespace quern::internal {

class CodeSet {
 public:
  // The codes of those values. They have the column's physical type and scale.
  CodeSet(const SegmentColumn& column, const ValueRanges& values, const Context& context);
  // The codes for which `truth`, which has a row for each, is true.
  CodeSet(const SegmentColumn& column, const Vector& truth);

  // The codes that pass `test`, which are about this share of all.
  CodeSet(const SegmentColumn& column, simd::BitTest test, double share)
      : column_(&column), bits_({test, share}) {}

  const SegmentColumn& column() const { return *column_; }

  // The ranges that meet [low, high]. The first and the last may reach beyond it.
  std::span<const CodeRange> RangesMeeting(uint64_t low, uint64_t high) const;

  // What a block's statistics say of its rows.
  enum class Verdict { kNone, kSome, kAll };
  Verdict Judge(size_t block) const;

  // A byte for each code, 1 if it is in the set. Null if there are few ranges, or too many codes.
  const uint8_t* members() const { return members_.empty() ? nullptr : members_.data(); }

  // If it has these, it has no ranges.
  struct Bits {
    simd::BitTest test;
    double share;
  };
  const std::optional<Bits>& bits() const { return bits_; }

  // Beyond this many ranges, looking each code up in members() beats comparing it with each.
  static constexpr size_t kFewRanges = 6;

 private:
  void Add(uint64_t from, uint64_t to);
  void Finish();

  const SegmentColumn* column_;
  std::vector<CodeRange> ranges_;  // In order, and apart.
  std::vector<uint8_t> members_;
  std::optional<Bits> bits_;
  std::shared_ptr<const RowSet> block_index_;
};

}  // namespace quern::internal
