#include "write/table_writer.h"

#include "catalog/layouts.h"
#include "write/row_times.h"

namespace quern::internal {

TableWriter::TableWriter(SegmentTarget target, std::shared_ptr<const Table> table,
                         const Context& context)
    : table_(std::move(table)),
      context_(context),
      events_(target, ShapeOf(*table_, kEventsLayout), PartitionCuts(*table_), context_) {
  for (const Rollup& rollup : table_->rollups) {
    const size_t share = target.memory / (table_->keep_events ? 2 : 1) / table_->rollups.size();
    rollups_.emplace_back(SegmentTarget{target.files, target.rows, share}, *table_, rollup,
                          context_);
  }
}

void TableWriter::Consume(size_t lane, const Batch& events) {
  if (events.rows == 0) return;
  std::optional<RowTimes> times;
  const auto events_for = [&](const Layout& layout) {
    if (layout.complete_from == kStartOfTime) return events;
    if (layout.complete_from == kEndOfTime) return Batch{};
    if (!times) times.emplace(events.columns[PositionOf(*table_, table_->time->id)]);
    return times->From(layout.complete_from, events);
  };
  for (size_t i = 0; i < rollups_.size(); ++i) {
    rollups_[i].Consume(lane, events_for(table_->rollups[i].layout));
  }
  events_.Consume(lane, events_for(table_->events));
}

TableEdit TableWriter::Finish() {
  TableEdit edit;
  for (const uint64_t layout : LayoutIds(*table_)) edit.layouts.push_back({.layout = layout});
  context_.ForEach(edit.layouts.size(), [&](size_t i) {
    edit.layouts[i].added = i == 0 ? events_.Finish() : rollups_[i - 1].Finish();
  });
  return edit;
}

}  // namespace quern::internal
