#include "ingest/table_writer.h"

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "ingest/key_writer.h"
#include "ingest/row_times.h"

namespace quern::internal {

TableWriter::TableWriter(SegmentTarget target, std::shared_ptr<const Table> table,
                         Grouping grouping, const Context& context)
    : table_(std::move(table)),
      context_(context),
      events_(target, ShapeOf(*table_, kEventsLayout), PartitionCuts(*table_), context_) {
  for (const Rollup& rollup : table_->rollups) {
    const size_t share = target.memory / (table_->keep_events ? 2 : 1) / table_->rollups.size();
    rollups_.emplace_back(SegmentTarget{target.files, target.rows, share}, *table_, rollup,
                          grouping, context_);
  }
}

void TableWriter::Consume(size_t lane, const Batch& events) {
  for (size_t layout = 0; layout < layouts(); ++layout) Consume(layout, lane, events);
}

void TableWriter::Consume(size_t layout, size_t lane, const Batch& events) {
  context_.CheckCancelled();
  const Layout& taker = layout == 0 ? table_->events : table_->rollups[layout - 1].layout;
  const Batch taken = EventsWithin(CoveredTime(taker), *table_, events);
  layout == 0 ? events_.Consume(lane, taken) : rollups_[layout - 1].Consume(lane, taken);
}

size_t TableWriter::LanesWorthUsing(size_t layout) const {
  if (layout == 0) return context_.threads();
  return CeilDiv(context_.threads(), rollups_.size() + table_->keep_events);
}

TableEdit TableWriter::Finish() {
  TableEdit edit;
  for (const uint64_t layout : ColumnarLayoutIds(*table_))
    edit.layouts.push_back({.layout = layout});
  context_.ForEach(edit.layouts.size(), [&](size_t i) {
    edit.layouts[i].added = i == 0 ? events_.Finish() : rollups_[i - 1].Finish();
  });
  return edit;
}

TableEdit TableWriter::WriteAll(std::vector<Batch> events) {
  Drain(*MakeBatchSource(CutIntoParts(std::move(events))), context_,
        [&](size_t lane, const Batch& part) { Consume(lane, part); });
  return Finish();
}

std::vector<Batch> CutIntoParts(std::vector<Batch> events) {
  std::vector<Batch> parts;
  for (const Batch& batch : events) {
    for (size_t first = 0; first < batch.rows; first += kPartRows) {
      parts.push_back(batch.Slice(first, std::min(kPartRows, batch.rows - first)));
    }
  }
  return parts;
}

TableEdit CombinedIfPossible(absl::FunctionRef<TableEdit(bool combines)> write) {
  try {
    return write(true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return write(false);
  }
}

TableEdit SealedTail(const std::shared_ptr<const Table>& table, SegmentTarget target,
                     const Context& context) {
  TableEdit edit = CombinedIfPossible([&](bool combines) {
    return TableWriter(target, table, combines ? Grouping::kByKeys : Grouping::kNone, context)
        .WriteAll(table->tail.Batches());
  });
  if (table->key) edit.layouts.push_back(SealKeys(*table, target.files, context));
  edit.tail_cuts = table->tail.Serials();
  edit.summary.changes_segments = true;
  return edit;
}

}  // namespace quern::internal
