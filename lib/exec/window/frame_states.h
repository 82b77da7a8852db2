// An aggregate's state over each row's frame.
#pragma once

#include "exec/window/partitions.h"

namespace quern::internal {

class StateColumn;

// Frames that overlap are merged from a tree of states, in time logarithmic in their size. Rows are
// merged in order, so this serves any aggregate.
class FrameStates {
 public:
  FrameStates(const WindowCall& call, const WindowRows& rows, const Context& context);

  // How many rows from `first`, and at most `count`, have states that fit in memory together.
  size_t RowsThatFit(size_t first, size_t count) const;
  Vector Compute(size_t first, size_t count);

 private:
  // Nodes of one level (level 0 is the rows), and the frame that each goes into.
  struct Parts {
    void Add(RowRange range, uint32_t frame);

    std::vector<uint32_t> nodes;
    std::vector<uint32_t> frames;
  };

  void KeepFirstOccurrences(const WindowRows& rows);
  Vector ComputeFromPieces(size_t first, size_t count);
  void ConsumeRows(std::span<const RowRange> frames, StateColumn& states);
  void MergeNodes(std::span<const RowRange> frames, StateColumn& states);
  void Feed(size_t level, const Parts& parts, StateColumn& states) const;
  void AddLevel();
  void NoteSize(const StateColumn& states, size_t count);

  const Context& context_;
  const FramePieces frames_;
  State state_;
  Batch input_;                       // Only the columns that the state reads.
  std::vector<Vector> levels_;        // From level 1; made when first needed.
  std::optional<Vector> all_states_;  // Where they are quicker to make at once.
  RowRange last_frame_;
  Vector last_states_;
  size_t states_at_once_;  // As many as take a few megabytes, going by the last ones.
};

}  // namespace quern::internal
