#include "change/alter.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "catalog/table_edit.h"
#include "change/key_definition.h"
#include "change/replace_rollup.h"
#include "change/retention.h"
#include "change/retype_rollup.h"
#include "change/row_finder.h"
#include "function/evaluate.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/time_spans.h"

namespace quern::internal::alter {
namespace {

std::string TitleOf(const Rollup& rollup) {
  return Concat(rollup.replaced ? "an earlier definition of " : "", "rollup ", Quoted(rollup.name));
}

void DropAutomaticUsers(Table& table, ColumnId column) {
  std::erase_if(table.rollups, [&](const Rollup& rollup) {
    return rollup.automatic && ReadsColumn(rollup, column);
  });
}

void RequireDistinctColumnNames(const Table& table) {
  for (size_t i = 0; i < table.columns.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (!SameName(table.columns[i].name, table.columns[j].name)) continue;
      Fail(kDuplicateColumn, "table ", Quoted(table.name), " already has a column ",
           Quoted(table.columns[i].name));
    }
  }
}

void ConformTail(const Table& before, Table& after) {
  after.tail.Convert(
      [&](const Batch& rows) { return Conform(rows, StoredColumns(before), after); });
}

// A layout that starts empty need not claim the time that is gone from all the others.
int64_t FirstHeldEdge(const Table& table, const TimeGrain& grain) {
  const int64_t oldest = EarliestBound(table);
  return oldest == kEndOfTime ? kStartOfTime : grain.Floor(oldest);
}

void StartKeepingEvents(Table& table) {
  if (table.time) {
    table.events.complete_from = FirstHeldEdge(table, table.time->grain);
    table.events.holes = WholeBuckets(table.event_times, table.time->grain);
    Clip(table.events.holes, {.from = table.events.complete_from});
  } else if (table.event_times.empty()) {
    table.events.complete_from = kStartOfTime;
  } else {
    Fail(ErrorCode::kInvalid, "table ", Quoted(table.name),
         " has dropped events and has no time column, so it cannot start to keep them");
  }
}

void SetKeepEvents(Table& table, bool keep) {
  if (keep == table.keep_events) return;
  if (keep) {
    StartKeepingEvents(table);
  } else {
    std::erase_if(table.rollups, std::mem_fn(&Rollup::automatic));
    if (table.rollups.empty() && (table.tail.rows() > 0 || !table.events.segments->empty())) {
      Fail(
          ErrorCode::kInvalid, "table ", Quoted(table.name),
          " has no rollup, so keep_events = false would lose all that it has; CREATE ROLLUP first");
    }
    AdvanceBound(table.events, kEndOfTime);
  }
  table.keep_events = keep;
}

}  // namespace

int64_t RequireHistoryKept(const Table& table, const Table& changed, int64_t now,
                           const Context& context) {
  int64_t read_before = kStartOfTime;
  for (const Rollup& rollup : table.rollups) {
    const int64_t bound = RetainedFrom(LayoutOf(changed, rollup.id), rollup.time, now);
    TimeSpans alone = Subtract(CoveredTime(rollup.layout), CoveredTime(table.events));
    Clip(alone, {RetainedFrom(rollup.layout, rollup.time, now), bound});
    for (const Rollup& other : table.rollups) {
      const bool has_all_rows =
          SameInput(other, rollup) || (CountsEveryEvent(other) && rollup.unnest.empty());
      if (other.name != rollup.name && has_all_rows)
        alone = Subtract(alone, CoveredTime(other.layout));
    }
    if (!alone.empty()) read_before = std::max(read_before, alone.back().to);
    if (!HasRowsIn(table, rollup.id, alone, context)) continue;
    Fail(ErrorCode::kInvalid, "only rollup ", Quoted(rollup.name),
         " holds some of the time before ", TimeText(bound),
         ", which this retention would remove; to shorten it all the same, use "
         "ALTER ROLLUP ... SET (...) FORCE");
  }
  return read_before;
}

void Redefine(Table& table, const Table& changed) {
  QUERN_CHECK(SameColumns(table, changed));
  table.columns = changed.columns;
  table.policies = changed.policies;
  RequireDistinctColumnNames(table);
  SetKeepEvents(table, changed.keep_events);
  if (table.key) {
    table.key->on_conflict = changed.key->on_conflict;
    table.key->version = changed.key->version;
  }
  for (const uint64_t id : LayoutIds(table)) {
    LayoutOf(table, id).retention = LayoutOf(changed, id).retention;
    LayoutOf(table, id).cluster_by = LayoutOf(changed, id).cluster_by;
  }
}

void AddColumn(Table& table, TableColumn column) {
  if (column.not_null && column.stored.absent.is_null() && !table.event_times.empty()) {
    Fail(ErrorCode::kInvalid, "column ", Quoted(column.name),
         " is NOT NULL, so it needs a DEFAULT for the rows that table ", Quoted(table.name),
         " has");
  }
  const Table before = table;
  column.stored.id = table.next_column_id++;
  table.columns.push_back(std::move(column));
  RequireDistinctColumnNames(table);
  ConformTail(before, table);
}

void DropColumn(Table& table, ColumnId column) {
  const size_t position = PositionOf(table, column);
  const auto refuse = [&](const auto&... why) {
    Fail(ErrorCode::kInvalid, "cannot drop column ", Quoted(table.columns[position].name), ": ",
         why...);
  };
  if (table.time && table.time->id == column)
    refuse("it is the time column of ", Quoted(table.name));
  if (const std::string_view role = KeyRoleOf(table, column); !role.empty()) refuse(role);
  if (table.columns.size() == 1) refuse("it is the only one of ", Quoted(table.name));
  for (const Policy& policy : table.policies) {
    if (std::ranges::count(policy.columns, column, &Policy::Column::id) > 0) {
      refuse("policy ", Quoted(policy.name), " uses it; drop that first");
    }
  }
  DropAutomaticUsers(table, column);
  DropExpiredDefinitions(table);
  ForgetColumnInReplaced(table, column);
  for (const Rollup& rollup : table.rollups) {
    if (ReadsColumn(rollup, column)) refuse(TitleOf(rollup), " uses it; drop that first");
  }
  const Table before = table;
  table.columns.erase(table.columns.begin() + static_cast<ptrdiff_t>(position));
  std::erase(table.events.cluster_by, column);
  ConformTail(before, table);
}

RollupCopies SetColumnType(Table& table, ColumnId column, Type type) {
  const Table before = table;
  TableColumn& changed = table.columns[PositionOf(table, column)];
  const Type old = changed.stored.type;
  if (old == type) return {};
  const auto refuse = [&](const auto&... why) {
    Fail(ErrorCode::kInvalid, "cannot change column ", Quoted(changed.name), " from ", old, " to ",
         type, ": ", why...);
  };
  if (!IsWidening(old, type))
    refuse("a column can only widen, to a type that holds all its values");
  if (table.time && table.time->id == column)
    refuse("it is the time column of ", Quoted(table.name));
  if (const std::string_view role = KeyRoleOf(table, column);
      !role.empty() && !KeepsKeyEntries(old, type)) {
    refuse(role, "; drop the primary key first, and add it again afterwards");
  }
  DropAutomaticUsers(table, column);
  DropExpiredDefinitions(table);
  changed.stored.type = type;
  RollupCopies copies;
  for (Rollup& rollup : table.rollups) {
    std::optional<RetypedRollup> retyped;
    try {
      retyped = RetypeRollup(rollup, table, column, old);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalid) throw;
      refuse("in ", TitleOf(rollup), ", ", error.what(), "; drop it first");
    }
    if (!retyped) {
      refuse(TitleOf(rollup),
             " has keys, sums, hashes or casts that depend on the old type; drop it first");
    }
    rollup = std::move(retyped->rollup);
    if (!retyped->from_stored_row.empty()) copies[rollup.id] = std::move(retyped->from_stored_row);
  }
  changed.stored.absent = EvaluateConstant(*MakeCast(MakeConstant(changed.stored.absent), type));
  if (changed.default_value != nullptr)
    changed.default_value = MakeCast(changed.default_value, type);
  ConformTail(before, table);
  return copies;
}

void DropRollup(Table& table, uint64_t rollup_id, bool force, const Context& context) {
  const auto rollup = std::ranges::find(table.rollups, rollup_id, &Rollup::id);
  table.automatic_versions += rollup->automatic;
  const std::string name = rollup->name;
  const auto is_dropped = [&](const Rollup& each) { return each.name == name; };
  const auto holds_gone_time = [&](const Rollup& each) {
    const TimeSpans alone = Subtract(CoveredTime(each.layout), CoveredTime(table.events));
    return is_dropped(each) && HasRowsIn(table, each.id, alone, context);
  };
  if (!force && std::ranges::any_of(table.rollups, holds_gone_time)) {
    Fail(ErrorCode::kInvalid, "rollup ", Quoted(name),
         " holds time whose events are gone, so it could not be made again; to drop it all the "
         "same, use DROP ROLLUP ... FORCE");
  }
  std::erase_if(table.rollups, is_dropped);
  if (EarliestBound(table) == kEndOfTime) {
    // No layout is left, so the table starts again as if it had never had an event.
    table.tail.RemoveAll();
    table.event_times.clear();
    if (table.key) table.key->index = {.retention = table.key->index.retention};
  }
}

RollupStart StartOf(const Table& table, const Rollup& rollup, int64_t now) {
  const TimeSpans unanswerable = UnanswerableTime(table, rollup);
  const TimeSpans lacked = Intersect(unanswerable, table.event_times);
  Layout start;
  if (rollup.time) {
    const TimeGrain& grain = rollup.time->grain;
    start.holes = WholeBuckets(lacked, grain);
    // A rollup that lacks no event reaches back for ever, wherever the other bounds are.
    if (!lacked.empty() && unanswerable.front().from == kStartOfTime) {
      const TimeSpan later = {.from = unanswerable.front().to};
      const bool can_fill = !later.empty() && Overlaps(table.event_times, later);
      AdvanceBound(start, can_fill ? grain.Floor(later.from) : FirstHeldEdge(table, grain));
    }
    if (rollup.automatic) {
      start.holes = Unite(WholeBuckets(table.events.holes, grain), start.holes);
      AdvanceBound(start, grain.Ceil(table.events.complete_from));
      Clip(start.holes, {.from = start.complete_from});
    }
    AdvanceBound(start, RetainedFrom(rollup.layout, rollup.time, now));
  } else if (!lacked.empty()) {
    Fail(ErrorCode::kNotAnswerable, "rollup ", Quoted(rollup.name), " cannot be filled: table ",
         Quoted(table.name), " keeps no events, and no other rollup has all that it needs");
  }
  return {start.complete_from, start.holes, Subtract(CoveredTime(start), unanswerable)};
}

}  // namespace quern::internal::alter
