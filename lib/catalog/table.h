// A table, its layouts and their data, as one snapshot has them. All of it is immutable once
// shared.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time_sets.h"
#include "catalog/tail.h"
#include "catalog/write_history.h"
#include "function/aggregate.h"
#include "segment/row_set.h"
#include "segment/segment.h"

namespace quern::internal {

struct LiveSegment {
  std::shared_ptr<const Segment> segment;
  std::shared_ptr<const RowSet> deleted;  // Null if no row is.
  bool folded = false;                    // Its series are known to be folded; see series.h.
};

// A group of a rollup that has lost events since its rows were written.
struct DirtyGroup {
  TimeSpan bucket;  // All of time for a rollup without a time key.
  // One for each key of the rollup. Nothing stands for every value.
  std::vector<std::optional<Datum>> keys;
};
using DirtyGroups = std::vector<std::shared_ptr<const DirtyGroup>>;

// The events, one rollup, or the key index.
struct Layout {
  // Its bound: it holds every sealed event from this time on, but for its holes. Rows before the
  // bound may linger in its segments, and must not be read. kEndOfTime for events that are not
  // kept.
  int64_t complete_from = kStartOfTime;
  // Whole buckets, from the bound on, of which it lacks events. It has no rows there.
  TimeSpans holes;
  std::optional<Datum> retention;  // An INTERVAL.
  std::vector<ColumnId> cluster_by;
  // In the order of their first times; ties, and tables without time, in the order of writing.
  std::shared_ptr<const std::vector<LiveSegment>> segments =
      std::make_shared<std::vector<LiveSegment>>();
  // Of a rollup. Its rows for these groups are wrong until they are refreshed (change/refresh.h),
  // so the events in segments are read in their place. The events cover all of their buckets.
  DirtyGroups dirty;
};

struct TableColumn {
  StoredColumn stored;
  std::string name;
  bool not_null = false;
  ExprPtr default_value;  // Null for NULL.
};

// A column that cuts a layout's rows into buckets of time.
struct TimeColumn {
  ColumnId id;
  TimeGrain grain;
};

// CREATE ROLLUP as it was written, with all that binding it again needs.
struct RollupSource {
  struct Column {
    ColumnId id;
    std::string name;  // As the statement knows it.
    Type type;         // Stands in for the column if it is dropped.
  };

  std::string sql;
  std::vector<Datum> parameters;
  bool integer_division = false;
  std::vector<Column> columns;  // Those that the table had.
  // The name and text of each macro that it calls, as they were then.
  std::vector<std::pair<std::string, std::string>> macros;
};

// Far above the id of any column of a table.
inline constexpr ColumnId kFirstElementColumn = 0x8000'0000;

// Its segments have a column for each key and state. Several rows may share their keys, and are
// then merged as they are read.
struct Rollup {
  // A list that the rollup's FROM unnests. `where`, the keys and the states read its elements as
  // one more column of the table.
  struct Element {
    ColumnId id;   // kFirstElementColumn, plus its position in `unnest`.
    ExprPtr list;  // Of the table's columns.
  };
  struct Key {
    ColumnId id;
    ExprPtr expr;  // Of the table's columns.
  };
  struct StoredState {
    ColumnId id;
    State state;  // Of the table's columns.
  };
  struct Output {
    std::string name;
    ExprPtr expr;  // Of the keys and states.
  };

  uint64_t id = 0;
  std::string name;
  // If there are any, the rollup groups a row for each element of an event's lists, which are
  // unnested side by side, and its count(*) counts those rows.
  std::vector<Element> unnest;
  ExprPtr where;  // Null if it takes every row.
  std::vector<Key> keys;
  std::vector<StoredState> states;  // The first is count(*).
  std::vector<Output> outputs;      // What selecting from it by name gives.
  std::optional<TimeColumn> time;   // The key that is a bucket of the table's time column.
  Layout layout;
  // Made by auto_rollups. It covers no more than the events, and is dropped when it is in the way.
  bool automatic = false;
  // What `where`, the keys, the states and the outputs are derived from. Null if it is automatic,
  // or of format version 1.
  std::shared_ptr<const RollupSource> source;
  // Its rows were computed by functions that have since been corrected, so they are read only for
  // time whose events are gone.
  bool outdated = false;
  // An earlier definition of the rollup with the same name, kept for time that only it can answer.
  // It has a hole for all other time, and no statement can name it.
  bool replaced = false;
};

// A table that another was restored from, as far as the two have the same history.
struct Ancestor {
  uint64_t id = 0;
  uint64_t rows_written = 0;

  friend bool operator==(const Ancestor&, const Ancestor&) = default;
};

// What becomes of an inserted row whose key the table has. These numbers are stored.
enum class OnConflict : uint8_t { kError, kIgnore, kReplace };

struct PrimaryKey {
  std::vector<ColumnId> columns;  // NOT NULL.
  OnConflict on_conflict = OnConflict::kError;
  std::optional<ColumnId> version;  // NOT NULL. If set, only a greater version replaces a row.
  // The key, time and version of each sealed event, in key segments (segment/key_segment.h). Its
  // retention is key_retention. The keys of time that it does not cover are forgotten.
  Layout index;
};

// CREATE POLICY: some of the rows that a tenant may see. It is bound for each statement.
struct Policy {
  struct Column {
    ColumnId id;
    std::string name;  // As `condition` knows it.

    friend bool operator==(const Column&, const Column&) = default;
  };

  std::string name;
  std::string condition;        // SQL.
  std::string table_name;       // As `condition` knows it.
  std::vector<Column> columns;  // Those that it reads.
  bool integer_division = false;

  friend bool operator==(const Policy&, const Policy&) = default;
};

struct Table {
  uint64_t id = 0;
  std::string name;
  std::vector<TableColumn> columns;
  std::optional<TimeColumn> time;  // PARTITION BY.
  bool keep_events = true;
  Layout events;
  std::vector<Rollup> rollups;
  std::optional<PrimaryKey> key;
  Tail tail;
  // Every event that it has taken, and not deleted, is in this time, even if it has expired since.
  // All of time for a table that has events but no time column.
  TimeSpans event_times;
  bool is_temporary =
      false;  // It is one connection's, and its id says nothing about stored tables.
  std::vector<Policy> policies;

  // Only the write path uses the rest.
  uint64_t version = 0;             // Goes up when its definition, or that of a rollup, changes.
  uint64_t automatic_versions = 0;  // How often `version` went up for an automatic rollup.
  uint64_t rollup_deletes = 0;      // Counts deletes and updates of events that only rollups held.
  ColumnId next_column_id = 0;
  WriteHistory writes;
  uint64_t rows_written = 0;  // How many rows commits have added, whatever has become of them.
  // RESTORE makes a table with a new id out of a snapshot's. These are those tables, oldest first.
  std::vector<Ancestor> ancestors;
};

}  // namespace quern::internal
