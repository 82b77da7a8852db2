// Whole partitions in order, and the frames of their rows.
#pragma once

#include "exec/window.h"

namespace quern::internal {

// Rows, cut into runs that are equal in some keys.
struct EqualRuns {
  std::vector<uint32_t> of_row;
  std::vector<uint32_t> starts;  // And then the number of rows.

  uint32_t StartAt(size_t row) const { return starts[of_row[row]]; }
  uint32_t EndAt(size_t row) const { return starts[of_row[row] + 1]; }
};

struct RowRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  size_t size() const { return end - begin; }
  friend bool operator==(RowRange, RowRange) = default;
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

struct WindowRows {
  // `batch` is flat.
  WindowRows(Batch batch, const WindowSpec& spec);

  FramePieces Frames(const WindowFrame& frame, const Context& context) const;

  const Batch batch;
  const std::span<const SortKey> order_by;
  EqualRuns partitions;
  EqualRuns peers;
};

}  // namespace quern::internal
