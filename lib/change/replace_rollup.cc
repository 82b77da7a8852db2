#include "change/replace_rollup.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/retention.h"
#include "change/row_finder.h"
#include "change/table_query.h"
#include "plan/choose_layouts.h"

namespace quern::internal {
namespace {

// The first edge of both grains from `time` on, or `time` if there is none within reach. Weeks and
// months meet at least every 14 months, and days of different zones may never.
int64_t NextSharedEdge(const TimeGrain& a, const TimeGrain& b, int64_t time) {
  constexpr int kMostTries = 16;
  int64_t edge = time;
  for (int tries = 0; tries < kMostTries && edge != kEndOfTime; ++tries) {
    edge = a.Ceil(b.Ceil(edge));
    if (b.Floor(edge) == edge) return edge;
  }
  return time;
}

// The time that the old definition goes on covering, unless other rollups make it needless: where
// the events are gone, and where the new definition lacks them.
TimeSpans TimeBeforeHandover(const Table& table, const Rollup& old, const Rollup& fresh,
                             int64_t now) {
  // Time without events counts too, since a late event may fall into it. Where none are kept, that
  // would be all of the future as well, so it ends with the last event.
  TimeSpans past = {TimeSpan{}};
  if (!table.keep_events) {
    past = ActiveTime(table);
    if (!past.empty()) past = Unite({{.to = std::min(now, past.back().to)}}, past);
  }
  TimeSpans lacked = OtherTimes(CoveredTime(fresh.layout));
  Clip(lacked, {.from = RetainedFrom(fresh.layout, fresh.time, now)});
  return WholeBuckets(Unite(Subtract(past, CoveredTime(table.events)), lacked), old);
}

// A query over both sides of a handover needs a time at which both definitions can be cut. This
// lengthens the spans of `old` to such times, where neither kind of bucket fits into the other.
TimeSpans ToSharedEdges(TimeSpans spans, const Rollup& old, const Rollup& fresh) {
  if (!old.time) return spans;
  const TimeGrain& grain = old.time->grain;
  const TimeGrain& new_grain = fresh.time->grain;
  if (grain.Refines(new_grain, {}) || new_grain.Refines(grain, {})) return spans;
  for (TimeSpan& span : spans) span.to = NextSharedEdge(grain, new_grain, span.to);
  return SortedSpans(std::move(spans));
}

// The time in which `old` leads from the end of another earlier definition to an edge of the new
// one. Where months end on a Saturday and weeks follow, days must cover that weekend.
TimeSpans TimeAsBridge(const Table& table, const Rollup& old, const Rollup& fresh) {
  TimeSpans bridges;
  for (const Rollup& other : table.rollups) {
    if (!old.time || !other.replaced || other.id == old.id || other.name != old.name) continue;
    for (const TimeSpan span : CoveredTime(other.layout)) {
      if (span.to == kEndOfTime || fresh.time->grain.Floor(span.to) == span.to) continue;
      bridges.push_back({span.to, NextSharedEdge(old.time->grain, fresh.time->grain, span.to)});
    }
  }
  return Intersect(WholeBuckets(SortedSpans(std::move(bridges)), old), CoveredTime(old.layout));
}

// The time in which `old` answers something that no rollup which lasts as long does.
TimeSpans TimeOnlyAnsweredBy(const Rollup& old, Table table) {
  const std::optional<Datum>& retention = old.layout.retention;
  const auto cannot_stand_in = [&](const Rollup& other) {
    const std::optional<Datum>& kept = other.layout.retention;
    const bool expires_first = kept && (!retention || kept->CompareTo(*retention) < 0);
    // Folded series of different groups overlap in time, and so do not merge.
    const bool splits_series = HasSeries(old) && other.keys.size() > old.keys.size();
    return other.automatic || expires_first || splits_series;
  };
  std::erase_if(table.rollups, cannot_stand_in);
  AdvanceBound(table.events, kEndOfTime);
  return WholeBuckets(UnanswerableTime(table, old), old);
}

// Leaves a replaced definition only the part of `wanted` in which it is needed, or removes it.
void ShrinkReplaced(Table& table, uint64_t id, uint64_t fresh_id, const TimeSpans& wanted,
                    const Context& context) {
  const auto old = std::ranges::find(table.rollups, id, &Rollup::id);
  const Rollup& fresh = *FindRollup(table, fresh_id);
  const TimeSpans covered = CoveredTime(old->layout);
  const TimeSpans needed = Intersect(Intersect(covered, wanted), TimeOnlyAnsweredBy(*old, table));
  const TimeSpans bridges = TimeAsBridge(table, *old, fresh);
  const TimeSpans kept = Unite(Intersect(covered, ToSharedEdges(needed, *old, fresh)), bridges);
  // Even time without events needs some layout, or a late event there would count as expired.
  TimeSpans held_alone = Subtract(kept, CoveredTime(table.events));
  for (const Rollup& other : table.rollups) {
    if (other.id != id) held_alone = Subtract(held_alone, CoveredTime(other.layout));
  }
  if (held_alone.empty() && bridges.empty() && Intersect(kept, ActiveTime(table)).empty()) {
    table.rollups.erase(old);
    return;
  }
  if (!old->time) {
    Fail(ErrorCode::kInvalid, "the new definition of rollup ", Quoted(old->name),
         " would lose what only the old one holds, since table ", Quoted(table.name),
         " has neither events nor a time column; to lose it all the same, create the new rollup "
         "under another name, and then use DROP ROLLUP ... FORCE");
  }
  const TimeSpans given_up = Subtract(covered, kept);
  CutRowsIn(table, id, given_up, context);
  Layout& layout = LayoutOf(table, id);
  layout.holes = Unite(layout.holes, given_up);
}

}  // namespace

Operation ReplaceRollupOperation(Storage& storage, uint64_t old_id, Rollup rollup) {
  return [old_id, id = rollup.id, name = rollup.name, retention = rollup.layout.retention,
          now = storage.ReadClock().expiry, add = AddRollupOperation(storage, rollup)](
             Table& table, Preconditions& needs, const Context& context) mutable {
    Table changed = table;
    std::vector<uint64_t> earlier;
    for (Rollup& each : changed.rollups) {
      if (!SameName(each.name, name)) continue;
      each.name = name;
      each.replaced = true;
      each.layout.retention = retention;
      earlier.push_back(each.id);
    }
    needs.rows_read_before =
        std::max(needs.rows_read_before, alter::RequireHistoryKept(table, changed, now, context));
    table = std::move(changed);
    add(table, needs, context);
    ApplyRetention(table, now);

    const TimeSpans before_handover =
        TimeBeforeHandover(table, *FindRollup(table, old_id), *FindRollup(table, id), now);
    ShrinkReplaced(table, old_id, id, before_handover, context);
    // The new definition may have brought back what only a still older one had.
    for (const uint64_t each : earlier) {
      if (each != old_id) ShrinkReplaced(table, each, id, {TimeSpan{}}, context);
    }
  };
}

std::optional<std::vector<LayoutEdit>> FitLoadToReplacements(Table loaded, const Table& table,
                                                             SegmentTarget target,
                                                             const Context& context) {
  if (!SameColumns(loaded, table)) return std::nullopt;
  std::vector<LayoutEdit> edits;
  for (const Rollup& rollup : table.rollups) {
    if (rollup.automatic || FindRollup(loaded, rollup.id) != nullptr) continue;
    const auto is_namesake = [&](const Rollup& old) { return SameName(old.name, rollup.name); };
    const TimeSpans spans =
        WholeBuckets(Intersect(loaded.event_times, CoveredTime(rollup.layout)), rollup);
    if (std::ranges::none_of(loaded.rollups, is_namesake) ||
        !Intersect(UnanswerableTime(loaded, rollup), Intersect(spans, ActiveTime(loaded)))
             .empty()) {
      return std::nullopt;
    }
    Table sources = loaded;
    sources.rollups.push_back(rollup);
    edits.push_back({rollup.id, {}, FillRollup(sources, rollup, spans, target, context)});
  }
  for (const uint64_t id : LayoutIds(loaded)) {
    if (const Rollup* rollup = FindRollup(table, id); rollup != nullptr && rollup->replaced) {
      CutRowsIn(loaded, id, rollup->layout.holes, context);
    }
    edits.push_back({id, {}, *LayoutOf(loaded, id).segments});
  }
  return edits;
}

void DropExpiredDefinitions(Table& table) {
  std::erase_if(table.rollups, [](const Rollup& rollup) {
    return rollup.replaced && CoveredTime(rollup.layout).empty();
  });
}

void ForgetColumnInReplaced(Table& table, ColumnId column) {
  const auto reads = [](const ExprPtr& expr, ColumnId id) {
    return expr != nullptr && std::ranges::binary_search(ColumnsOf(*expr), id);
  };
  for (Rollup& rollup : table.rollups) {
    if (!rollup.replaced || !ReadsColumn(rollup, column)) continue;
    // Rows that now share their keys are merged as they are read, like any others.
    const auto forget_if = [&](ColumnId id, bool reads_column) {
      if (!reads_column) return false;
      std::erase(rollup.layout.cluster_by, id);
      std::erase_if(rollup.outputs, [&](const Rollup::Output& out) { return reads(out.expr, id); });
      return true;
    };
    std::erase_if(rollup.keys, [&](const Rollup::Key& key) {
      return forget_if(key.id, reads(key.expr, column));
    });
    std::erase_if(rollup.states, [&](const Rollup::StoredState& stored) {
      const auto is_of_column = [&](const ExprPtr& input) { return reads(input, column); };
      return forget_if(stored.id, is_of_column(stored.state.filter) ||
                                      std::ranges::any_of(stored.state.args, is_of_column));
    });
    rollup.source = nullptr;
  }
}

}  // namespace quern::internal
