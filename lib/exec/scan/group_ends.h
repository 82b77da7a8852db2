// Seeks the first or last rows of each group, such as each host's latest reading, in segments that
// are sorted by the column that orders the groups.
#pragma once

#include "exec/scan.h"
#include "segment/block_reader.h"
#include "segment/segment.h"

namespace quern::internal {

// Whether the segment's order lets nearly all of its rows be skipped.
bool LeavesFewRows(const GroupEnds& ends, const Segment& segment);

// A run is a stretch of selected rows that agree in the group's keys and in the columns of the sort
// key that come before the order column. Its rows are of one group and in order, so only those near
// its ends can be at the ends of the group. For one thread and one segment.
class GroupEndSeeker {
 public:
  // The arguments outlive it.
  GroupEndSeeker(const GroupEnds& ends, const Segment& segment, BlockReader& blocks,
                 InstructionSet instruction_set);

  // Those of the rows that may be at an end of their group. Valid until the next call.
  Selection Trim(const Selection& rows);

 private:
  // Sets `run_ends_` to the position in `rows` that follows each run.
  void FindRunEnds(const Selection& rows);

  const GroupEnds& ends_;
  BlockReader& blocks_;
  const InstructionSet instruction_set_;
  const SegmentColumn* order_ = nullptr;  // Null if seeking does not pay in this segment.
  std::vector<const SegmentColumn*> run_columns_;
  std::vector<const SegmentColumn*> not_null_;
  std::vector<uint32_t> run_ends_;
  std::vector<uint16_t> kept_;
};

}  // namespace quern::internal
