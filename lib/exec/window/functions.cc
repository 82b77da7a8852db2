#include "exec/window/functions.h"

#include <algorithm>

#include "base/error.h"
#include "exec/project.h"
#include "exec/stream.h"
#include "exec/window/behaviour.h"
#include "exec/window/frame_states.h"
#include "exec/window/quantiles.h"
#include "exec/window/sliding.h"
#include "function/state_column.h"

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

// Without `kNeedsPeers`, the members about peers are zero.
template <bool kNeedsPeers = true, typename Rank>
Vector RankEachRow(const WindowRows& rows, Rank rank) {
  using T = decltype(rank(Standing{}));
  Vector out =
      Vector::Flat(std::is_same_v<T, double> ? TypeId::kDouble : TypeId::kBigInt, rows.batch.rows);
  const EqualRuns* peers = kNeedsPeers ? &rows.peers() : nullptr;
  const WindowRows::Offsets offsets = rows.offsets;
  rows.ForEachPartition([&, values = out.mutable_values<T>()](RowRange partition) {
    const int64_t first = partition.begin - offsets.rows_before;
    for (uint32_t row = partition.begin; row < partition.end; ++row) {
      Standing at = {row - first, partition.end + offsets.rows_after - first, 0, 0, 0};
      if constexpr (kNeedsPeers) {
        at.first_peer = peers->StartAt(row) - first;
        at.past_peers = peers->EndAt(row) - first;
        at.peer_group =
            offsets.peer_groups_before + peers->of_row[row] - peers->of_row[partition.begin];
      }
      values[row] = rank(at);
    }
  });
  return out;
}

double Fraction(int64_t part, int64_t whole) {
  return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// The first tiles get one more row each if the rows do not divide evenly.
Vector TileEachRow(const WindowRows& rows, const Vector& tile_counts) {
  size_t row = 0;
  Vector out = RankEachRow<false>(rows, [&](const Standing& at) -> int64_t {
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

// lag or lead by a fixed number of rows: the values, shifted within each partition.
Vector ShiftValues(const Vector& given, Int128 steps, const Vector& otherwise,
                   const WindowRows& rows) {
  const Vector values = given.Flatten();
  Vector out = Vector::Flat(values.type(), values.size());
  WithPhysical(values.type(), [&]<typename T>(T) {
    T* to = out.mutable_values<T>();
    uint8_t* nulls =
        values.nulls() != nullptr || otherwise.nulls() != nullptr ? out.mutable_nulls() : nullptr;
    rows.ForEachPartition([&](RowRange partition) {
      const auto distance =
          static_cast<uint32_t>(std::min<Int128>(steps < 0 ? -steps : steps, partition.size()));
      const size_t count = partition.size() - distance;
      const uint32_t from = partition.begin + (steps > 0 ? distance : 0);
      const uint32_t first = partition.begin + (steps > 0 ? 0 : distance);
      std::copy_n(values.values<T>() + from, count, to + first);
      if (values.nulls() != nullptr) std::copy_n(values.nulls() + from, count, nulls + first);

      const uint32_t first_outside = steps > 0 ? partition.end - distance : partition.begin;
      for (uint32_t row = first_outside; row < first_outside + distance; ++row) {
        to[row] = otherwise.At<T>(row);
        if (otherwise.IsNull(row)) nulls[row] = 1;
      }
    });
    if constexpr (std::is_same_v<T, std::string_view>) {
      out.Retain(values);
      out.Retain(otherwise);
    }
  });
  return out;
}

Vector PickNeighbours(const WindowCall& call, std::span<const Vector> args,
                      const WindowRows& rows) {
  const int direction = call.function == "lead" ? 1 : -1;
  if (!call.ignore_nulls && (args.size() == 1 || (args[1].is_constant() && !args[1].IsNull(0)))) {
    const Int128 steps = Int128{args.size() > 1 ? args[1].At<int64_t>(0) : 1} * direction;
    const Vector null = Vector::Constant(Datum::Null(args[0].type()), rows.batch.rows);
    return ShiftValues(args[0], steps, args.size() > 2 ? args[2] : null, rows);
  }
  ValuePicker picker(args[0], call.ignore_nulls);
  for (uint32_t row = 0; row < rows.batch.rows; ++row) {
    const Int128 steps = Int128{args.size() > 1 ? args[1].At<int64_t>(row) : 1} * direction;
    if (args.size() > 1 && args[1].IsNull(row)) {
      picker.PickNull();
    } else if (steps > 0) {
      picker.PickNth(RowRange{row + 1, rows.partitions().EndAt(row)}, steps);
    } else if (steps < 0) {
      picker.PickNth(RowRange{rows.partitions().StartAt(row), row}, steps);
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

bool SpansWholePartition(const WindowFrame& frame, const WindowRows& rows) {
  using Edge = WindowFrame::Edge;
  const bool all_are_peers = rows.order_by.empty() && frame.unit != WindowFrame::Unit::kRows;
  return frame.exclusion == WindowFrame::Exclusion::kNoOthers &&
         frame.start.edge == Edge::kUnboundedPreceding &&
         (frame.end.edge == Edge::kUnboundedFollowing ||
          (all_are_peers && frame.end.edge == Edge::kCurrentRow));
}

// One state for each partition, as a dictionary, so that it is also finished only once.
Vector StatesOfPartitions(const State& state, const WindowRows& rows, const Context& context) {
  constexpr size_t kLeastRowsOfLongPartition = 256;
  const EqualRuns& partitions = rows.partitions();
  const size_t count = partitions.starts.size() - 1;
  StateColumn states(state, context);
  states.Resize(count);
  for (size_t first = 0, size = 0; first < rows.batch.rows; first += size) {
    context.CheckCancelled();
    const size_t left = partitions.EndAt(first) - first;
    const bool is_one_group = left >= kLeastRowsOfLongPartition;
    size = std::min(kBatchRows, is_one_group ? left : rows.batch.rows - first);
    const uint32_t* ids = &partitions.of_row[first];
    states.Consume({is_one_group ? nullptr : ids, size, *ids}, rows.batch.Slice(first, size));
  }
  Vector coded =
      Vector::Dictionary(std::make_shared<const Vector>(states.Finish(0, count)), rows.batch.rows);
  std::ranges::copy(partitions.of_row, coded.mutable_codes());
  return coded;
}

Vector StatesOfFrames(const WindowCall& call, const WindowRows& rows, const Context& context) {
  if (SpansWholePartition(call.frame, rows)) return StatesOfPartitions(*call.state, rows, context);
  if (std::optional<Vector> sliding = TrySlidingStates(call, rows, context)) return *sliding;
  FrameStates states(call, rows, context);
  std::vector<Batch> parts;
  for (size_t first = 0, count = 0; first < rows.batch.rows; first += count) {
    count = states.RowsThatFit(first, std::min(kBatchRows, rows.batch.rows - first));
    parts.push_back({{states.Compute(first, count)}, count});
  }
  return Concatenate(std::move(parts)).columns[0];
}

}  // namespace

bool HasLargeStates(const WindowCall& call) {
  return call.state && (!call.state->kind->fits_rollups || call.state->type() == TypeId::kBlob);
}

Vector ComputeWindowCall(const WindowCall& call, const WindowRows& rows, const Context& context) {
  if (call.state) return StatesOfFrames(call, rows, context);
  const std::string& name = call.function;
  if (name == "row_number") return RankEachRow<false>(rows, [](Standing at) { return at.row + 1; });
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
