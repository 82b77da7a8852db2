#include "change/removal.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_lookup.h"
#include "catalog/layouts.h"
#include "change/assignments.h"
#include "change/key_removal.h"
#include "change/refresh.h"
#include "change/row_finder.h"
#include "change/table_query.h"
#include "exec/project.h"
#include "ingest/event_checks.h"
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
        events_(*table_, kEventsLayout, context),
        conditions_(Conjuncts(where)) {
    if (where != nullptr && !IsDeterministic(*where)) {
      Fail(ErrorCode::kUnsupported,
           "the condition of a DELETE or UPDATE must be deterministic, so that every layout loses "
           "the same events; choose the rows in a subquery");
    }
    spans_ = TakeSpans(conditions_, table_->time);
    spans_ = Intersect(spans_, HeldTime(*table_));
    if (const auto times = TimesOfKeys(*table_, conditions_)) spans_ = Intersect(spans_, *times);
  }

  // Looks for the events that go, and returns them if they are few and all stored. Plan then has
  // to touch only their groups.
  std::optional<std::vector<Batch>> FindFew() {
    if (!Intersect(spans_, TimeOfGoneEvents(*table_)).empty()) return std::nullopt;
    few_ = events_.FindFew(spans_, conditions_);
    if (!few_) return std::nullopt;
    std::ranges::copy(few_->of_tail, std::back_inserter(removal_.events.emplace(few_->sealed)));
    return removal_.events;
  }

  Removal Plan() {
    std::vector<Stale> stale;
    for (const Rollup& rollup : table_->rollups) {
      LayoutEdit& edit = removal_.edit.layouts.emplace_back(LayoutEdit{.layout = rollup.id});
      if (update_ && !update_->Affects(rollup)) continue;
      if (std::optional<DirtyGroups> groups = GroupsToDirty(rollup)) {
        edit.dirtied = *std::move(groups);
        continue;
      }
      RowFinder finder(*table_, rollup.id, context_);
      std::vector<ScanSpec> updated;
      const TimeSpans buckets = TouchedBuckets(rollup, CutByKeys(rollup, finder, updated));
      finder.Find(buckets, {});
      if (!buckets.empty()) stale.push_back({removal_.edit.layouts.size() - 1, buckets});
      edit = finder.Cuts();
      if (!updated.empty()) edit.added = Write(rollup.id, std::move(updated));
    }
    few_ ? CutFewEvents() : CutEvents();
    if (update_) AddUpdatedEvents();
    Rebuild(std::move(stale));
    if (table_->key && !update_ && !removal_.empty()) {
      removal_.edit.layouts.push_back(
          PlanKeyRemoval(table_, {spans_, conditions_, removal_.rows, removal_.events}, context_));
    }
    // Each span costs a look at the layouts, so many short ones are not looked at one by one.
    removal_.times = spans_.size() > kMostEventSpans ? table_->event_times
                                                     : Intersect(spans_, table_->event_times);
    return std::move(removal_);
  }

  Removal PlanInPlace(std::span<const ExprPtr> values) {
    removal_.new_values = update_.emplace(*table_, values).values();
    for (size_t c = 0; c < values.size(); ++c) RequireValues(table_->columns[c], values[c]);
    return Plan();
  }

 private:
  // Buckets of one rollup that have been cut whole, and are yet to be made anew.
  struct Stale {
    size_t position;  // Among the table's rollups, and among the edit's layouts.
    TimeSpans buckets;
  };

  // Nothing if the rollup has to lose rows or buckets instead.
  std::optional<DirtyGroups> GroupsToDirty(const Rollup& rollup) const {
    // The tail dirties no group, but a refusal should not depend on what has been sealed.
    if (!few_ || !GroupsOfEvents(*table_, rollup, few_->of_tail, context_)) return std::nullopt;
    return GroupsOfEvents(*table_, rollup, few_->sealed, context_);
  }

  // The condition of the events to delete, within `spans`.
  ExprPtr ConditionIn(const TimeSpans& spans, const ExprPtr& also = nullptr) const {
    std::vector<ExprPtr> all = conditions_;
    all.insert(all.begin(), also);
    return AndWithin(*table_, spans, std::move(all));
  }

  // Cuts the rollup's rows whose keys meet the condition. Returns the time in which the keys do not
  // decide it. For an UPDATE, `updated` gets scans of the rows that take their place.
  TimeSpans CutByKeys(const Rollup& rollup, RowFinder& finder,
                      std::vector<ScanSpec>& updated) const {
    if (update_ && !update_->ObstacleIn(rollup).empty()) {
      return Intersect(spans_, CoveredTime(rollup.layout));
    }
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
      const std::vector<ExprPtr> tests = conditions_.empty() ? conditions_ : Conjuncts(*on_keys);
      if (finder.Find({inner}, tests) > 0 && update_) {
        updated.push_back(ScanOfLayout(*table_, rollup.id, {inner}, tests));
        updated.back().outputs = update_->UpdatedRow(rollup);
      }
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
    // An UPDATE may bring in events that the rollup did not take.
    const ExprPtr taken =
        update_ && update_->Affects(rollup.where) ? nullptr : EventConditionOf(rollup);
    std::vector<Batch> groups;
    try {
      if (!rollup.time) {
        const bool is_touched = CountEvents(table_, ConditionIn(spans, taken), context_) > 0;
        return is_touched ? TimeSpans{TimeSpan{}} : TimeSpans{};
      }
      groups = Collect(*CountEventsBy(table_, ConditionIn(spans, taken), keys), context_);
    } catch (const Error& error) {
      if (update_ && error.code() == ErrorCode::kNotAnswerable) Refuse(rollup, spans);
      throw;
    }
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

  void CutFewEvents() {
    removal_.edit.layouts.push_back(events_.Cuts());
    removal_.edit.tail_cuts = few_->tail_serials;
    for (const Batch& batch : *removal_.events) removal_.rows += batch.rows;
  }

  void CutEvents() {
    removal_.rows = events_.Find(spans_, conditions_);
    const uint64_t sealed = removal_.rows;
    removal_.edit.layouts.push_back(events_.Cuts());
    removal_.edit.tail_cuts = events_.FindInTail(spans_, conditions_);
    removal_.rows += removal_.edit.tail_cuts.size();

    if (Subtract(spans_, CoveredTime(table_->events)).empty()) return;
    // Some of the events are left only in rollups.
    try {
      removal_.rows = CountEvents(table_, ConditionIn(spans_), context_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotAnswerable) throw;
      removal_.counted_all = false;
    }
    removal_.edit.rollup_deletes = removal_.rows > sealed || !removal_.counted_all;
  }

  // Asks whichever layouts hold the events, since those that are gone cannot be checked one by one.
  void RequireValues(const TableColumn& column, const ExprPtr& value) const {
    if (!column.not_null || !update_->Changes(column.stored.id)) return;
    const ExprPtr nulls = MakeConjunction({ConditionIn(spans_), MakeCall("is_null", {value})});
    if (CountEvents(table_, nulls, context_) == 0) return;
    Fail(ErrorCode::kData, "column ", Quoted(column.name), " of ", Quoted(table_->name),
         " is NOT NULL, but the UPDATE would make it NULL");
  }

  // Each stays where it was: in segments, which the rollups account for, or in the tail.
  void AddUpdatedEvents() {
    ScanSpec sealed = ScanOfLayout(*table_, kEventsLayout, spans_, conditions_);
    sealed.outputs = update_->values();
    ScanSpec unsealed = sealed;
    Clip(sealed.spans, {.from = table_->events.complete_from});
    removal_.edit.layouts.back().added = Write(kEventsLayout, {std::move(sealed)});

    unsealed.segments = nullptr;
    unsealed.tail = table_->tail.Batches();
    removal_.edit.tail_rows = Collect(*MakeScan(std::move(unsealed)), context_);
    ValidateForRollups(*table_, removal_.edit.tail_rows, context_);
  }

  std::vector<LiveSegment> Write(uint64_t layout, std::vector<ScanSpec> scans) const {
    SegmentWriter writer(target_, ShapeOf(*table_, layout), PartitionCuts(*table_), context_);
    for (ScanSpec& scan : scans) writer.Consume(*MakeScan(std::move(scan)));
    return writer.Finish();
  }

  // A rollup that is still stale cannot fill another, so each pass does one that can be done.
  void Rebuild(std::vector<Stale> stale) {
    while (!stale.empty()) {
      const auto done =
          std::ranges::find_if(stale, [&](const Stale& each) { return TryRebuild(each, stale); });
      if (done == stale.end())
        Refuse(table_->rollups[stale.front().position], stale.front().buckets);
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
      std::ranges::copy(FillRollup(sources, rollup, wanted.buckets, target_, context_),
                        std::back_inserter(removal_.edit.layouts[wanted.position].added));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotAnswerable) throw;
      return false;
    }
    return true;
  }

  [[noreturn]] void Refuse(const Rollup& rollup, const TimeSpans& buckets) const {
    if (const std::string obstacle = update_ ? update_->ObstacleIn(rollup) : "";
        !obstacle.empty()) {
      Fail(ErrorCode::kNotAnswerable, "rollup ", Quoted(rollup.name),
           " cannot follow this UPDATE where the events of ", Quoted(table_->name), " are gone (",
           SpansText(OtherTimes(CoveredTime(table_->events))), "): ", obstacle,
           table_->keep_events ? ". Limit the UPDATE to the time whose events are kept" : "");
    }
    // CutByKeys has failed for these buckets, so ConditionOnKeys throws again, and says why.
    for (const TimeSpan span : buckets) ConditionOnKeys(*table_, rollup, ConditionIn(spans_), span);
    Fail(ErrorCode::kNotAnswerable, "rollup ", Quoted(rollup.name), " cannot be rebuilt ",
         SpansText(buckets), ", where the events are gone");
  }

  const std::shared_ptr<const Table> table_;
  const SegmentTarget target_;
  const Context& context_;
  RowFinder events_;
  std::optional<FoundEvents> few_;
  std::vector<ExprPtr> conditions_;  // Beyond being within `spans_`.
  TimeSpans spans_;
  std::optional<Assignments> update_;  // Only for an UPDATE in place.
  Removal removal_;
};

}  // namespace

Removal PlanRemoval(const std::shared_ptr<const Table>& table, const ExprPtr& where,
                    SegmentTarget target, const Context& context) {
  RemovalPlanner planner(table, where, target, context);
  planner.FindFew();
  return planner.Plan();
}

std::optional<PlannedUpdate> PlanUpdate(const std::shared_ptr<const Table>& table,
                                        const ExprPtr& where, std::span<const ExprPtr> values,
                                        SegmentTarget target, const Context& context) {
  RemovalPlanner planner(table, where, target, context);
  try {
    SourcePtr new_events;
    if (std::optional<std::vector<Batch>> few = planner.FindFew()) {
      std::vector<ExprPtr> columns;
      for (const ExprPtr& value : values) columns.push_back(ByPosition(*table, value));
      new_events = MakeProject(MakeBatchSource(*std::move(few)), std::move(columns));
    } else {
      new_events = SelectEvents(table, where, values);
    }
    return PlannedUpdate{planner.Plan(), std::move(new_events)};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotAnswerable || !Assignments(*table, values).WorkInPlace()) {
      throw;
    }
    return std::nullopt;
  }
}

Removal PlanUpdateInPlace(const std::shared_ptr<const Table>& table, const ExprPtr& where,
                          std::span<const ExprPtr> values, SegmentTarget target,
                          const Context& context) {
  return RemovalPlanner(table, where, target, context).PlanInPlace(values);
}

void ForgetEmptiedTime(Table& table, TimeSpans candidates, const Context& context) {
  // A gap this short would be filled in again at once, so it is not worth a scan.
  std::erase_if(candidates, [&](TimeSpan span) {
    return LengthOf(span) < kLeastEventGap && span.from > kStartOfTime && span.to < kEndOfTime &&
           Includes(table.event_times, {span.from - 1, span.to + 1});
  });
  TimeSpans emptied;
  for (const uint64_t id : ColumnarLayoutIds(table)) {
    const Rollup* rollup = FindRollup(table, id);
    if (candidates.empty() || (rollup != nullptr && !CountsEveryEvent(*rollup))) continue;
    const TimeSpans covered = CoveredTime(LayoutOf(table, id));
    for (const TimeSpan span : Intersect(candidates, covered)) {
      if (!HasRowsIn(table, id, {span}, context)) emptied.push_back(span);
    }
    candidates = Subtract(candidates, covered);
  }
  if (emptied.empty()) return;
  RemoveEventTimes(table, SortedSpans(std::move(emptied)));
  AddEventTimes(table.event_times, {});  // Joins spans, if there are now too many.
}

}  // namespace quern::internal
