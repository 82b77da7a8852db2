#include "change/removal.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/row_finder.h"
#include "change/table_query.h"
#include "plan/choose_layouts.h"

namespace quern::internal {
namespace {

class RemovalPlanner {
 public:
  RemovalPlanner(std::shared_ptr<const Table> table, const ExprPtr& where, SegmentTarget target,
                 const Context& context)
      : table_(std::move(table)),
        target_(target),
        context_(context),
        conditions_(Conjuncts(where)) {
    spans_ = TakeSpans(conditions_, table_->time ? std::optional(table_->time->id) : std::nullopt);
    spans_ = Intersect(spans_, HeldTime(*table_));
  }

  Removal Plan() {
    std::vector<Stale> stale;
    for (const Rollup& rollup : table_->rollups) {
      RowFinder finder(*table_, rollup.id, context_);
      const TimeSpans buckets = TouchedBuckets(rollup, CutByKeys(rollup, finder));
      finder.Find(buckets, {});
      if (!buckets.empty()) stale.push_back({removal_.edit.layouts.size(), buckets});
      removal_.edit.layouts.push_back(finder.Cuts());
    }
    CutEvents();
    Rebuild(std::move(stale));
    // Each span costs a look at the layouts, so many short ones are not looked at one by one.
    removal_.times = spans_.size() > kMostEventSpans ? table_->event_times
                                                     : Intersect(spans_, table_->event_times);
    return std::move(removal_);
  }

 private:
  // Buckets of one rollup that have been cut whole, and are yet to be made anew.
  struct Stale {
    size_t position;  // Among the table's rollups, and among the edit's layouts.
    TimeSpans buckets;
  };

  // The condition of the events to delete, within `spans`.
  ExprPtr ConditionIn(const TimeSpans& spans, const ExprPtr& also = nullptr) const {
    std::vector<ExprPtr> all = conditions_;
    if (also != nullptr) all.insert(all.begin(), also);
    if (table_->time) {
      const StoredColumn& time = table_->columns[PositionOf(*table_, table_->time->id)].stored;
      if (ExprPtr within = MakeSpansCondition(MakeColumn(time.id, time.type), spans)) {
        all.insert(all.begin(), std::move(within));
      }
    }
    return MakeConjunction(std::move(all));
  }

  // Cuts the rollup's rows whose keys meet the condition. Returns the time in which the keys do not
  // decide it.
  TimeSpans CutByKeys(const Rollup& rollup, RowFinder& finder) const {
    TimeSpans rest;
    for (const TimeSpan span : Intersect(spans_, CoveredTime(rollup.layout))) {
      const TimeSpan inner = rollup.time ? TimeSpan{rollup.time->grain.Ceil(span.from),
                                                    rollup.time->grain.Floor(span.to)}
                                         : span;
      const std::optional<ExprPtr> on_keys = inner.empty() ? std::nullopt : OnKeys(rollup, inner);
      if (!on_keys) {
        Extend(rest, span);
        continue;
      }
      // With no conditions, `on_keys` only repeats the span, and segments within it can go unread.
      finder.Find({inner}, conditions_.empty() ? conditions_ : Conjuncts(*on_keys));
      if (span.from < inner.from) Extend(rest, {span.from, inner.from});
      if (inner.to < span.to) Extend(rest, {inner.to, span.to});
    }
    return rest;
  }

  std::optional<ExprPtr> OnKeys(const Rollup& rollup, TimeSpan span) const {
    try {
      return ConditionOnKeys(*table_, rollup, MakeConjunction(conditions_), span);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotAnswerable) throw;
      return std::nullopt;
    }
  }

  // Events in the tail count too, so that a refusal does not depend on what has been sealed.
  TimeSpans TouchedBuckets(const Rollup& rollup, const TimeSpans& spans) const {
    if (spans.empty()) return {};
    std::vector<ExprPtr> keys;
    for (const Rollup::Key& key : rollup.keys) {
      if (rollup.time && key.id == rollup.time->id)
        keys.push_back(MakeCast(key.expr, TypeId::kTimestamp));
    }
    const SourcePtr counts =
        CountEvents(table_, ConditionIn(spans, EventConditionOf(rollup)), keys);
    const std::vector<Batch> groups = Collect(*counts, context_);
    if (!rollup.time) return TotalOf(groups) > 0 ? TimeSpans{TimeSpan{}} : TimeSpans{};
    std::vector<int64_t> starts;
    for (const Batch& batch : groups) {
      for (size_t row = 0; row < batch.rows; ++row)
        starts.push_back(batch.columns[0].At<int64_t>(row));
    }
    std::ranges::sort(starts);
    TimeSpans buckets;
    for (const int64_t start : starts) Extend(buckets, {start, rollup.time->grain.Next(start)});
    return buckets;
  }

  static uint64_t TotalOf(std::span<const Batch> count) {
    const Vector& total = count.front().columns.front();
    return total.IsNull(0) ? 0 : total.At<int64_t>(0);
  }

  void CutEvents() {
    RowFinder finder(*table_, kEventsLayout, context_);
    removal_.rows = finder.Find(spans_, conditions_);
    removal_.edit.layouts.push_back(finder.Cuts());
    removal_.edit.tail_cuts = finder.FindInTail(spans_, conditions_);
    removal_.rows += removal_.edit.tail_cuts.size();

    if (Subtract(spans_, CoveredTime(table_->events)).empty()) return;
    // Some of the events are left only in rollups.
    try {
      removal_.rows = TotalOf(Collect(*CountEvents(table_, ConditionIn(spans_), {}), context_));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotAnswerable) throw;
      removal_.counted_all = false;
    }
  }

  // A rollup that is still stale cannot fill another, so each pass does one that can be done.
  void Rebuild(std::vector<Stale> stale) {
    while (!stale.empty()) {
      const auto done =
          std::ranges::find_if(stale, [&](const Stale& each) { return TryRebuild(each, stale); });
      if (done == stale.end()) Refuse(stale.front());
      stale.erase(done);
    }
  }

  bool TryRebuild(const Stale& wanted, std::span<const Stale> stale) {
    Table sources = *table_;
    TableEdit{.layouts = removal_.edit.layouts}.ApplyTo(sources);
    for (const Stale& each : stale) {
      const uint64_t id = table_->rollups[each.position].id;
      std::erase_if(sources.rollups, [&](const Rollup& rollup) { return rollup.id == id; });
    }
    const Rollup& rollup = sources.rollups.emplace_back(table_->rollups[wanted.position]);
    try {
      removal_.edit.layouts[wanted.position].added =
          FillRollup(sources, rollup, wanted.buckets, target_, context_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotAnswerable) throw;
      return false;
    }
    return true;
  }

  // CutByKeys has failed for these buckets, so ConditionOnKeys throws again, and says why.
  [[noreturn]] void Refuse(const Stale& stale) const {
    const Rollup& rollup = table_->rollups[stale.position];
    for (const TimeSpan buckets : stale.buckets) {
      ConditionOnKeys(*table_, rollup, ConditionIn(spans_), buckets);
    }
    Fail(ErrorCode::kNotAnswerable, "rollup ", Quoted(rollup.name), " cannot be rebuilt ",
         SpansText(stale.buckets), ", where the events are gone");
  }

  const std::shared_ptr<const Table> table_;
  const SegmentTarget target_;
  const Context& context_;
  std::vector<ExprPtr> conditions_;  // Beyond being within `spans_`.
  TimeSpans spans_;
  Removal removal_;
};

}  // namespace

Removal PlanRemoval(const std::shared_ptr<const Table>& table, const ExprPtr& where,
                    SegmentTarget target, const Context& context) {
  if (where != nullptr && !IsDeterministic(*where)) {
    Fail(ErrorCode::kUnsupported,
         "the condition of a DELETE or UPDATE must be deterministic, so that every layout loses "
         "the same events; choose the rows in a subquery");
  }
  return RemovalPlanner(table, where, target, context).Plan();
}

void ForgetEmptiedTime(Table& table, TimeSpans candidates, const Context& context) {
  TimeSpans emptied;
  for (const uint64_t id : LayoutIds(table)) {
    const Rollup* rollup = FindRollup(table, id);
    if (candidates.empty() || (rollup != nullptr && !CountsEveryEvent(*rollup))) continue;
    const TimeSpans covered = CoveredTime(LayoutOf(table, id));
    const RowFinder finder(table, id, context);
    for (const TimeSpan span : Intersect(candidates, covered)) {
      const TimeSpans rows = rollup != nullptr && rollup->time
                                 ? WholeBuckets({span}, rollup->time->grain)
                                 : TimeSpans{span};
      if (!finder.HasAny(rows)) emptied.push_back(span);
    }
    candidates = Subtract(candidates, covered);
  }
  if (emptied.empty()) return;
  RemoveEventTimes(table, SortedSpans(std::move(emptied)));
  AddEventTimes(table.event_times, {});  // Joins spans, if there are now too many.
}

}  // namespace quern::internal
