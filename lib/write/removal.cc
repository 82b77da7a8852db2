#include "write/removal.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "exec/scan.h"
#include "plan/choose_layouts.h"
#include "write/table_query.h"

namespace quern::internal {
namespace {

// Rows to cut from one layout, gathered over several scans.
class CutFinder {
 public:
  CutFinder(const Table& table, uint64_t layout, const Context& context)
      : layout_id_(layout),
        layout_(LayoutOf(table, layout)),
        shape_(ShapeOf(table, layout)),
        context_(context),
        whole_(layout_.segments->size()) {}

  // Returns how many rows it found. A segment that goes whole is not read.
  uint64_t Find(TimeSpans spans, std::vector<ExprPtr> conditions) {
    Clip(spans, {.from = layout_.complete_from});
    uint64_t found = 0;
    auto to_scan = std::make_shared<std::vector<LiveSegment>>();
    std::vector<size_t> places;
    for (size_t i = 0; i < whole_.size(); ++i) {
      const LiveSegment& live = (*layout_.segments)[i];
      const TimeSpan time = live.segment->info().time;
      const auto span = std::ranges::upper_bound(spans, time.from, {}, &TimeSpan::to);
      if (span == spans.end() || span->from >= time.to) continue;
      if (conditions.empty() && span->from <= time.from && time.to <= span->to) {
        whole_[i] = true;
        found += LiveRows(live);
      } else {
        to_scan->push_back(live);
        places.push_back(i);
      }
    }
    if (to_scan->empty()) return found;
    Scan({.segments = to_scan}, std::move(spans), std::move(conditions),
         [&](size_t segment, Rows rows) {
           std::shared_ptr<RowSet>& cut = rows_[places[segment]];
           if (cut == nullptr) cut = std::make_shared<RowSet>();
           cut->Add(rows);
           found += rows.size();
         });
    return found;
  }

  // The serials of rows in the tail, for the events' finder.
  std::vector<int64_t> FindInTail(const Tail& tail, TimeSpans spans,
                                  std::vector<ExprPtr> conditions) const {
    if (tail.rows() == 0 || spans.empty()) return {};
    std::vector<uint32_t> positions;
    Scan({.tail = tail.Batches()}, std::move(spans), std::move(conditions),
         [&](size_t /*segment*/, Rows rows) {
           positions.insert(positions.end(), rows.begin(), rows.end());
         });
    std::ranges::sort(positions);
    std::vector<int64_t> serials = tail.Serials();
    for (size_t i = 0; i < positions.size(); ++i) serials[i] = serials[positions[i]];
    serials.resize(positions.size());
    return serials;
  }

  LayoutEdit Finish() const {
    LayoutEdit edit{.layout = layout_id_};
    for (size_t i = 0; i < whole_.size(); ++i) {
      const auto rows = rows_.find(i);
      if (!whole_[i] && rows == rows_.end()) continue;
      edit.cuts.push_back({(*layout_.segments)[i], whole_[i] ? nullptr : rows->second});
    }
    return edit;
  }

 private:
  // Calls `visit` on one thread at a time.
  void Scan(ScanSpec spec, TimeSpans spans, std::vector<ExprPtr> conditions,
            absl::FunctionRef<void(size_t segment, Rows rows)> visit) const {
    spec.columns = shape_.columns;
    spec.time_column = shape_.time_column;
    spec.spans = std::move(spans);
    spec.conditions = std::move(conditions);
    spec.outputs = {MakeColumn(kRowIdColumn, TypeId::kBigInt)};
    std::mutex mutex;
    Drain(*MakeScan(std::move(spec)), context_, [&](size_t /*lane*/, const Batch& batch) {
      const Vector& ids = batch.columns.front();
      std::vector<uint32_t> rows;
      const std::lock_guard lock(mutex);
      for (size_t i = 0; i < batch.rows; rows.clear()) {
        const int64_t segment = ids.At<int64_t>(i) >> 32;
        for (; i < batch.rows && ids.At<int64_t>(i) >> 32 == segment; ++i) {
          rows.push_back(static_cast<uint32_t>(ids.At<int64_t>(i)));
        }
        visit(segment, rows);
      }
    });
  }

  const uint64_t layout_id_;
  const Layout& layout_;
  const SegmentShape shape_;
  const Context& context_;
  std::vector<bool> whole_;
  std::map<size_t, std::shared_ptr<RowSet>> rows_;
};

class RemovalPlanner {
 public:
  RemovalPlanner(std::shared_ptr<const Table> table, const ExprPtr& where, SegmentTarget target,
                 const Context& context)
      : table_(std::move(table)),
        target_(target),
        context_(context),
        conditions_(Conjuncts(where)) {
    spans_ = TakeSpans(conditions_, table_->time ? std::optional(table_->time->id) : std::nullopt);
    Clip(spans_, {.from = EarliestBound(*table_)});
  }

  Removal Plan() {
    std::vector<Stale> stale;
    for (const Rollup& rollup : table_->rollups) {
      CutFinder finder(*table_, rollup.id, context_);
      const TimeSpans buckets = TouchedBuckets(rollup, CutByKeys(rollup, finder));
      finder.Find(buckets, {});
      if (!buckets.empty()) stale.push_back({removal_.edit.layouts.size(), buckets});
      removal_.edit.layouts.push_back(finder.Finish());
    }
    CutEvents();
    Rebuild(std::move(stale));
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

  // Returns the time in which that does not work.
  TimeSpans CutByKeys(const Rollup& rollup, CutFinder& finder) const {
    TimeSpans spans = spans_;
    Clip(spans, {.from = rollup.layout.complete_from});
    TimeSpans rest;
    for (const TimeSpan span : spans) {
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
    const SourcePtr counts = CountEvents(table_, ConditionIn(spans, rollup.where), keys);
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
    CutFinder finder(*table_, kEventsLayout, context_);
    removal_.rows = finder.Find(spans_, conditions_);
    removal_.edit.layouts.push_back(finder.Finish());
    removal_.edit.tail_cuts = finder.FindInTail(table_->tail, spans_, conditions_);
    removal_.rows += removal_.edit.tail_cuts.size();

    if (spans_.empty() || spans_.front().from >= table_->events.complete_from) return;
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
    const bool applied = TableEdit{.layouts = removal_.edit.layouts}.ApplyTo(sources);
    QUERN_CHECK(applied);
    for (const Stale& each : stale) {
      const uint64_t id = table_->rollups[each.position].id;
      std::erase_if(sources.rollups, [&](const Rollup& rollup) { return rollup.id == id; });
    }
    // To the planner, time that none of them holds would be empty.
    if (wanted.buckets.front().from < EarliestBound(sources)) return false;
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

  // Cutting by keys has failed for these buckets before, and its error gives the reason.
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

}  // namespace quern::internal
