// Whole partitions in order, and the frames of their rows.
#pragma once

#include "exec/sort/row_order.h"
#include "exec/window.h"

namespace quern::internal {

// Rows, cut into runs that are equal in some keys.
struct EqualRuns {
  std::vector<uint32_t> of_row;
  std::vector<uint32_t> starts;  // And then the number of rows.

  uint32_t StartAt(size_t row) const { return starts[of_row[row]]; }
  uint32_t EndAt(size_t row) const { return starts[of_row[row] + 1]; }
};

// The frame of each row, in pieces: pieces[p][row]. There is one piece, unless EXCLUDE cuts a hole
// into the frames. The pieces of a frame are in order, and may be empty.
using FramePieces = std::vector<std::vector<RowRange>>;

// Calls count(row, +1 or -1) for each row that enters or leaves.
template <typename Count>
void SlideFrame(RowRange& frame, RowRange to, Count count) {
  while (frame.end < to.end) count(frame.end++, +1);
  while (frame.begin > to.begin) count(--frame.begin, +1);
  while (frame.end > to.end) count(--frame.end, -1);
  while (frame.begin < to.begin) count(frame.begin++, -1);
}

// SlideFrame, for frames that may be in pieces.
class SlidingFrame {
 public:
  explicit SlidingFrame(const FramePieces& frames) : frames_(frames), held_(frames.size()) {}

  template <typename Count>
  void MoveTo(size_t row, Count count) {
    for (size_t p = 0; p < held_.size(); ++p) SlideFrame(held_[p], frames_[p][row], count);
  }

 private:
  const FramePieces& frames_;
  std::vector<RowRange> held_;
};

// What it works out on demand is kept for the next call of the same window. For one thread.
class WindowRows {
 public:
  // `batch` is flat in the columns that are read. `partition_starts` ends with the number of rows.
  WindowRows(Batch batch, std::vector<uint32_t> partition_starts, std::span<const SortKey> order_by)
      : batch(std::move(batch)), order_by(order_by), partitions_{{}, std::move(partition_starts)} {}

  template <typename Visit>
  void ForEachPartition(Visit visit) const {
    const std::vector<uint32_t>& starts = partitions_.starts;
    for (size_t p = 0; p + 1 < starts.size(); ++p) visit(RowRange{starts[p], starts[p + 1]});
  }

  const EqualRuns& partitions() const;
  const EqualRuns& peers() const;
  // Valid until the next call.
  const FramePieces& Frames(const WindowFrame& frame, const Context& context) const;

  Batch batch;
  std::span<const SortKey> order_by;

  // Not zero if the rows are only a part of one partition.
  struct Offsets {
    int64_t rows_before = 0;
    int64_t rows_after = 0;
    int64_t peer_groups_before = 0;
  } offsets;

 private:
  mutable EqualRuns partitions_;
  mutable EqualRuns peers_;
  mutable std::optional<WindowFrame> last_frame_;
  mutable FramePieces last_frames_;
};

}  // namespace quern::internal
