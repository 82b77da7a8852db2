#include "exec/window/partitions.h"

#include <algorithm>
#include <array>

#include "exec/sort/row_order.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

using Edge = WindowFrame::Edge;

// `changes` has a 1 for each row that is known to start a run, and gains those that `keys` start.
EqualRuns CutIntoRuns(const Batch& batch, std::span<const SortKey> keys,
                      std::vector<uint8_t>& changes) {
  for (const SortKey& key : keys) {
    const Vector& column = batch.columns[key.column];
    WithPhysical(column.type(), [&]<typename T>(T) {
      const T* values = column.values<T>();
      const uint8_t* nulls = column.nulls();
      for (size_t row = 1; row < batch.rows; ++row) {
        const bool has_null = nulls != nullptr && (nulls[row - 1] | nulls[row]) != 0;
        if (has_null ? nulls[row - 1] != nulls[row] : !Equal(values[row - 1], values[row])) {
          changes[row] = 1;
        }
      }
    });
  }
  EqualRuns runs{std::vector<uint32_t>(batch.rows)};
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (changes[row] != 0) runs.starts.push_back(row);
    runs.of_row[row] = runs.starts.size() - 1;
  }
  runs.starts.push_back(batch.rows);
  return runs;
}

// Finds one edge of each row's frame: its first row, or the row after its last.
class FrameEdge {
 public:
  FrameEdge(const WindowRows& rows, WindowFrame::Unit unit, const WindowFrame::Bound& bound,
            bool is_end, const Context& context)
      : rows_(rows), unit_(unit), edge_(bound.edge), past_(is_end ? 1 : 0) {
    if (edge_ != Edge::kPreceding && edge_ != Edge::kFollowing) return;
    if (unit_ != WindowFrame::Unit::kRange) {
      const auto offset = std::clamp<int64_t>(bound.offset.as<int64_t>(), 0, UINT32_MAX);
      steps_ = edge_ == Edge::kPreceding ? -offset : offset;
      return;
    }
    const SortKey& key = rows.order_by[0];
    const ExprPtr value = MakeColumn(key.column, rows.batch.columns[key.column].type());
    const bool is_lower = (edge_ == Edge::kPreceding) != key.descending;
    std::array compared = {value,
                           MakeCall(is_lower ? "-" : "+", {value, MakeConstant(bound.offset)})};
    Unify(compared, "a RANGE frame");
    values_ = Evaluate(*compared[0], rows.batch, context).Flatten();
    limits_ = Evaluate(*compared[1], rows.batch, context).Flatten();
  }

  uint32_t At(uint32_t row) {
    const uint32_t first = rows_.partitions.StartAt(row);
    const uint32_t end = rows_.partitions.EndAt(row);
    if (edge_ == Edge::kUnboundedPreceding) return first;
    if (edge_ == Edge::kUnboundedFollowing) return end;
    if (unit_ == WindowFrame::Unit::kRows) {
      return std::clamp<int64_t>(row + steps_ + past_, first, end);
    }
    if (values_.size() > 0) return FindLimit(row, first, end);
    const EqualRuns& peers = rows_.peers;
    return peers.starts[std::clamp<int64_t>(peers.of_row[row] + steps_ + past_, peers.of_row[first],
                                            peers.of_row[end - 1] + 1)];
  }

 private:
  // Walks on from the last row's edge, which is near. Adding months can make it go back.
  uint32_t FindLimit(uint32_t row, uint32_t first, uint32_t end) {
    const auto is_before = [&](uint32_t other) {
      return CompareByKey(rows_.order_by[0], values_, other, limits_, row) < past_;
    };
    found_ = std::max(found_, first);
    while (found_ > first && !is_before(found_ - 1)) --found_;
    while (found_ < end && is_before(found_)) ++found_;
    return found_;
  }

  const WindowRows& rows_;
  const WindowFrame::Unit unit_;
  const Edge edge_;
  const int past_;
  int64_t steps_ = 0;
  Vector values_;  // For RANGE with an offset: the order key,
  Vector limits_;  // and the same moved by the offset.
  uint32_t found_ = 0;
};

// What lies before the rows that are left out, the current row if it stays, and what lies after.
FramePieces CutOut(WindowFrame::Exclusion exclusion, std::span<const RowRange> frames,
                   const EqualRuns& peers) {
  const bool keeps_row = exclusion == WindowFrame::Exclusion::kTies;
  FramePieces pieces(keeps_row ? 3 : 2);
  for (uint32_t row = 0; row < frames.size(); ++row) {
    const RowRange frame = frames[row];
    const auto within = [frame](uint32_t at) { return std::clamp(at, frame.begin, frame.end); };
    const RowRange hole = exclusion == WindowFrame::Exclusion::kCurrentRow
                              ? RowRange{row, row + 1}
                              : RowRange{peers.StartAt(row), peers.EndAt(row)};
    pieces.front().push_back({frame.begin, within(hole.begin)});
    if (keeps_row) pieces[1].push_back({within(row), within(row + 1)});
    pieces.back().push_back({within(hole.end), frame.end});
  }
  return pieces;
}

}  // namespace

WindowRows::WindowRows(Batch batch, const WindowSpec& spec)
    : batch(std::move(batch)), order_by(spec.order_by) {
  std::vector<uint8_t> changes(this->batch.rows);
  changes[0] = 1;
  partitions = CutIntoRuns(this->batch, spec.partition_by, changes);
  peers = CutIntoRuns(this->batch, spec.order_by, changes);
}

FramePieces WindowRows::Frames(const WindowFrame& frame, const Context& context) const {
  FrameEdge start(*this, frame.unit, frame.start, /*is_end=*/false, context);
  FrameEdge end(*this, frame.unit, frame.end, /*is_end=*/true, context);
  std::vector<RowRange> frames(batch.rows);
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (row % kBatchRows == 0) context.CheckCancelled();
    const uint32_t begin = start.At(row);
    frames[row] = {begin, std::max(begin, end.At(row))};
  }
  if (frame.exclusion != WindowFrame::Exclusion::kNoOthers) {
    return CutOut(frame.exclusion, frames, peers);
  }
  FramePieces whole;
  whole.push_back(std::move(frames));
  return whole;
}

}  // namespace quern::internal
