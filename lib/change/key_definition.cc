#include "change/key_definition.h"

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/key_removal.h"
#include "change/retention.h"
#include "change/table_query.h"
#include "ingest/key_writer.h"
#include "ingest/settlement.h"

namespace quern::internal {
namespace {

// Offers the stored events to an empty table that has only the columns of the index.
void BuildKeyIndex(Table& table, SegmentTarget target, const Context& context) {
  Table narrow = {.name = table.name, .time = table.time, .events = table.events, .key = table.key};
  narrow.key->index.segments = Layout().segments;
  std::vector<size_t> positions;
  for (const TableColumn& column : table.columns) {
    const ColumnId id = column.stored.id;
    if (KeyRoleOf(table, id).empty() && !(table.time && table.time->id == id)) continue;
    narrow.columns.push_back(column);
    positions.push_back(PositionOf(table, id));
  }
  const ConflictRule rule = ConflictRule::Of(narrow, OnConflict::kError);
  const SourcePtr sealed =
      MakeScan(ScanOfLayout(narrow, kEventsLayout, CoveredTime(table.events), {}));
  ReadInChunks(*sealed, KeyChunkLimits(target), context,
               [&](std::vector<Batch> chunk, bool /*is_last*/) {
                 const Settlement checked = Settle(narrow, std::move(chunk), rule, context);
                 AddSegments(narrow.key->index,
                             WriteKeys(narrow, checked.keys.entries, target.files, context).added);
               });
  Settle(narrow, table.tail.BatchesOf(positions), rule, context);
  target.files.Sync(*narrow.key->index.segments);
  table.key->index.segments = narrow.key->index.segments;
}

}  // namespace

Operation AddKeyOperation(SegmentTarget target, int64_t now, std::vector<ColumnId> columns) {
  return [=, columns = std::move(columns)](Table& table, Preconditions& needs,
                                           const Context& context) {
    if (table.key)
      Fail(ErrorCode::kInvalid, "table ", Quoted(table.name), " already has a primary key");
    const TimeSpans gone = TimeOfGoneEvents(table);
    if (!table.time && !gone.empty()) {
      Fail(ErrorCode::kNotAnswerable, "table ", Quoted(table.name),
           " has dropped events and has no time column, so its keys cannot be known");
    }
    needs.rows_read_before = kEndOfTime;
    table.key = PrimaryKey{.columns = columns, .index = {.holes = gone}};
    AdvanceBound(table.key->index, KeysRetainedFrom(table, now));
    BuildKeyIndex(table, target, context);
    // An event that is gone may have had a NULL there, which queries of the rollups must still see.
    if (!gone.empty()) return;
    for (const ColumnId id : columns) table.columns[PositionOf(table, id)].not_null = true;
  };
}

Operation ReindexOperation(SegmentTarget target) {
  return [target](Table& table, Preconditions& needs, const Context& context) {
    const TimeSpans gone = Intersect(TimeOfGoneEvents(table), CoveredTime(table.key->index));
    if (!gone.empty()) {
      Fail(ErrorCode::kNotAnswerable, "table ", Quoted(table.name),
           " remembers the keys of events that are gone, whose versions are unknown; to forget "
           "those keys, drop the primary key and add it again");
    }
    needs.rows_read_before = kEndOfTime;
    BuildKeyIndex(table, target, context);
  };
}

void ReopenKeys(Table& table, int64_t now, const Context& context) {
  if (!table.key) return;
  const TimeSpan gained = {KeysRetainedFrom(table, now), table.key->index.complete_from};
  if (gained.empty()) return;
  table.key->index.complete_from = gained.from;
  // Expired entries linger, so all of that time is emptied, and not only the holes.
  const TimeSpans holes = Unite(Intersect({gained}, table.event_times), table.key->index.holes);
  ForgetKeys(table, {gained}, context);
  table.key->index.holes = holes;
}

std::string_view KeyRoleOf(const Table& table, ColumnId column) {
  if (IsKeyColumn(table, column)) return "it is in the primary key";
  return table.key && table.key->version == column ? "it is the version column" : "";
}

}  // namespace quern::internal
