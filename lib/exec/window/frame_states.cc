#include "exec/window/frame_states.h"

#include <algorithm>

#include "column/vector_builder.h"
#include "exec/window/distinct.h"
#include "function/evaluate.h"
#include "function/state_column.h"

namespace quern::internal {
namespace {

constexpr uint32_t kFanOut = 4;

}  // namespace

void FrameStates::Parts::Add(RowRange range, uint32_t frame) {
  for (uint32_t node = range.begin; node < range.end; ++node) {
    nodes.push_back(node);
    frames.push_back(frame);
  }
}

FrameStates::FrameStates(const WindowCall& call, const WindowRows& rows, const Context& context)
    : context_(context),
      frames_(rows.Frames(call.frame, context)),
      input_{{}, rows.batch.rows},
      states_at_once_(call.state->type() == TypeId::kBlob ? 1 : kBatchRows) {
  state_ = RewriteState(*call.state, [&](const ExprPtr& expr) {
    return RenumberColumns(expr, [&](ColumnId column) {
      input_.columns.push_back(rows.batch.columns[column]);
      return input_.columns.size() - 1;
    });
  });
  if (frames_.size() > 1) return;
  if (state_.distinct && call.frame.start.edge == WindowFrame::Edge::kUnboundedPreceding) {
    KeepFirstOccurrences(rows);
  } else if (state_.distinct && state_.kind->fits_rollups) {
    all_states_ = DistinctStatesOfFrames(state_, input_, frames_[0], context_);
  }
}

// A frame that starts with its partition has a value if it has the value's first row. So a filter
// can do the work of DISTINCT.
void FrameStates::KeepFirstOccurrences(const WindowRows& rows) {
  Vector is_first = Vector::Flat(TypeId::kBoolean, input_.rows);
  std::fill_n(is_first.mutable_values<int64_t>(), input_.rows, 0);
  for (const auto [row, first_from] : FindOccurrences(state_, input_, context_)) {
    is_first.mutable_values<int64_t>()[row] = first_from <= rows.partitions().StartAt(row) ? 1 : 0;
  }
  state_.distinct = false;
  state_.filter = MakeColumn(input_.columns.size(), TypeId::kBoolean);
  input_.columns.push_back(std::move(is_first));
}

size_t FrameStates::RowsThatFit(size_t first, size_t count) const {
  const bool keeps_values = !state_.kind->fits_rollups || state_.distinct;
  if (all_states_ || (!keeps_values && count <= states_at_once_)) return count;
  constexpr size_t kMostValues = 1 << 18;
  size_t values = 0;
  size_t states = 0;
  for (size_t row = first; row < first + count; ++row) {
    if (row > first && frames_.size() == 1 && frames_[0][row] == frames_[0][row - 1]) continue;
    for (const std::vector<RowRange>& piece : frames_) values += piece[row].size();
    const bool is_full = ++states > states_at_once_ || (keeps_values && values > kMostValues);
    if (is_full && row > first) return row - first;
  }
  return count;
}

Vector FrameStates::Compute(size_t first, size_t count) {
  if (all_states_) return all_states_->Slice(first, count);
  if (frames_.size() > 1) return ComputeFromPieces(first, count);
  std::vector<RowRange> frames;
  std::vector<uint32_t> codes;
  size_t frame_rows = 0;
  for (const RowRange frame : std::span(frames_[0]).subspan(first, count)) {
    if (frames.empty() || frame != frames.back()) {
      frames.push_back(frame);
      frame_rows += frame.size();
    }
    codes.push_back(frames.size() - 1);
  }
  if (frames.size() > 1 || last_states_.size() == 0 || frames[0] != last_frame_) {
    StateColumn states(state_, context_);
    states.Resize(frames.size());
    const bool overlap = frames.size() > 1 && frames[0].end > frames[1].begin;
    if (state_.kind->fits_rollups && (overlap || last_frame_.end > frames.back().begin) &&
        frame_rows > size_t{2} * kFanOut * count) {
      MergeNodes(frames, states);
    } else {
      ConsumeRows(frames, states);
    }
    NoteSize(states, frames.size());
    last_states_ = states.Finish(0, frames.size());
    last_frame_ = frames.back();
  }
  if (frames.size() == 1) return last_states_.Repeat(last_states_.size() - 1, count);
  if (frames.size() == count) return last_states_;
  Vector out = Vector::Dictionary(std::make_shared<Vector>(last_states_), count);
  std::ranges::copy(codes, out.mutable_codes());
  return out;
}

Vector FrameStates::ComputeFromPieces(size_t first, size_t count) {
  StateColumn states(state_, context_);
  states.Resize(count);
  for (const std::vector<RowRange>& piece : frames_) {
    const auto ranges = std::span(piece).subspan(first, count);
    if (state_.kind->fits_rollups && !state_.distinct) {
      MergeNodes(ranges, states);
    } else {
      ConsumeRows(ranges, states);
    }
  }
  NoteSize(states, count);
  return states.Finish(0, count);
}

// A sketch may take megabytes, which shows only once some have been made.
void FrameStates::NoteSize(const StateColumn& states, size_t count) {
  constexpr size_t kMostBytes = 4 << 20;
  if (state_.type() != TypeId::kBlob) return;
  const size_t that_fit = kMostBytes / (1 + states.Bytes() / count);
  states_at_once_ = std::clamp<size_t>(that_fit, 1, std::min(kBatchRows, 8 * states_at_once_));
}

void FrameStates::ConsumeRows(std::span<const RowRange> frames, StateColumn& states) {
  Parts parts;
  for (uint32_t i = 0; i < frames.size(); ++i) {
    for (RowRange rest = frames[i]; rest.size() > 0;) {
      const uint32_t end = rest.begin + std::min(rest.size(), kBatchRows);
      parts.Add({std::exchange(rest.begin, end), end}, i);
      if (parts.nodes.size() >= kBatchRows) Feed(0, std::exchange(parts, {}), states);
    }
  }
  Feed(0, parts, states);
}

// A frame is its ragged start at each level going up, and then its ragged end coming down.
void FrameStates::MergeNodes(std::span<const RowRange> frames, StateColumn& states) {
  std::vector<RowRange> rests(frames.begin(), frames.end());
  std::vector<Parts> ends;
  for (bool any_left = true; any_left;) {
    const size_t level = ends.size();
    if (level > levels_.size()) AddLevel();
    Parts starts;
    ends.emplace_back();
    any_left = false;
    for (uint32_t i = 0; i < rests.size(); ++i) {
      const auto [begin, end] = rests[i];
      const auto low = std::min<uint32_t>(CeilDiv(begin, kFanOut) * kFanOut, end);
      const uint32_t high = std::max(low, end / kFanOut * kFanOut);
      starts.Add({begin, low}, i);
      ends.back().Add({high, end}, i);
      rests[i] = {low / kFanOut, high / kFanOut};
      any_left = any_left || low < high;
    }
    Feed(level, starts, states);
  }
  for (size_t level = ends.size(); level-- > 0;) Feed(level, ends[level], states);
}

void FrameStates::Feed(size_t level, const Parts& parts, StateColumn& states) const {
  if (parts.nodes.empty()) return;
  context_.CheckCancelled();
  const Groups groups = {parts.frames.data(), parts.frames.size()};
  if (level == 0) return states.Consume(groups, input_.Take(parts.nodes));
  states.Merge(groups, levels_[level - 1].Take(parts.nodes));
}

void FrameStates::AddLevel() {
  const size_t nodes = (levels_.empty() ? input_.rows : levels_.back().size()) / kFanOut;
  VectorBuilder level(state_.type());
  for (size_t first = 0, count = 0; first < nodes; first += count) {
    count = std::min(states_at_once_, nodes - first);
    Parts children;
    for (uint32_t i = 0; i < count; ++i) {
      const uint32_t child = (first + i) * kFanOut;
      children.Add({child, child + kFanOut}, i);
    }
    StateColumn states(state_, context_);
    states.Resize(count);
    Feed(levels_.size(), children, states);
    const Vector exported = states.Export(0, count);
    if (first == 0) level = VectorBuilder(exported.type());
    level.Append(exported);
    NoteSize(states, count);
  }
  levels_.push_back(level.Finish());
}

}  // namespace quern::internal
