#include "change/rebuild.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/table_query.h"
#include "exec/project.h"

namespace quern::internal {
namespace {

void ReplaceSegments(Layout& layout, std::span<const LiveSegment> segments) {
  layout.segments = std::make_shared<std::vector<LiveSegment>>();
  AddSegments(layout, segments);
}

void RebuildFromEvents(Table& table, Rollup& rollup, Storage& storage, const Context& context) {
  const int64_t from = OutdatedFrom(table, rollup);
  if (from != kEndOfTime) {
    std::vector<LiveSegment> segments =
        FillRollup(table, rollup, {{.from = from}}, storage.Target(), context);
    const SourcePtr older = ScanRollup(table, rollup.id, {rollup.layout.complete_from, from});
    std::ranges::copy(WriteSegments(table, rollup.id, *older, storage.Target(), context),
                      std::back_inserter(segments));
    ReplaceSegments(rollup.layout, segments);
  }
  rollup.outdated = false;
}

}  // namespace

Operation SetColumnTypeOperation(Storage& storage, ColumnId column, Type type) {
  // A second run gives out the same ids, since later operations may name them.
  return DefinitionOperation([&storage, column, type, new_ids = std::map<uint64_t, uint64_t>()](
                                 Table& table, Preconditions&, const Context& context) mutable {
    const Table before = table;
    for (const auto& [id, values] : alter::SetColumnType(table, column, type)) {
      // Under a new id, rows that are still being written with the old columns cannot join it.
      if (!new_ids.contains(id)) new_ids[id] = storage.NewId();
      Rollup& rollup = *std::ranges::find(table.rollups, id, &Rollup::id);
      rollup.id = new_ids[id];
      const SourcePtr rows =
          MakeProject(ScanRollup(before, id, {.from = rollup.layout.complete_from}), values);
      ReplaceSegments(rollup.layout,
                      WriteSegments(table, rollup.id, *rows, storage.Target(), context));
    }
  });
}

void RebuildOutdatedRollups(Storage& storage) {
  for (const SnapshotPtr latest = storage.Latest(); const auto& found : latest->tables) {
    if (std::ranges::none_of(found->rollups, &Rollup::outdated)) continue;
    try {
      const auto table = std::make_shared<Table>(*found);
      for (Rollup& rollup : table->rollups) {
        if (rollup.outdated) RebuildFromEvents(*table, rollup, storage, storage.context);
      }
      ++table->version;
      TryCommit(storage, found, EditBetween(*found, table));
    } catch (const Error&) {
      continue;  // A full disk or a damaged segment must not keep the database from opening.
    }
  }
}

}  // namespace quern::internal
