#include "maintenance/purge.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/layouts.h"
#include "change/commit.h"
#include "change/refresh.h"
#include "change/row_finder.h"
#include "change/table_query.h"
#include "exec/aggregation.h"
#include "ingest/table_writer.h"
#include "maintenance/compaction.h"

namespace quern::internal {
namespace {

bool HasDroppedColumn(const Segment& segment, const Table& table) {
  return std::ranges::any_of(segment.ColumnIds(), [&](ColumnId id) {
    return PositionOf(table, id) == table.columns.size();
  });
}

// The tail keeps an event until it is sealed, even if only rollups are to hold its time.
bool HasExpiredTail(const Table& table) {
  if (table.tail.rows() == 0) return false;
  return !Covers(table.events,
                 table.time ? table.tail.SpanOf(PositionOf(table, table.time->id)) : TimeSpan{});
}

// Whether the layout has that segment, with the same rows deleted.
bool HasSameRows(const Layout& layout, const LiveSegment& live) {
  return std::ranges::any_of(*layout.segments, [&](const LiveSegment& each) {
    if (each.segment != live.segment || LiveRows(each) != LiveRows(live)) return false;
    if (each.deleted == live.deleted) return true;
    RowSet rows = *each.deleted;
    rows.Remove(*live.deleted);
    return rows.size() == 0;
  });
}

// The table's events, but for those in segments that `other` has too, with the same rows deleted.
SourcePtr EventsApartFrom(const Table& other, const Table& table, const Table& columns_of) {
  ScanSpec scan = ScanOfLayout(columns_of, kEventsLayout, {.from = table.events.complete_from});
  auto segments = std::make_shared<std::vector<LiveSegment>>(*table.events.segments);
  std::erase_if(*segments,
                [&](const LiveSegment& live) { return HasSameRows(other.events, live); });
  scan.segments = std::move(segments);
  for (const Batch& rows : table.tail.Batches()) {
    scan.tail.push_back(Conform(rows, StoredColumns(table), columns_of));
  }
  return MakeScan(std::move(scan));
}

// Whether some event is in `earlier` more often than in `later`.
bool HasLostEvents(const Table& earlier, const Table& later, const Context& context) {
  AggregationSpec spec;
  for (const TableColumn& column : later.columns) {
    spec.keys.push_back(MakeColumn(static_cast<ColumnId>(spec.keys.size()), column.stored.type));
  }
  const auto sign_column = static_cast<ColumnId>(spec.keys.size());
  // A DOUBLE, since a sum of integers has a wider type. Counts of rows are exact in it.
  spec.states.push_back(MakeState("sum", {MakeColumn(sign_column, TypeId::kDouble)}));
  Aggregation balance(std::move(spec), context);
  const auto add = [&](Source& events, double sign) {
    std::atomic<bool> has_any = false;
    Drain(events, context, [&](size_t lane, Batch batch) {
      batch.columns.push_back(Vector::Constant(Datum::Double(sign), batch.rows));
      balance.Consume(lane, batch);
      has_any = true;
    });
    return has_any.load();
  };
  if (!add(*EventsApartFrom(later, earlier, later), 1)) return false;
  add(*EventsApartFrom(earlier, later, later), -1);
  std::atomic<bool> has_lost = false;
  Drain(*balance.Finish(), context, [&](size_t /*lane*/, const Batch& groups) {
    for (size_t row = 0; row < groups.rows; ++row) {
      if (groups.columns.back().At<double>(row) > 0) has_lost = true;
    }
  });
  return has_lost;
}

// Whether `later` still has each segment in which a rollup of `earlier` holds events that are gone.
bool KeepsRollupRows(const Table& earlier, const Table& later) {
  for (const Rollup& rollup : earlier.rollups) {
    const TimeSpans buckets = WholeBuckets(TimeOfGoneEvents(earlier), rollup);
    const Layout* layout = FindLayout(later, rollup.id);
    for (const LiveSegment& live : *rollup.layout.segments) {
      if (!Overlaps(buckets, live.segment->info().time)) continue;
      if (layout == nullptr || !HasSameRows(*layout, live)) return false;
    }
  }
  return true;
}

// Whether a query of `earlier` could read a value that `later`, a later version of it, lacks.
bool HoldsErasedValues(const Table& earlier, const Table& later, const Context& context) {
  if (earlier.rollup_deletes != later.rollup_deletes) return true;
  for (const TableColumn& column : earlier.columns) {
    if (PositionOf(later, column.stored.id) == later.columns.size()) return true;
  }
  // After a RESTORE the two may have different histories, in which the same id stands for another
  // column, and the same count for other deletes.
  if (earlier.id != later.id && !(SameColumns(earlier, later) && KeepsRollupRows(earlier, later))) {
    return true;
  }
  for (const uint64_t id : ColumnarLayoutIds(earlier)) {
    TimeSpans lost = CoveredTime(LayoutOf(earlier, id));
    if (const Layout* layout = FindLayout(later, id)) lost = Subtract(lost, CoveredTime(*layout));
    // A rollup holds nothing that the events do not, for as long as those are kept.
    const Rollup* rollup = FindRollup(earlier, id);
    if (rollup != nullptr) lost = Subtract(lost, CoveredTime(later.events));
    if (RowFinder(earlier, id, context).HasAny(lost)) return true;
  }
  return HasLostEvents(earlier, later, context);
}

// Whether `earlier`, a table of a named snapshot, is to be purged.
bool IsChosen(const Table& earlier, const Snapshot& latest, uint64_t table_id) {
  if (table_id == kAllTables) return true;
  const std::shared_ptr<const Table> purged = latest.TableById(table_id);
  // By name too, since a table may be erased from by replacing it.
  return purged != nullptr &&
         (OriginOf(*purged) == OriginOf(earlier) || SameName(purged->name, earlier.name));
}

// Snapshots share the tables that have not changed between them, and their purged copies should.
class TablePurger {
 public:
  TablePurger(SegmentTarget target, const Context& context, SpareSegment spares = nullptr)
      : target_(target), context_(context), spares_(std::move(spares)) {}

  // Returns whether the table had dead values.
  bool Purge(const std::shared_ptr<const Table>& table, Snapshot& snapshot) {
    std::shared_ptr<const Table>& purged = purged_[table];
    if (purged == nullptr) purged = WithoutDeadValues(table, target_, context_, spares_);
    if (purged == table) return false;
    snapshot.tail_bytes -= table->tail.bytes() - purged->tail.bytes();
    snapshot.tables.Put(purged);
    return true;
  }

  // Null if none of the chosen tables has dead values.
  NamedSnapshotPtr Purged(const NamedSnapshot& named, const Snapshot& latest, uint64_t table_id) {
    Snapshot state = *named.state;
    bool has_changed = false;
    for (const auto& table : named.state->tables) {
      if (IsChosen(*table, latest, table_id)) has_changed |= Purge(table, state);
    }
    return has_changed ? named.With(std::move(state)) : nullptr;
  }

 private:
  const SegmentTarget target_;
  const Context& context_;
  const SpareSegment spares_;
  std::map<std::shared_ptr<const Table>, std::shared_ptr<const Table>> purged_;
};

}  // namespace

std::vector<LiveSegment> SegmentsToPurge(const Table& table, uint64_t layout_id) {
  const Layout& layout = LayoutOf(table, layout_id);
  // Finding a segment's columns takes a read of its footer.
  const bool may_have_dropped_column =
      layout_id == kEventsLayout && table.columns.size() < table.next_column_id;
  std::vector<LiveSegment> found;
  std::ranges::copy_if(*layout.segments, std::back_inserter(found), [&](const LiveSegment& live) {
    return live.deleted != nullptr || live.segment->info().time.from < layout.complete_from ||
           (may_have_dropped_column && HasDroppedColumn(*live.segment, table));
  });
  return found;
}

std::shared_ptr<const Table> WithoutDeadValues(std::shared_ptr<const Table> table,
                                               SegmentTarget target, const Context& context,
                                               const SpareSegment& spares) {
  const auto apply = [&](const TableEdit& edit) {
    auto changed = std::make_shared<Table>(*table);
    edit.ApplyTo(*changed);
    table = std::move(changed);
  };
  if (HasExpiredTail(*table)) apply(SealedTail(table, target, context));
  if (HasDirtyGroups(*table)) apply(RefreshEdit(*table, target, context));
  target.rows *= kCompactedGrowth + 1;  // So that one segment stays one.
  for (const uint64_t layout : LayoutIds(*table)) {
    for (const LiveSegment& live : SegmentsToPurge(*table, layout)) {
      if (spares && spares(*live.segment)) continue;
      apply(CompactSegments(*table, layout, {live}, {}, Regrouping::kNone, {}, target, context));
    }
  }
  return table;
}

Snapshot WithoutDeadValues(const Snapshot& snapshot, SegmentTarget target, const Context& context,
                           const SpareSegment& spares) {
  TablePurger purger(target, context, spares);
  Snapshot purged = snapshot;
  for (const auto& table : snapshot.tables) purger.Purge(table, purged);
  for (const auto& [key, named] : snapshot.named) {
    if (NamedSnapshotPtr each = purger.Purged(*named, snapshot, kAllTables)) purged.PutNamed(each);
  }
  return purged;
}

void PurgeNamedSnapshots(Storage& storage, uint64_t table_id, const Context& context) {
  while (true) {
    const SnapshotPtr latest = storage.Latest();
    TablePurger purger(storage.Target(), context);
    Commit commit;
    for (const auto& [key, named] : latest->named) {
      const NamedSnapshotPtr purged = purger.Purged(*named, *latest, table_id);
      if (purged == nullptr) continue;
      // An open RESTORE learns of the purge from this, so it changes even if the clock has not.
      Snapshot state = *purged->state;
      state.purged_at = std::max(storage.Now(), state.purged_at.value_or(kStartOfTime) + 1);
      commit.snapshots.push_back({named, named->With(std::move(state))});
    }
    if (commit.snapshots.empty()) return;
    if (TryCommit(storage, commit, context).kind == Verdict::Kind::kValid) return;
  }
}

void RequireNoSnapshotNeedsErased(const Snapshot& latest, uint64_t table_id,
                                  const Context& context) {
  for (const auto& [key, named] : latest.named) {
    for (const auto& earlier : named->state->tables) {
      if (earlier->event_times.empty() || !IsChosen(*earlier, latest, table_id)) continue;
      std::shared_ptr<const Table> later = latest.TableById(table_id);
      if (later == nullptr || OriginOf(*later) != OriginOf(*earlier)) {
        later = latest.Successor(*earlier);
      }
      if (later != nullptr && !HoldsErasedValues(*earlier, *later, context)) continue;
      Fail(ErrorCode::kConflict, "snapshot ", Quoted(named->name), " still needs values of table ",
           Quoted(earlier->name),
           " that have since been deleted or replaced, or have expired; DROP SNAPSHOT, and PURGE "
           "again");
    }
  }
}

void AwaitDeadFiles(Storage& storage, const Context& context) {
  // Files that are written later cannot have the dead values, so the wait is only for these.
  std::vector<std::string> names = storage.files.Names();
  while (true) {
    const std::vector<std::string> present = storage.files.Names();
    FileNames live;
    for (const SnapshotPtr latest = storage.Latest(); const Segment* each : latest->AllSegments()) {
      live.insert(each->info().file);
    }
    std::erase_if(names, [&](const std::string& name) {
      return live.contains(name) || !std::ranges::binary_search(present, name);
    });
    if (names.empty()) return;
    context.CheckCancelled();
    // A reader may be in another process, which cannot signal this one.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    storage.log->RemoveDeadFiles();
  }
}

}  // namespace quern::internal
