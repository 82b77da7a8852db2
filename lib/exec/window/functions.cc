#include "exec/window/functions.h"

#include <algorithm>

#include "base/error.h"
#include "exec/project.h"
#include "exec/stream.h"
#include "exec/window/behaviour.h"
#include "exec/window/quantiles.h"

namespace quern::internal {
namespace {

// Where a row stands in its partition. All count from 0.
struct Standing {
  int64_t row;
  int64_t rows;
  int64_t first_peer;
  int64_t past_peers;
  int64_t peer_group;
};

template <typename Rank>
Vector RankEachRow(const WindowRows& rows, Rank rank) {
  using T = decltype(rank(Standing{}));
  Vector out =
      Vector::Flat(std::is_same_v<T, double> ? TypeId::kDouble : TypeId::kBigInt, rows.batch.rows);
  for (uint32_t row = 0; row < rows.batch.rows; ++row) {
    const uint32_t first = rows.partitions.StartAt(row);
    out.mutable_values<T>()[row] =
        rank({row - first, rows.partitions.EndAt(row) - first, rows.peers.StartAt(row) - first,
              rows.peers.EndAt(row) - first, rows.peers.of_row[row] - rows.peers.of_row[first]});
  }
  return out;
}

double Fraction(int64_t part, int64_t whole) {
  return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// The first tiles get one more row each if the rows do not divide evenly.
Vector TileEachRow(const WindowRows& rows, const Vector& tile_counts) {
  size_t row = 0;
  Vector out = RankEachRow(rows, [&](const Standing& at) -> int64_t {
    const int64_t tiles = tile_counts.IsNull(row) ? 1 : tile_counts.At<int64_t>(row);
    ++row;
    if (tiles < 1) Fail(ErrorCode::kData, "ntile needs at least 1 tile, not ", tiles);
    const int64_t size = at.rows / tiles;
    const int64_t large = at.rows % tiles;
    const int64_t in_large = large * (size + 1);
    return 1 + (at.row < in_large ? at.row / (size + 1) : large + (at.row - in_large) / size);
  });
  for (row = 0; row < out.size(); ++row) {
    if (tile_counts.IsNull(row)) out.SetNull(row);
  }
  return out;
}

// Picks for each row the value of another. With IGNORE NULLS, only rows with values are counted.
class ValuePicker {
 public:
  ValuePicker(const Vector& values, bool ignore_nulls) : values_(values) {
    for (uint32_t row = 0; row < values.size(); ++row) {
      counted_before_.push_back(counted_.size());
      if (!ignore_nulls || !values.IsNull(row)) counted_.push_back(row);
    }
    counted_before_.push_back(counted_.size());
  }

  // These choose for the next row. `n` counts from 1 at the start, or from -1 at the end.
  void PickNth(RowRange range, Int128 n) {
    const int64_t first = counted_before_[range.begin];
    const int64_t end = counted_before_[range.end];
    const Int128 at = n > 0 ? first + n - 1 : end + n;
    picked_.push_back(at >= first && at < end ? counted_[static_cast<size_t>(at)]
                                              : values_.size() + picked_.size());
  }
  void PickNth(const FramePieces& frames, Int128 n) {
    const size_t row = picked_.size();
    for (size_t passed = 0;; ++passed) {
      const RowRange piece = frames[n > 0 ? passed : frames.size() - 1 - passed][row];
      const int64_t size = counted_before_[piece.end] - counted_before_[piece.begin];
      if (passed + 1 == frames.size() || (n <= size && -n <= size)) return PickNth(piece, n);
      n += n > 0 ? -size : size;
    }
  }
  void PickItself() { picked_.push_back(picked_.size()); }
  void PickNull() { picked_.push_back(2 * values_.size()); }

  // `otherwise` is for the rows whose range has no such value.
  Vector Finish(const Vector* otherwise) const {
    const size_t rows = values_.size();
    const Vector nulls = Vector::Constant(Datum::Null(values_.type()), rows);
    const Batch choices = Concatenate({{{values_}, rows},
                                       {{otherwise != nullptr ? *otherwise : nulls}, rows},
                                       {{nulls.Slice(0, 1)}, 1}});
    return choices.columns[0].Take(picked_);
  }

 private:
  const Vector& values_;
  std::vector<uint32_t> counted_;
  std::vector<uint32_t> counted_before_;
  std::vector<uint32_t> picked_;
};

Vector PickNeighbours(const WindowCall& call, std::span<const Vector> args,
                      const WindowRows& rows) {
  ValuePicker picker(args[0], call.ignore_nulls);
  const int direction = call.function == "lead" ? 1 : -1;
  for (uint32_t row = 0; row < rows.batch.rows; ++row) {
    const Int128 steps = Int128{args.size() > 1 ? args[1].At<int64_t>(row) : 1} * direction;
    if (args.size() > 1 && args[1].IsNull(row)) {
      picker.PickNull();
    } else if (steps > 0) {
      picker.PickNth(RowRange{row + 1, rows.partitions.EndAt(row)}, steps);
    } else if (steps < 0) {
      picker.PickNth(RowRange{rows.partitions.StartAt(row), row}, steps);
    } else {
      picker.PickItself();
    }
  }
  return picker.Finish(args.size() > 2 ? &args[2] : nullptr);
}

Vector PickFromFrames(const WindowCall& call, std::span<const Vector> args,
                      const FramePieces& frames) {
  ValuePicker picker(args[0], call.ignore_nulls);
  const int end = call.function == "last_value" ? -1 : 1;
  for (size_t row = 0; row < frames[0].size(); ++row) {
    if (args.size() > 1 && (args[1].IsNull(row) || args[1].At<int64_t>(row) < 1)) {
      picker.PickNull();
    } else {
      picker.PickNth(frames, args.size() > 1 ? args[1].At<int64_t>(row) : end);
    }
  }
  return picker.Finish(nullptr);
}

}  // namespace

Vector ComputeWindowFunction(const WindowCall& call, const WindowRows& rows,
                             const Context& context) {
  const std::string& name = call.function;
  if (name == "row_number") return RankEachRow(rows, [](Standing at) { return at.row + 1; });
  if (name == "rank") return RankEachRow(rows, [](Standing at) { return at.first_peer + 1; });
  if (name == "dense_rank") return RankEachRow(rows, [](Standing at) { return at.peer_group + 1; });
  if (name == "percent_rank") {
    return RankEachRow(rows, [](Standing at) { return Fraction(at.first_peer, at.rows - 1); });
  }
  if (name == "cume_dist") {
    return RankEachRow(rows, [](Standing at) { return Fraction(at.past_peers, at.rows); });
  }
  const std::vector<Vector> args = Project(call.args, rows.batch, context).columns;
  if (name == "ntile") return TileEachRow(rows, args[0]);
  if (name == "quantile_cont" || name == "quantile_disc") {
    return QuantilesOfFrames(args[0].Flatten(), args[1].At<double>(0), name == "quantile_cont",
                             args[2].At<int64_t>(0) != 0, rows.Frames(call.frame, context),
                             context);
  }
  if (name == "mode") {
    return ModesOfFrames(args[0].Flatten(), rows.Frames(call.frame, context), context);
  }
  if (name == "window_funnel") {
    return FunnelsOfFrames(args[1], std::span(args).subspan(2), args[0].At<int64_t>(0),
                           rows.Frames(call.frame, context)[0], context);
  }
  if (name == "session_count") {
    return SessionCountsOfFrames(args[0], args[1].At<int64_t>(0), rows.Frames(call.frame, context),
                                 context);
  }
  if (name == "lag" || name == "lead") return PickNeighbours(call, args, rows);
  return PickFromFrames(call, args, rows.Frames(call.frame, context));
}

}  // namespace quern::internal
