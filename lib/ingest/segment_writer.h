// Turns a stream of one layout's rows into segments, in bounded memory whatever their order.
#pragma once

#include <variant>

#include "base/mutex.h"
#include "column/source.h"
#include "ingest/segment_pool.h"

namespace quern::internal {

// Where segments are cut in time: nowhere; at the edges of partitions, though neighbours with few
// rows share a segment; or at exactly these times, which go up.
using TimeCuts = std::variant<std::monostate, TimeGrain, std::vector<int64_t>>;

// By the table's partitions, if it has any.
TimeCuts PartitionCuts(const Table& table);

// `context` outlives it.
class SegmentWriter {
 public:
  SegmentWriter(SegmentTarget target, SegmentShape shape, TimeCuts cuts, const Context& context);
  ~SegmentWriter();

  // A lane is below context.threads(), and on one thread at a time. Rows without a sort key keep
  // the order of their pieces.
  void Consume(size_t lane, const Batch& batch);
  void Consume(Source& rows);

  // As SegmentPool::Finish.
  std::vector<LiveSegment> Finish();

 private:
  struct Stage;
  struct Lane;

  TimeSpan RangeOf(int64_t time) const;
  void Route(Lane& lane, const Batch& batch);
  Stage& StageOf(Lane& lane, int64_t range);
  void Promote(Lane& lane, Stage& stage);
  void PromoteStragglers(Lane& lane);
  void Empty(std::span<Lane> lanes, bool for_good);
  void AddInOrder(const Batch& batch);

  const SegmentShape shape_;
  const TimeCuts cuts_;
  const Context& context_;
  const size_t segment_rows_;
  const size_t lane_bytes_;  // What a lane may hold back.
  SegmentPool pool_;
  std::vector<Lane> lanes_;

  // For rows without a sort key: those that wait for earlier pieces to catch up.
  Mutex waiting_mutex_;
  std::multimap<uint64_t, Batch> waiting_ ABSL_GUARDED_BY(waiting_mutex_);
  size_t waiting_bytes_ ABSL_GUARDED_BY(waiting_mutex_) = 0;
  uint64_t released_ ABSL_GUARDED_BY(waiting_mutex_) = 0;
};

}  // namespace quern::internal
