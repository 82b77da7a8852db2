// Turns rows into the bytes of a segment.
#pragma once

#include <memory>
#include <optional>

#include "segment/segment_info.h"
#include "store/store.h"

namespace quern::internal {

struct SegmentShape {
  std::vector<StoredColumn> columns;
  std::vector<ColumnId> sort_key;
  std::optional<ColumnId> time_column;  // A TIMESTAMP or DATE that is never NULL.
};

class SegmentBuilder {
 public:
  // The order of the columns in the file. With kAsFinished, one is written while others are being
  // encoded.
  enum class ColumnOrder { kAsInShape, kAsFinished };

  SegmentBuilder(SegmentShape shape, InstructionSet instruction_set);
  ~SegmentBuilder();

  // Copies rows whose columns are the shape's, in any form. Thread-safe, and meant to be called
  // from several threads at once. Rows that the sort key leaves tied stay in the order of
  // Batch::piece, then of arrival.
  void Append(const Batch& batch);

  size_t rows() const;
  // Memory held; Finish needs up to as much again.
  size_t Bytes() const;

  // Sorts, encodes and compresses, in parallel. It needs from 1 to kMaxSegmentRows rows, and no
  // Append may be under way. It neither closes the file nor names it in the result.
  SegmentInfo Finish(NewFile& file, ColumnOrder order, const Context& context) &&;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace quern::internal
