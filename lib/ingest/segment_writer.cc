#include "ingest/segment_writer.h"

#include <algorithm>
#include <unordered_map>

#include "catalog/layouts.h"
#include "column/vector_builder.h"
#include "ingest/row_times.h"

namespace quern::internal {
namespace {

// As shares of a full segment: a partition with this many rows in one lane gets segments of its
// own, and sparser ones are gathered up to this many.
constexpr size_t kDenseShare = 64;
constexpr size_t kGatheredShare = 4;
// A range that has had no rows for this many batches is probably over.
constexpr size_t kBatchesToSettle = 8;

}  // namespace

// One lane's rows of one range of time. They wait here until there are enough to be worth a call,
// and until it is known whether the range is dense.
struct SegmentWriter::Stage {
  void AddPicked(const Batch& batch) {
    // Many rows stay a piece of their own, or they could not be put in order with other lanes'.
    if (picked.size() >= kBatchRows / 2) Close();
    if (columns.empty()) {
      for (const Vector& column : batch.columns) columns.emplace_back(column.type());
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      bytes -= columns[i].Bytes();
      columns[i].Append(batch.columns[i], picked);
      bytes += columns[i].Bytes();
    }
    rows += picked.size();
    piece = batch.piece;
    picked.clear();
  }

  void Close() {
    if (columns.empty()) return;
    Batch& batch = closed.emplace_back(Batch{.rows = columns.front().size(), .piece = piece});
    for (VectorBuilder& column : columns) batch.columns.push_back(column.Finish());
    columns.clear();
  }

  std::vector<Batch> Release() {
    Close();
    rows = bytes = 0;
    return std::exchange(closed, {});
  }

  int64_t range = 0;  // Its start.
  bool dense = false;
  std::vector<Batch> closed;
  std::vector<VectorBuilder> columns;  // The rows after those.
  size_t rows = 0;
  size_t bytes = 0;
  uint64_t piece = 0;
  uint64_t last_batch = 0;
  std::vector<uint32_t> picked;  // Of the batch that is being routed.
};

struct SegmentWriter::Lane {
  std::unordered_map<int64_t, Stage> stages;
  size_t bytes = 0;
  uint64_t batches = 0;
  uint64_t swept_at = 0;
};

TimeCuts PartitionCuts(const Table& table) {
  return table.time ? TimeCuts(table.time->grain) : TimeCuts();
}

SegmentWriter::SegmentWriter(SegmentTarget target, SegmentShape shape, TimeCuts cuts,
                             const Context& context)
    : shape_(std::move(shape)),
      cuts_(std::move(cuts)),
      context_(context),
      segment_rows_(target.rows),
      lane_bytes_(target.memory / 2 / std::max<size_t>(context.threads(), 2)),
      pool_(target, shape_, context),
      lanes_(context.threads()) {}

SegmentWriter::~SegmentWriter() = default;

void SegmentWriter::Consume(Source& rows) {
  Drain(rows, context_, [&](size_t lane, const Batch& batch) { Consume(lane, batch); });
}

void SegmentWriter::Consume(size_t lane, const Batch& batch) {
  const size_t most = std::min(4 * kBatchRows, segment_rows_);
  if (batch.rows > most) {
    for (size_t first = 0; first < batch.rows; first += most) {
      Batch part = batch.Slice(first, std::min(most, batch.rows - first));
      part.piece = batch.piece;
      Consume(lane, part);
    }
  } else if (batch.rows == 0) {
    return;
  } else if (shape_.sort_key.empty()) {
    AddInOrder(batch);
  } else if (std::holds_alternative<std::monostate>(cuts_)) {
    pool_.Add(0, batch);
  } else {
    Route(lanes_[lane], batch);
  }
}

// A segment orders its own rows by piece. This decides which segment a batch goes to, so the order
// holds across segments too, unless one lane falls further behind than the waiting batches have
// memory for.
void SegmentWriter::AddInOrder(const Batch& batch) {
  if (lanes_.size() == 1) return pool_.Add(0, batch);
  const MutexLock lock(waiting_mutex_);
  waiting_.emplace(batch.piece, batch);
  waiting_bytes_ += batch.Bytes();
  while (waiting_bytes_ > lane_bytes_) {
    Batch first = std::move(waiting_.extract(waiting_.begin()).mapped());
    waiting_bytes_ -= first.Bytes();
    first.piece = released_++;
    // The next batch may go once this one has its segment.
    std::optional<MutexUnlock> unlock;
    pool_.Add(0, first, [&] { unlock.emplace(waiting_mutex_); });
  }
}

TimeSpan SegmentWriter::RangeOf(int64_t time) const {
  if (const auto* grain = std::get_if<TimeGrain>(&cuts_)) {
    return {grain->Floor(time), grain->Next(time)};
  }
  const auto& cuts = std::get<std::vector<int64_t>>(cuts_);
  const auto next = std::ranges::upper_bound(cuts, time);
  return {next == cuts.begin() ? kStartOfTime : next[-1], next == cuts.end() ? kEndOfTime : *next};
}

SegmentWriter::Stage& SegmentWriter::StageOf(Lane& lane, int64_t range) {
  const auto [place, is_new] = lane.stages.try_emplace(range);
  Stage& stage = place->second;
  if (is_new) {
    stage.range = range;
    stage.dense = !std::holds_alternative<TimeGrain>(cuts_) || pool_.HasSeen(range);
  }
  return stage;
}

void SegmentWriter::Route(Lane& lane, const Batch& batch) {
  ++lane.batches;
  const RowTimes times(batch.columns[PositionOf(shape_.columns, *shape_.time_column)]);
  if (const TimeSpan range = RangeOf(times.span().from); times.span().to <= range.to) {
    Stage& only = StageOf(lane, range.from);
    if (only.dense && (only.rows > 0 || batch.rows >= kBatchRows / 8)) {
      Promote(lane, only);
      return pool_.Add(range.from, batch);
    }
  }

  // The range of each slice of time that was seen lately, which spares most rows the calendar.
  struct Recent {
    TimeSpan range = {0, 0};
    Stage* stage = nullptr;
  };
  constexpr uint64_t kSlices = 1024;
  std::vector<Recent> recent(std::min<size_t>(kSlices, std::bit_ceil(batch.rows)));
  const auto offset_of = [&](int64_t time) {
    return static_cast<uint64_t>(time) - times.span().from;
  };
  const auto shift = std::bit_width(offset_of(times.span().to - 1) / recent.size());
  std::vector<Stage*> touched;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    const int64_t time = times[row];
    Recent& known = recent[offset_of(time) >> shift];
    if (time < known.range.from || time >= known.range.to) {
      known.range = RangeOf(time);
      known.stage = &StageOf(lane, known.range.from);
    }
    if (known.stage->picked.empty()) touched.push_back(known.stage);
    known.stage->picked.push_back(row);
  }

  for (Stage* stage : touched) {
    lane.bytes -= stage->bytes;
    stage->AddPicked(batch);
    lane.bytes += stage->bytes;
    stage->last_batch = lane.batches;
    const size_t enough = stage->dense ? kBatchRows * 3 / 4 : segment_rows_ / kDenseShare;
    if (stage->rows >= enough) Promote(lane, *stage);
  }
  if (lane.batches - lane.swept_at > kBatchesToSettle + lane.stages.size() / 64)
    PromoteStragglers(lane);
  if (lane.bytes > lane_bytes_) Empty({&lane, 1}, false);
}

// Input in the order of time leaves a few rows of each range behind. Were they to wait until that
// range's segment is written, they would need one of their own.
void SegmentWriter::PromoteStragglers(Lane& lane) {
  lane.swept_at = lane.batches;
  for (auto next = lane.stages.begin(); next != lane.stages.end();) {
    Stage& stage = next++->second;
    if (lane.batches - stage.last_batch < kBatchesToSettle) continue;
    if (!stage.dense && !pool_.HasSeen(stage.range)) continue;
    Promote(lane, stage);
    lane.stages.erase(int64_t{stage.range});
  }
}

void SegmentWriter::Promote(Lane& lane, Stage& stage) {
  stage.dense = true;
  lane.bytes -= stage.bytes;
  for (Batch& batch : stage.Release()) pool_.Add(stage.range, std::exchange(batch, {}));
}

void SegmentWriter::Empty(std::span<Lane> lanes, bool for_good) {
  std::map<int64_t, std::vector<Batch>> sparse;
  for (Lane& lane : lanes) {
    for (auto& [range, stage] : lane.stages) {
      // One that is still getting a fair share of the input will be dense in the end.
      const bool growing =
          !for_good && lane.batches - stage.last_batch < kBatchesToSettle && stage.rows >= 256;
      if (stage.dense || growing || pool_.HasSeen(range)) Promote(lane, stage);
      for (Batch& batch : stage.Release()) sparse[range].push_back(std::move(batch));
    }
    lane = {};
  }
  // Sparse ranges share a segment. Its key is a range's start plus 1, which no range has, since
  // they start on whole hours.
  int64_t key = 0;
  size_t gathered = 0;
  for (auto& [range, batches] : sparse) {
    if (gathered == 0) key = range + 1;
    for (Batch& batch : batches) {
      gathered += batch.rows;
      pool_.Add(key, std::exchange(batch, {}));
    }
    if (gathered >= segment_rows_ / kGatheredShare) gathered = 0;
  }
}

std::vector<LiveSegment> SegmentWriter::Finish() {
  const MutexLock lock(waiting_mutex_);
  for (auto& [piece, batch] : waiting_) {
    batch.piece = released_++;
    pool_.Add(0, std::exchange(batch, {}));
  }
  Empty(lanes_, true);
  return pool_.Finish();
}

}  // namespace quern::internal
