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

  // Calls set(row, edge) for each row of a partition.
  template <typename Set>
  void ForEachRow(RowRange partition, Set set) const {
    const uint32_t first = partition.begin;
    const uint32_t end = partition.end;
    const auto for_each = [&](auto edge_of) {
      for (uint32_t row = first; row < end; ++row) set(row, static_cast<uint32_t>(edge_of(row)));
    };
    if (edge_ == Edge::kUnboundedPreceding) return for_each([=](uint32_t) { return first; });
    if (edge_ == Edge::kUnboundedFollowing) return for_each([=](uint32_t) { return end; });
    const int64_t distance = steps_ + past_;
    if (unit_ == WindowFrame::Unit::kRows) {
      return for_each(
          [=](uint32_t row) { return std::clamp<int64_t>(row + distance, first, end); });
    }
    if (values_.size() == 0) {
      const EqualRuns& peers = rows_.peers();
      return for_each([&](uint32_t row) {
        return peers.starts[std::clamp<int64_t>(peers.of_row[row] + distance, peers.of_row[first],
                                                peers.of_row[end - 1] + 1)];
      });
    }

    // Walks on from the last row's edge, which is near. Adding months can make it go back.
    const auto walk = [&](auto is_before) {
      uint32_t found = first;
      for_each([&](uint32_t row) {
        while (found > first && !is_before(found - 1, row)) --found;
        while (found < end && is_before(found, row)) ++found;
        return found;
      });
    };
    const SortKey& key = rows_.order_by[0];
    if (PhysicalOf(values_.type()) == Physical::kInt && !key.descending &&
        values_.nulls() == nullptr && limits_.nulls() == nullptr) {
      return walk([values = values_.values<int64_t>(), limits = limits_.values<int64_t>(),
                   past = past_ != 0](uint32_t other, uint32_t row) {
        return past ? values[other] <= limits[row] : values[other] < limits[row];
      });
    }
    walk([&](uint32_t other, uint32_t row) {
      return CompareByKey(key, values_, other, limits_, row) < past_;
    });
  }

 private:
  const WindowRows& rows_;
  const WindowFrame::Unit unit_;
  const Edge edge_;
  const int past_;
  int64_t steps_ = 0;
  Vector values_;  // For RANGE with an offset: the order key,
  Vector limits_;  // and the same moved by the offset.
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

const EqualRuns& WindowRows::partitions() const {
  if (!partitions_.of_row.empty()) return partitions_;
  partitions_.of_row.reserve(batch.rows);
  uint32_t number = 0;
  ForEachPartition([&](RowRange rows) { partitions_.of_row.resize(rows.end, number++); });
  return partitions_;
}

const EqualRuns& WindowRows::peers() const {
  if (!peers_.of_row.empty()) return peers_;
  std::vector<uint8_t> changes(batch.rows);
  ForEachPartition([&](RowRange rows) { changes[rows.begin] = 1; });
  return peers_ = CutIntoRuns(batch, order_by, changes);
}

const FramePieces& WindowRows::Frames(const WindowFrame& frame, const Context& context) const {
  if (last_frame_ == frame) return last_frames_;
  context.CheckCancelled();
  const FrameEdge start(*this, frame.unit, frame.start, /*is_end=*/false, context);
  const FrameEdge end(*this, frame.unit, frame.end, /*is_end=*/true, context);
  std::vector<RowRange> frames(batch.rows);
  ForEachPartition([&, out = frames.data()](RowRange partition) {
    start.ForEachRow(partition, [out](uint32_t row, uint32_t edge) { out[row].begin = edge; });
    end.ForEachRow(partition, [out](uint32_t row, uint32_t edge) {
      out[row].end = std::max(out[row].begin, edge);
    });
  });
  last_frame_.reset();
  last_frames_.clear();
  if (frame.exclusion == WindowFrame::Exclusion::kNoOthers) {
    last_frames_.push_back(std::move(frames));
  } else {
    last_frames_ = CutOut(frame.exclusion, frames, peers());
  }
  last_frame_ = frame;
  return last_frames_;
}

}  // namespace quern::internal
