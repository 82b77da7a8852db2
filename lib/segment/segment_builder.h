// Turns rows into the bytes of a segment.
#pragma once

#include <memory>
#include <optional>

#include "segment/segment_info.h"

namespace quern::internal {

struct SegmentShape {
  std::vector<StoredColumn> columns;
  std::vector<ColumnId> sort_key;
  std::optional<ColumnId> time_column;  // A TIMESTAMP or DATE that is never NULL.
};

struct BuiltSegment {
  std::vector<std::string> pieces;  // Of the file. Joining them would copy it all into new memory.
  SegmentInfo info;                 // All but the file's name.
};

class SegmentBuilder {
 public:
  explicit SegmentBuilder(SegmentShape shape);
  ~SegmentBuilder();

  // Copies rows whose columns are the shape's, in any form. Thread-safe, and meant to be called
  // from several threads at once. Rows that the sort key leaves tied stay in the order of
  // Batch::piece, then of arrival.
  void Append(const Batch& batch);

  size_t rows() const;
  // Memory held; Finish needs about half as much again.
  size_t Bytes() const;

  // Sorts, encodes and compresses, in parallel. It needs from 1 to kMaxSegmentRows rows, and no
  // Append may be under way.
  BuiltSegment Finish(const Context& context) &&;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace quern::internal
