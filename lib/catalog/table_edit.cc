#include "catalog/table_edit.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/layouts.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

using SegmentIndex = absl::flat_hash_map<const Segment*, const LiveSegment*>;

SegmentIndex IndexOf(const Layout& layout) {
  SegmentIndex index(layout.segments->size());
  for (const LiveSegment& live : *layout.segments) index[live.segment.get()] = &live;
  return index;
}

bool IsExpired(const LiveSegment& live, const Layout& layout) {
  return live.segment->info().time.to <= layout.complete_from;
}

uint64_t TailRowsOf(const TableEdit& edit) {
  uint64_t count = 0;
  for (const Batch& rows : edit.tail_rows) count += rows.rows;
  return count;
}

bool HasSegmentChanges(const LayoutEdit& edit) { return !edit.cuts.empty() || !edit.added.empty(); }

bool FitsLayout(const LayoutEdit& edit, const Layout& layout) {
  const SegmentIndex present = IndexOf(layout);
  const auto can_cut = [&](const LayoutEdit::Cut& cut) {
    const auto found = present.find(cut.from.segment.get());
    // A segment that retention has dropped needs no cutting.
    if (found == present.end()) return !edit.in_place && IsExpired(cut.from, layout);
    const LiveSegment& live = *found->second;
    if (cut.rows == nullptr) return LiveRows(live) == LiveRows(cut.from);
    return live.deleted == nullptr || !live.deleted->Intersects(*cut.rows);
  };
  const auto is_present = [&](const LiveSegment& live) {
    return present.contains(live.segment.get());
  };
  return std::ranges::all_of(edit.cuts, can_cut) && std::ranges::none_of(edit.added, is_present);
}

void ApplyToSegments(const LayoutEdit& edit, Layout& layout) {
  absl::flat_hash_map<const Segment*, const RowSet*> cuts;
  for (const LayoutEdit::Cut& cut : edit.cuts) cuts[cut.from.segment.get()] = cut.rows.get();
  auto kept = std::make_shared<std::vector<LiveSegment>>();
  std::optional<size_t> place;
  for (LiveSegment live : *layout.segments) {
    if (const auto cut = cuts.find(live.segment.get()); cut != cuts.end()) {
      if (edit.in_place && !place) place = kept->size();
      if (cut->second == nullptr) continue;
      auto deleted = std::make_shared<RowSet>(*cut->second);
      if (live.deleted != nullptr) deleted->Add(*live.deleted);
      live.deleted = std::move(deleted);
    }
    if (LiveRows(live) > 0) kept->push_back(std::move(live));
  }
  layout.segments = std::move(kept);
  AddSegments(layout, edit.added, place);
}

// `table`'s rows under another definition.
Table Redefined(const Table& table, Table definition) {
  definition.tail = table.tail;
  if (!SameColumns(table, definition)) {
    definition.tail.Convert([&, from = StoredColumns(table)](const Batch& rows) {
      return Conform(rows, from, definition);
    });
  }
  for (const uint64_t id : LayoutIds(definition)) {
    Layout& layout = LayoutOf(definition, id);
    auto segments = std::make_shared<std::vector<LiveSegment>>();
    const Layout* old = FindLayout(table, id);
    if (old != nullptr) *segments = *old->segments;
    layout.dirty = old != nullptr ? old->dirty : DirtyGroups{};
    std::erase_if(*segments, [&](const LiveSegment& live) { return IsExpired(live, layout); });
    layout.segments = std::move(segments);
  }
  definition.event_times = table.event_times;
  definition.rollup_deletes = table.rollup_deletes;
  definition.writes = table.writes;
  definition.rows_written = table.rows_written;
  return definition;
}

LayoutEdit LayoutEditBetween(uint64_t id, const Layout& basis, const Layout& changed) {
  LayoutEdit edit = {.layout = id,
                     .bound = changed.complete_from,
                     .dirtied = GroupsApartFrom(basis.dirty, changed.dirty),
                     .refreshed = GroupsApartFrom(changed.dirty, basis.dirty)};
  if (basis.segments == changed.segments) return edit;
  const SegmentIndex before = IndexOf(basis);
  const SegmentIndex after = IndexOf(changed);
  for (const LiveSegment& live : *changed.segments) {
    if (!before.contains(live.segment.get())) edit.added.push_back(live);
  }
  for (const LiveSegment& live : *basis.segments) {
    const auto found = after.find(live.segment.get());
    if (found == after.end()) {
      if (!IsExpired(live, changed)) edit.cuts.push_back({live});
    } else if (LiveRows(*found->second) != LiveRows(live)) {
      auto rows = std::make_shared<RowSet>(*found->second->deleted);
      if (live.deleted != nullptr) rows->Remove(*live.deleted);
      edit.cuts.push_back({live, std::move(rows)});
    }
  }
  return edit;
}

}  // namespace

bool TableEdit::Fits(const Table& table) const {
  const auto fits = [&](const LayoutEdit& edit) {
    const Layout* layout = FindLayout(table, edit.layout);
    if (layout == nullptr) return true;
    return GroupsApartFrom(layout->dirty, edit.refreshed).empty() &&
           (!HasSegmentChanges(edit) || FitsLayout(edit, *layout));
  };
  return std::ranges::all_of(layouts, fits) && table.tail.Find(tail_cuts);
}

void TableEdit::ApplyTo(Table& table) const {
  const std::optional<std::vector<uint32_t>> positions = table.tail.Find(tail_cuts);
  QUERN_CHECK(positions);
  table.tail.Remove(*positions);
  if (definition != nullptr) table = Redefined(table, *definition);
  for (const Batch& rows : tail_rows) table.tail.Append(rows);

  std::vector<uint64_t> edited;
  for (const LayoutEdit& edit : layouts) {
    Layout* layout = FindLayout(table, edited.emplace_back(edit.layout));
    if (layout == nullptr) continue;
    if (HasSegmentChanges(edit)) ApplyToSegments(edit, *layout);
    layout->dirty = GroupsApartFrom(edit.refreshed, std::move(layout->dirty));
    layout->dirty.insert(layout->dirty.end(), edit.dirtied.begin(), edit.dirtied.end());
    if (edit.layout == kEventsLayout) AdvanceEventsBound(table, edit.bound);
    AdvanceBound(*layout, edit.bound);
  }
  if (summary.changes_segments) DropOtherAutomaticRollups(table, edited);

  if (!emptied_times.empty()) {
    TimeSpans emptied = emptied_times;
    Clip(emptied, {.to = table.writes.Since(emptied_as_of).earliest});
    table.event_times = Subtract(table.event_times, emptied);
  }
  AddEventTimes(table.event_times, added_times);
  table.rollup_deletes += rollup_deletes;
  table.writes.Add(summary);
  table.rows_written += TailRowsOf(*this) + loaded_rows;
}

TableEdit EditBetween(const Table& basis, const std::shared_ptr<const Table>& changed) {
  TableEdit edit = {.tail_cuts = basis.tail.SerialsAt(changed->tail.RemovedSince(basis.tail)),
                    .added_times = changed->event_times,
                    .emptied_times = Subtract(basis.event_times, changed->event_times),
                    .emptied_as_of = basis.writes.count(),
                    .rollup_deletes = changed->rollup_deletes - basis.rollup_deletes,
                    .summary = changed->writes.Since(basis.writes.count())};
  edit.tail_rows = changed->tail.BatchesFrom(basis.tail.rows() - edit.tail_cuts.size());
  edit.loaded_rows = changed->rows_written - basis.rows_written - TailRowsOf(edit);
  // Not only the time that `basis` lacks, since another commit may empty some that it has.
  Clip(edit.added_times, {.from = edit.summary.earliest});
  edit.summary.changes_segments |= !edit.tail_cuts.empty();
  for (const uint64_t id : LayoutIds(*changed)) {
    const Layout* old = FindLayout(basis, id);
    edit.layouts.push_back(LayoutEditBetween(id, old ? *old : Layout{}, LayoutOf(*changed, id)));
    edit.summary.changes_segments |= HasSegmentChanges(edit.layouts.back());
  }
  // A DELETE may close a hole, which does not change the version.
  if (basis.id != changed->id || basis.version != changed->version ||
      GainsCoverage(basis, *changed)) {
    edit.definition = changed;
  }
  return edit;
}

void DropOtherAutomaticRollups(Table& table, std::span<const uint64_t> kept) {
  const size_t dropped = std::erase_if(table.rollups, [&](const Rollup& rollup) {
    return rollup.automatic && std::ranges::count(kept, rollup.id) == 0;
  });
  table.version += dropped;
  table.automatic_versions += dropped;
}

Batch Conform(const Batch& events, std::span<const StoredColumn> from, const Table& to) {
  Batch conformed{.rows = events.rows};
  for (const TableColumn& column : to.columns) {
    const auto position = static_cast<ColumnId>(PositionOf(from, column.stored.id));
    const ExprPtr value = position < from.size() ? MakeColumn(position, from[position].type)
                                                 : MakeConstant(column.stored.absent);
    conformed.columns.push_back(Evaluate(*MakeCast(value, column.stored.type), events, {}));
  }
  return conformed;
}

}  // namespace quern::internal
