#include "exec/scan/segment_work.h"

#include "exec/scan/stored_paths.h"
#include "exec/scan/top_bound.h"

namespace quern::internal {

bool GoesBackwards(const ScanSpec& spec) {
  return spec.top != nullptr && spec.top->descending() && spec.top->column() == spec.time_column;
}

const ScanPlan& SegmentWork::ChoosePlan() {
  if (!has_chosen_plan_) {
    own_spec_ = WithStoredPaths(scan_plan_.spec, segment());
    if (own_spec_) own_plan_.emplace(*own_spec_);
    has_chosen_plan_ = true;
  }
  return plan();
}

SegmentFilter& SegmentWork::MakeFilter(const Context& context) {
  if (filter_ == nullptr) {
    filter_ = std::make_shared<SegmentFilter>(live_, ChoosePlan().conditions,
                                              scan_plan_.spec.use_indexes, context);
  }
  return *filter_;
}

size_t SegmentWork::Estimate(const Context& context) {
  MakeFilter(context).SearchSortKey(context.instruction_set);
  return filter_->rows();
}

void SegmentWork::CountAsRead(const SegmentFilter& filter) const {
  ScanCounts* counts = scan_plan_.spec.counts;
  if (counts == nullptr || filter.size() == 0) return;
  ++counts->read_segments;
  counts->read_rows += filter.rows();
}

std::optional<SegmentWork::Claimed> SegmentWork::Claim(const Context& context) {
  const ScanSpec& spec = scan_plan_.spec;
  const MutexLock lock(mutex_);
  if (!started_) {
    Estimate(context);
    // Should a step throw, the next cursor starts with a new filter.
    std::shared_ptr<SegmentFilter> filter = std::exchange(filter_, nullptr);
    if (const std::optional<CodeSet> contenders = Contenders(context)) {
      filter->SkipBlocksOutside(*contenders);
    }
    if (filter->size() > 0) filter->TabulateConditions(context);
    CountAsRead(*filter);
    filter_ = std::move(filter);
    started_ = true;
  }
  if (filter_ != nullptr && next_ == filter_->size()) filter_ = nullptr;
  if (filter_ == nullptr) return std::nullopt;
  ++next_;
  return Claimed{filter_, GoesBackwards(spec) ? filter_->size() - next_ : next_ - 1};
}

std::optional<CodeSet> SegmentWork::Contenders(const Context& context) const {
  const ScanSpec& spec = scan_plan_.spec;
  if (spec.top == nullptr || spec.top->version() == 0) return std::nullopt;
  const SegmentColumn* column = segment().FindColumn(spec.top->column());
  if (column == nullptr || column->type() != FindStored(spec.columns, column->id()).type) {
    return std::nullopt;
  }
  return CodeSet::OfValues(*column, spec.top->Contenders(), context);
}

}  // namespace quern::internal
