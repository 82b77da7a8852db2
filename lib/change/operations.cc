#include "change/operations.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/bound_repair.h"
#include "change/key_definition.h"
#include "change/refresh.h"
#include "change/replace_rollup.h"
#include "change/retention.h"
#include "change/table_query.h"
#include "ingest/event_checks.h"
#include "plan/choose_layouts.h"

namespace quern::internal {
namespace {

Operation TailOperation(const Table& basis, std::vector<Batch> batches, TimeSpans times) {
  return [columns = StoredColumns(basis), version = basis.version, batches = std::move(batches),
          times = std::move(times)](Table& table, Preconditions&, const Context& context) {
    if (batches.empty()) return;
    TableEdit edit = {.tail_rows = batches, .added_times = times, .summary = {times.front().from}};
    if (table.version != version) {
      if (table.key) FailConflict(table.name, "added a primary key to");
      RequireSomeLayout(table);
      for (Batch& rows : edit.tail_rows) {
        rows = Conform(rows, columns, table);
        CheckEvents(table, rows);
      }
      ValidateForRollups(table, edit.tail_rows, context);
    }
    edit.ApplyTo(table);
  };
}

// A load writes an event only into the layouts that cover its time. This remembers, for each
// layout, the time that was left out.
class PassedOver {
 public:
  PassedOver(const Table& basis, const TimeSpans& times) : times_(times) {
    for (const uint64_t id : LayoutIds(basis)) {
      by_layout_.emplace_back(id, Subtract(times, CoveredTime(LayoutOf(basis, id))));
    }
  }

  // Throws kConflict if a layout now covers such time, or has a hole where it was given rows.
  void RequireStillRight(const Table& table, bool was_fitted) const {
    for (const auto& [id, passed_over] : by_layout_) {
      const Layout* layout = FindLayout(table, id);
      if (layout == nullptr) continue;
      // FitLoadToReplacements takes the rows out of a replaced definition's new holes.
      const Rollup* rollup = FindRollup(table, id);
      const bool is_fitted = was_fitted && rollup != nullptr && rollup->replaced;
      if (!Intersect(passed_over, CoveredTime(*layout)).empty() ||
          (!is_fitted && !Intersect(Subtract(times_, passed_over), layout->holes).empty())) {
        FailConflict(table.name, "added history to, or changed the coverage of,");
      }
    }
  }

 private:
  TimeSpans times_;
  std::vector<std::pair<uint64_t, TimeSpans>> by_layout_;
};

// The transaction is about to discard the rows of `lost` that meet `where`, which it may have
// copied. So others must not add any, except in time that a rollup which it has created takes over.
void RequireUnwritten(TimeSpans lost, const ExprPtr& where, std::string_view rollup_name,
                      const Table& table, Preconditions& needs) {
  if (needs.basis == nullptr) return;
  for (const Rollup& rollup : table.rollups) {
    const bool has_all_rows =
        CountsEveryEvent(rollup) || (where != nullptr && SameExpr(rollup.where, where));
    if (has_all_rows && FindRollup(*needs.basis, rollup.id) == nullptr) {
      lost = Subtract(lost, CoveredTime(rollup.layout));
    }
  }
  if (lost.empty() || lost.back().to <= needs.unwritten_before) return;
  needs.unwritten_before = lost.back().to;
  needs.dropped_rollup = rollup_name;
}

// Comes before the removal of the events before `bound`. If the transaction has dropped a rollup,
// these events were the only copy left of its rows.
void BeforeDroppingEvents(int64_t bound, const Table& table, Preconditions& needs) {
  const auto is_dropped = [&](const Rollup& rollup) {
    return !rollup.automatic && FindRollup(table, rollup.id) == nullptr;
  };
  if (needs.basis == nullptr || std::ranges::none_of(needs.basis->rollups, is_dropped)) return;
  TimeSpans removed = CoveredTime(table.events);
  Clip(removed, {.to = bound});
  RequireUnwritten(removed, nullptr, "", table, needs);
}

}  // namespace

Table WithOnlyLoad(Table table, const TableEdit& load) {
  table.tail.RemoveAll();
  table.event_times = load.added_times;
  table.rows_written = load.loaded_rows;
  for (Rollup& rollup : table.rollups) rollup.layout.dirty.clear();
  for (const uint64_t id : LayoutIds(table)) LayoutOf(table, id).segments = Layout().segments;
  for (const LayoutEdit& edit : load.layouts) AddSegments(LayoutOf(table, edit.layout), edit.added);
  return table;
}

Operation DefinitionOperation(Operation change) {
  return [change = std::move(change)](Table& table, Preconditions& needs,
                                      const Context& context) mutable {
    needs.same_definition = true;
    change(table, needs, context);
    ++table.version;
  };
}

Operation LoadOperation(const Table& basis, TableEdit edit, const TimeSpans& times,
                        std::optional<SegmentTarget> target) {
  edit.added_times = times;
  edit.summary = {times.empty() ? kEndOfTime : times.front().from, false, true};
  Table only_load = WithOnlyLoad(basis, edit);
  return [loaded = std::move(only_load), written = std::move(edit), target,
          passed_over = PassedOver(basis, times)](Table& table, Preconditions&,
                                                  const Context& context) {
    if (table.key && !loaded.key) FailConflict(table.name, "added a primary key to");
    TableEdit edit = written;
    const auto is_new = [&](const Rollup& rollup) {
      return !rollup.automatic && FindRollup(loaded, rollup.id) == nullptr;
    };
    const bool has_new_rollup = std::ranges::any_of(table.rollups, is_new);
    if (has_new_rollup) {
      auto layouts = target ? FitLoadToReplacements(loaded, table, *target, context) : std::nullopt;
      if (!layouts) FailConflict(table.name, "added a rollup to");
      edit.layouts = *std::move(layouts);
    }
    // Turning keep_events off and on again can move the bound back.
    if (table.keep_events != loaded.keep_events ||
        table.events.complete_from < loaded.events.complete_from) {
      FailConflict(table.name, "changed keep_events of");
    }
    passed_over.RequireStillRight(table, has_new_rollup);
    for (const TableColumn& column : table.columns) {
      if (column.stored.id >= loaded.next_column_id && column.not_null &&
          column.stored.absent.is_null()) {
        FailConflict(table.name, "added a NOT NULL column to");
      }
    }
    RequireSomeLayout(table);
    if (!edit.Fits(table)) FailConflict(table.name, "added these staged rows to");
    edit.ApplyTo(table);
  };
}

Operation AppendOperation(PendingRows& rows, SegmentTarget target, const Context& context) {
  if (rows.is_load())
    return LoadOperation(*rows.table(), rows.Finish(context), rows.times(), target);
  return TailOperation(*rows.table(), rows.held(), rows.times());
}

Operation DeleteOperation(SegmentTarget target, const Table& basis, ExprPtr where,
                          Removal planned) {
  const uint64_t rows = planned.rows;
  const bool counted_all = planned.counted_all;
  const std::vector<ExprPtr> new_values = planned.new_values;
  return [=, where = std::move(where), earliest = EarliestBound(basis),
          first = std::make_unique<Removal>(std::move(planned))](Table& table, Preconditions& needs,
                                                                 const Context& context) mutable {
    needs.same_definition = needs.deleted_rows_remain = true;
    std::unique_ptr<Removal> removal = std::move(first);
    if (removal == nullptr) {
      // Validate has shown that no other commit deleted any of its rows. Unless some have expired,
      // as many rows as the first time are therefore the very same.
      if (rows > 0 && needs.kept_other_rows) FailConflict(table.name, "wrote the same keys to");
      if (rows > 0 && EarliestBound(table) != earliest)
        FailConflict(table.name, "dropped old rows of");
      const auto latest = std::make_shared<const Table>(table);
      removal = std::make_unique<Removal>(
          new_values.empty() ? PlanRemoval(latest, where, target, context)
                             : PlanUpdateInPlace(latest, where, new_values, target, context));
      if (removal->rows != rows || !removal->counted_all || !counted_all) {
        FailConflict(table.name, "added or replaced rows that meet this one's condition in");
      }
    }
    // Even a DELETE of nothing is recorded, for Preconditions::no_deletes.
    if (removal->empty()) return table.writes.Add({.deletes = true});
    removal->edit.summary = {removal->times.empty() ? kEndOfTime : removal->times[0].from, true,
                             true};
    removal->edit.ApplyTo(table);
    ForgetEmptiedTime(table, removal->times, context);
    const auto is_too_dirty = [](const Rollup& rollup) {
      return rollup.layout.dirty.size() > kMostDirtyGroups;
    };
    if (std::ranges::any_of(table.rollups, is_too_dirty)) Refresh(table, target, context);
  };
}

Operation AddRollupOperation(Storage& storage, Rollup rollup) {
  return [target = storage.Target(), now = storage.ReadClock().expiry, rollup = std::move(rollup)](
             Table& table, Preconditions&, const Context& context) {
    const alter::RollupStart start = alter::StartOf(table, rollup, now);
    ValidateForRollup(table, rollup, table.tail.Batches(), context);
    Rollup& added = table.rollups.emplace_back(rollup);
    added.layout.complete_from = start.from;
    added.layout.holes = start.holes;
    AddSegments(added.layout, FillRollup(table, added, start.to_fill, target, context));
    table.automatic_versions += rollup.automatic;
    if (!rollup.automatic) ReopenKeys(table, now, context);
  };
}

Operation DropRollupOperation(uint64_t rollup_id, bool force, bool may_be_copied) {
  return [=](Table& table, Preconditions& needs, const Context& context) {
    const Rollup* found = FindRollup(table, rollup_id);
    // Only an automatic rollup can have gone without a conflict.
    if (found == nullptr) return void(++table.automatic_versions);
    const Rollup dropped = *found;
    TimeSpans lost;
    for (const Rollup& definition : table.rollups) {
      if (!force || !may_be_copied || definition.name != dropped.name) continue;
      const TimeSpans alone = UnanswerableTime(table, definition);
      lost = Unite(definition.replaced ? Intersect(alone, CoveredTime(definition.layout)) : alone,
                   lost);
    }
    alter::DropRollup(table, rollup_id, force, context);
    RequireUnwritten(lost, dropped.where, dropped.name, table, needs);
    // Dropping the last layout empties the table, also of what others have appended meanwhile.
    if (EarliestBound(table) == kEndOfTime) needs.rows_read_before = kEndOfTime;
    if (force || dropped.automatic) return;
    needs.rows_read_before = std::max(needs.rows_read_before, CompleteFrom(table.events));
  };
}

Operation RedefineOperation(const Table& changed, bool force, const ClockReading& clock) {
  return [=](Table& table, Preconditions& needs, const Context& context) {
    int64_t& read_before = needs.rows_read_before;
    // While the clock is in doubt, some rows would go at once, and others when it proves right.
    for (const int64_t now : std::set{clock.expiry, std::max(clock.now, clock.confirmed)}) {
      if (force) break;
      read_before = std::max(read_before, alter::RequireHistoryKept(table, changed, now, context));
    }
    if (!changed.keep_events) BeforeDroppingEvents(kEndOfTime, table, needs);
    alter::Redefine(table, changed);
    if (!table.keep_events && table.rollups.empty()) read_before = kEndOfTime;
    RepairBounds(table, clock, context);
    ApplyRetention(table, clock.expiry);
    ReopenKeys(table, clock.expiry, context);
  };
}

Operation DropEventsOperation(int64_t bound) {
  return [bound](Table& table, Preconditions& needs, const Context&) {
    BeforeDroppingEvents(bound, table, needs);
    AdvanceEventsBound(table, bound);
  };
}

}  // namespace quern::internal
