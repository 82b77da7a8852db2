#include "maintenance/check_keys.h"

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_lookup.h"
#include "catalog/layouts.h"
#include "change/table_query.h"
#include "ingest/key_writer.h"

namespace quern::internal {
namespace {

void CheckKeyIndex(const Table& table, SegmentTarget target, const Context& context) {
  const auto fail = [&](const auto&... how) {
    Fail(ErrorCode::kCorrupt, "the key index of table ", Quoted(table.name), " ", how...,
         "; drop the primary key and add it again");
  };
  const TimeSpans stored = CoveredTime(table.events);
  ScanSpec scan = ScanOfLayout(table, kEventsLayout, stored, {});
  KeyColumns columns = KeyColumns::Of(table);
  const std::vector<ExprPtr> all = std::exchange(scan.outputs, {});
  const auto read = [&](size_t& position) {
    scan.outputs.push_back(all[position]);
    position = scan.outputs.size() - 1;
  };
  for (size_t& position : columns.key) read(position);
  if (columns.time) read(*columns.time);
  if (columns.version) read(*columns.version);

  uint64_t events = 0;
  const auto check = [&](const std::vector<Batch>& chunk, bool /*is_last*/) {
    const KeyList keys = SortedKeys(chunk, columns, context);
    const std::vector<FoundKey> found = FindKeys(table, keys.entries, context);
    for (size_t i = 0; i < keys.entries.size(); ++i) {
      const KeyEntry& event = keys.entries[i];
      if (i == found.size() || found[i].wanted != i || found[i].time != event.time ||
          (columns.version && found[i].version != event.version) ||
          (i + 1 < found.size() && found[i + 1].wanted == i)) {
        fail("does not match the event with the key ", DescribeKey(table, event));
      }
    }
    events += keys.entries.size();
  };
  ReadInChunks(*MakeScan(std::move(scan)), KeyChunkLimits(target), context, check);

  uint64_t entries = 0;
  for (const LiveSegment& live : *table.key->index.segments) {
    ForEachKeyGroup(live, Intersect(stored, CoveredTime(table.key->index)), context,
                    [&](std::span<const KeyEntry> group) { entries += group.size(); });
  }
  if (entries != events) fail("has ", entries, " keys for ", events, " events");
}

}  // namespace

void CheckKeyIndexes(const Snapshot& snapshot, SegmentTarget target, const Context& context) {
  for (const auto& table : snapshot.tables) {
    if (table->key) CheckKeyIndex(*table, target, context);
  }
}

}  // namespace quern::internal
