#include "exec/window/distinct.h"

#include <algorithm>
#include <deque>
#include <numeric>

#include "column/key_table.h"
#include "exec/project.h"
#include "exec/stream.h"
#include "function/evaluate.h"
#include "function/state_column.h"

namespace quern::internal {
namespace {

// A row counts for a run of frames. So the tree is over the frames, not the rows: a row goes into
// the few nodes that make up its run, and a frame's state is the merge of the nodes above it.
class FrameTree {
 public:
  FrameTree(const State& state, const Batch& input, size_t frames, const Context& context)
      : input_(input), context_(context) {
    for (size_t nodes = frames; nodes > 0; nodes /= 2) {
      levels_.push_back({nodes, {state, context}});
      levels_.back().states.Resize(nodes);
    }
  }

  void Add(uint32_t row, RowRange run) {
    for (auto level = levels_.begin(); run.begin < run.end; ++level) {
      if (run.begin % 2 != 0) Add(row, run.begin++, *level);
      if (run.end % 2 != 0) Add(row, --run.end, *level);
      run = {run.begin / 2, run.end / 2};
    }
  }

  Vector Finish() {
    for (Level& level : levels_) Flush(level);
    for (size_t above = levels_.size() - 1; above > 0; --above) {
      MergeDown(levels_[above], levels_[above - 1]);
    }
    return levels_[0].states.Finish(0, levels_[0].size);
  }

 private:
  struct Level {
    size_t size;
    StateColumn states;
    std::vector<uint32_t> rows;  // Waiting, each to go into one of `nodes`.
    std::vector<uint32_t> nodes;
  };

  void Add(uint32_t row, uint32_t node, Level& level) const {
    level.rows.push_back(row);
    level.nodes.push_back(node);
    if (level.rows.size() == kBatchRows) Flush(level);
  }

  void Flush(Level& level) const {
    if (level.rows.empty()) return;
    context_.CheckCancelled();
    level.states.Consume({level.nodes.data(), level.nodes.size()}, input_.Take(level.rows));
    level.rows.clear();
    level.nodes.clear();
  }

  void MergeDown(Level& parents, Level& children) const {
    for (size_t first = 0; first < parents.size; first += kBatchRows) {
      context_.CheckCancelled();
      const Vector states =
          parents.states.Export(first, std::min(kBatchRows, parents.size - first));
      std::vector<uint32_t> nodes(states.size());
      for (const size_t side : {0, 1}) {
        for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = 2 * (first + i) + side;
        children.states.Merge({nodes.data(), nodes.size()}, states);
      }
    }
  }

  const Batch& input_;
  const Context& context_;
  std::deque<Level> levels_;
};

Vector StatesOfAdvancingFrames(const State& state, const Batch& input,
                               std::span<const Occurrence> occurrences,
                               std::span<const RowRange> frames, const Context& context) {
  const auto frames_before = [frames](uint32_t RowRange::*edge, uint32_t row) {
    return static_cast<uint32_t>(std::ranges::lower_bound(frames, row, {}, edge) - frames.begin());
  };
  FrameTree tree(state, input, frames.size(), context);
  for (auto at = std::ranges::lower_bound(occurrences, frames[0].begin, {}, &Occurrence::row);
       at != occurrences.end() && at->row < frames.back().end; ++at) {
    tree.Add(at->row, {std::max(frames_before(&RowRange::end, at->row + 1),
                                frames_before(&RowRange::begin, at->first_from)),
                       frames_before(&RowRange::begin, at->row + 1)});
  }
  return tree.Finish();
}

}  // namespace

std::vector<Occurrence> FindOccurrences(const State& state, const Batch& input,
                                        const Context& context) {
  std::vector<uint32_t> taken(input.rows);
  std::iota(taken.begin(), taken.end(), 0);
  if (state.filter != nullptr) taken = SelectRows(*state.filter, input, context);
  std::vector<Type> types;
  for (const ExprPtr& arg : state.args) types.push_back(arg->type);
  KeyTable seen(types);

  std::vector<Occurrence> occurrences;
  std::vector<uint32_t> ids(kBatchRows);
  std::vector<uint32_t> after_last;
  for (size_t done = 0; done < taken.size(); done += kBatchRows) {
    context.CheckCancelled();
    const Rows part = Rows(taken).subspan(done, std::min(kBatchRows, taken.size() - done));
    const std::vector<Vector> keys = Project(state.args, input.Take(part), context).columns;
    seen.Insert(keys, HashKeys(keys).data(), ids.data());
    after_last.resize(seen.size());
    for (size_t i = 0; i < part.size(); ++i) {
      occurrences.push_back({part[i], std::exchange(after_last[ids[i]], part[i] + 1)});
    }
  }
  return occurrences;
}

Vector DistinctStatesOfFrames(State state, const Batch& input, std::span<const RowRange> frames,
                              const Context& context) {
  const std::vector<Occurrence> occurrences = FindOccurrences(state, input, context);
  state.distinct = false;
  state.filter = nullptr;
  // A frame of months goes back a few times a year, where months differ in length.
  std::vector<Batch> parts;
  while (!frames.empty()) {
    size_t count = 1;
    while (count < frames.size() && frames[count].begin >= frames[count - 1].begin &&
           frames[count].end >= frames[count - 1].end) {
      ++count;
    }
    parts.push_back(
        {{StatesOfAdvancingFrames(state, input, occurrences, frames.first(count), context)},
         count});
    frames = frames.subspan(count);
  }
  return Concatenate(std::move(parts)).columns[0];
}

}  // namespace quern::internal
