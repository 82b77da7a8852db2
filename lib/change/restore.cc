#include "change/restore.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/layouts.h"

namespace quern::internal {
namespace {

// The table's ancestors, and then the table itself.
std::vector<Ancestor> LineageOf(const Table& table) {
  std::vector<Ancestor> lineage = table.ancestors;
  lineage.push_back({table.id, table.rows_written});
  return lineage;
}

// An id must mean one column in all versions of a table, since today's policies apply to each.
ColumnId FirstUnusedColumnId(const Table& saved, const Snapshot& present) {
  ColumnId first = saved.next_column_id;
  const auto skip_ids_in = [&](const Snapshot& state) {
    for (const auto& table : state.tables) {
      if (OriginOf(*table) == OriginOf(saved)) first = std::max(first, table->next_column_id);
    }
  };
  skip_ids_in(present);
  for (const auto& [key, snapshot] : present.named) skip_ids_in(*snapshot->state);
  return first;
}

// A policy names columns by their ids, which mean nothing in a table of another origin. There it
// gets the column of the same name or else an id that none has, so that it opens no row.
void TakePolicies(const Table& replaced, Table& table) {
  table.policies = replaced.policies;
  if (OriginOf(replaced) == OriginOf(table)) return;
  for (Policy& policy : table.policies) {
    for (Policy::Column& read : policy.columns) {
      const size_t position = PositionOf(replaced, read.id);
      const auto same = std::ranges::find_if(table.columns, [&](const TableColumn& column) {
        return position < replaced.columns.size() &&
               SameName(column.name, replaced.columns[position].name);
      });
      read.id = same != table.columns.end() ? same->stored.id : table.next_column_id++;
    }
  }
}

}  // namespace

Table Restored(const Table& saved, uint64_t id, const Snapshot& present) {
  Table table = saved;
  table.id = id;
  table.ancestors = LineageOf(saved);
  table.next_column_id = FirstUnusedColumnId(saved, present);
  table.policies.clear();
  if (const auto replaced = present.FindTable(saved.name)) TakePolicies(*replaced, table);
  // They hold nothing that the events lack, and are made again if today's queries need them.
  std::erase_if(table.rollups, [](const Rollup& rollup) { return rollup.automatic; });
  return table;
}

uint64_t RowsWrittenSince(const Table& table, const Table& saved) {
  const std::vector<Ancestor> ours = LineageOf(table);
  const std::vector<Ancestor> theirs = LineageOf(saved);
  uint64_t shared = 0;
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()) && ours[i].id == theirs[i].id; ++i) {
    shared = std::min(ours[i].rows_written, theirs[i].rows_written);
  }
  return table.rows_written - shared;
}

}  // namespace quern::internal
