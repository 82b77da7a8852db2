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

Batch TableWriter::EventsFor(const Layout& layout, const Batch& events) const {
  if (layout.complete_from == kStartOfTime || events.rows == 0) return events;
  if (layout.complete_from == kEndOfTime) return {};
  const RowTimes times(events.columns[PositionOf(*table_, table_->time->id)]);
  return times.From(layout.complete_from, events);
}

void TableWriter::Consume(size_t lane, const Batch& events) {
  for (size_t i = 0; i < rollups_.size(); ++i) {
    rollups_[i].Consume(lane, EventsFor(table_->rollups[i].layout, events));
  }
  events_.Consume(lane, EventsFor(table_->events, events));
}

std::vector<TableWriter::Task> TableWriter::Divide(std::vector<Batch> lot) {
  std::vector<Task> tasks;
  const auto batches = std::make_shared<const std::vector<Batch>>(std::move(lot));
  for (size_t i = 0; i < rollups_.size(); ++i) {
    const size_t shares = CeilDiv(context_.threads(), rollups_.size() + table_->keep_events);
    for (size_t share = 0; share < shares; ++share) {
      tasks.emplace_back([=, this](size_t /*lane*/) {
        const size_t end = batches->size() * (share + 1) / shares;
        for (size_t b = batches->size() * share / shares; b < end; ++b) {
          context_.CheckCancelled();
          rollups_[i].Consume(share, EventsFor(table_->rollups[i].layout, (*batches)[b]));
        }
      });
    }
  }
  for (size_t b = 0; b < batches->size(); ++b) {
    tasks.emplace_back([=, this](size_t lane) {
      events_.Consume(lane, EventsFor(table_->events, (*batches)[b]));
    });
  }
  return tasks;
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
