#include "change/refresh.h"

#include <algorithm>

#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/layouts.h"
#include "change/row_finder.h"
#include "change/table_query.h"
#include "function/evaluate.h"
#include "ingest/row_times.h"
#include "ingest/table_writer.h"

namespace quern::internal {
namespace {

// Whether a dirty group records this key, which has to be computed for every event of its bucket.
bool IsRecorded(const Rollup& rollup, const Rollup::Key& key) {
  return !(rollup.time && key.id == rollup.time->id) && !ReadsElements(*key.expr) &&
         (CountsEveryEvent(rollup) || !CanFail(*key.expr));
}

// For groups of one rollup.
int CompareGroups(const DirtyGroup& a, const DirtyGroup& b) {
  int order = Compare(a.bucket.from, b.bucket.from);
  for (size_t k = 0; order == 0 && k < a.keys.size(); ++k) {
    if (a.keys[k]) order = a.keys[k]->CompareTo(*b.keys[k]);
  }
  return order;
}

// The sealed events of the region. Columns that the rollup does not need are NULL.
SourcePtr ScanEventsOf(const DirtyRegion& region, const Table& table, const Rollup& rollup) {
  ScanSpec scan = ScanOfLayout(table, kEventsLayout, region.buckets, Conjuncts(region.of_events));
  for (ExprPtr& output : scan.outputs) {
    if (!ReadsColumn(rollup, output->column)) output = MakeConstant(Datum::Null(output->type));
  }
  return MakeScan(std::move(scan));
}

LayoutEdit RefreshRollup(const Table& table, const Rollup& rollup, Grouping grouping,
                         SegmentTarget target, const Context& context) {
  RowFinder finder(table, rollup.id, context);
  RollupWriter writer(target, table, rollup, grouping, context);
  for (DirtyRegion& region : DirtyRegions(rollup)) {
    region.buckets = Intersect(region.buckets, CoveredTime(rollup.layout));
    if (region.buckets.empty()) continue;
    finder.Find(region.buckets, Conjuncts(region.of_rows));
    Drain(*ScanEventsOf(region, table, rollup), context,
          [&](size_t lane, const Batch& events) { writer.Consume(lane, events); });
  }
  LayoutEdit edit = finder.Cuts();
  edit.added = writer.Finish();
  edit.refreshed = rollup.layout.dirty;
  return edit;
}

}  // namespace

std::optional<DirtyGroups> GroupsOfEvents(const Table& table, const Rollup& rollup,
                                          std::span<const Batch> events, const Context& context) {
  // Today's functions may not give the keys under which an outdated rollup has stored the events.
  if (rollup.outdated) return std::nullopt;
  const ExprPtr where = EventConditionOf(rollup);
  DirtyGroups groups;
  for (const Batch& batch : events) {
    Batch taken = EventsWithin(CoveredTime(rollup.layout), table, batch);
    if (where != nullptr && taken.rows > 0) {
      taken = taken.Take(SelectRows(*ByPosition(table, where), taken, context));
    }
    if (taken.rows == 0) continue;
    std::vector<DirtyGroup> found(taken.rows);
    for (const Rollup::Key& key : rollup.keys) {
      const bool is_recorded = IsRecorded(rollup, key);
      const Vector values =
          is_recorded ? Evaluate(*ByPosition(table, key.expr), taken, context) : Vector();
      for (size_t row = 0; row < taken.rows; ++row) {
        found[row].keys.push_back(is_recorded ? std::optional(values.Get(row)) : std::nullopt);
      }
    }
    if (rollup.time) {
      const RowTimes times(table, taken);
      for (size_t row = 0; row < taken.rows; ++row) {
        const int64_t start = rollup.time->grain.Floor(times[row]);
        found[row].bucket = {start, rollup.time->grain.Next(start)};
      }
    }
    for (DirtyGroup& group : found) {
      if (!Covers(table.events, group.bucket)) return std::nullopt;
      groups.push_back(std::make_shared<const DirtyGroup>(std::move(group)));
    }
  }
  std::ranges::sort(groups, [](const auto& a, const auto& b) { return CompareGroups(*a, *b) < 0; });
  const auto same = [](const auto& a, const auto& b) { return CompareGroups(*a, *b) == 0; };
  groups.erase(std::unique(groups.begin(), groups.end(), same), groups.end());
  return groups;
}

TableEdit RefreshEdit(const Table& table, SegmentTarget target, const Context& context) {
  return CombinedIfPossible([&](bool combines) {
    const Grouping grouping = combines ? Grouping::kByKeys : Grouping::kNone;
    TableEdit edit;
    for (const Rollup& rollup : table.rollups) {
      if (rollup.layout.dirty.empty()) continue;
      edit.layouts.push_back(RefreshRollup(table, rollup, grouping, target, context));
    }
    return edit;
  });
}

void Refresh(Table& table, SegmentTarget target, const Context& context) {
  if (HasDirtyGroups(table)) RefreshEdit(table, target, context).ApplyTo(table);
}

}  // namespace quern::internal
