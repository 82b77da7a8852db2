#include "transaction/rebuild.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/table_query.h"
#include "exec/project.h"

namespace quern::internal {
namespace {

std::vector<LiveSegment> WriteRollupRows(const Table& table, uint64_t rollup_id, Source& rows,
                                         EngineParts& engine, const Context& context) {
  SegmentWriter writer(engine.Target(), ShapeOf(table, rollup_id), PartitionCuts(table), context);
  writer.Consume(rows);
  return writer.Finish();
}

void ReplaceSegments(Layout& layout, std::span<const LiveSegment> segments) {
  layout.segments = std::make_shared<std::vector<LiveSegment>>();
  AddSegments(layout, segments);
}

void RebuildFromEvents(Table& table, Rollup& rollup, EngineParts& engine, const Context& context) {
  const int64_t from = OutdatedFrom(table, rollup);
  if (from != kEndOfTime) {
    std::vector<LiveSegment> segments =
        FillRollup(table, rollup, {{.from = from}}, engine.Target(), context);
    const SourcePtr older = ScanRollup(table, rollup.id, {rollup.layout.complete_from, from});
    std::ranges::copy(WriteRollupRows(table, rollup.id, *older, engine, context),
                      std::back_inserter(segments));
    ReplaceSegments(rollup.layout, segments);
  }
  rollup.outdated = false;
}

}  // namespace

Step SetColumnTypeStep(EngineParts& engine, const Table& basis, ColumnId column, Type type) {
  // Ids are taken when the step first runs, since none can be taken within a commit.
  return DefinitionStep(basis, [&engine, column, type, new_ids = std::map<uint64_t, uint64_t>()](
                                   Table& table, const Context& context) mutable {
    const Table before = table;
    for (const auto& [id, values] : alter::SetColumnType(table, column, type, context)) {
      // Under a new id, rows that are still being written with the old columns cannot join it.
      if (!new_ids.contains(id)) new_ids[id] = engine.NewId();
      Rollup& rollup = *std::ranges::find(table.rollups, id, &Rollup::id);
      rollup.id = new_ids[id];
      const SourcePtr rows =
          MakeProject(ScanRollup(before, id, {.from = rollup.layout.complete_from}), values);
      ReplaceSegments(rollup.layout, WriteRollupRows(table, rollup.id, *rows, engine, context));
    }
  });
}

void RebuildOutdatedRollups(EngineParts& engine) {
  for (const SnapshotPtr latest = engine.Latest(); const auto& found : latest->tables) {
    if (std::ranges::none_of(found->rollups, &Rollup::outdated)) continue;
    const Step step = DefinitionStep(*found, [&](Table& table, const Context& context) {
      for (Rollup& rollup : table.rollups) {
        if (rollup.outdated) RebuildFromEvents(table, rollup, engine, context);
      }
    });
    try {
      engine.journal->Commit([&](Snapshot& snapshot) { step(snapshot, engine.context); });
    } catch (const Error&) {
      continue;  // A full disk or a damaged segment must not keep the database from opening.
    }
  }
}

}  // namespace quern::internal
