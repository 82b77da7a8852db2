// The whole database after one commit. Immutable once shared.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/clock_record.h"
#include "catalog/identity.h"
#include "catalog/persistent_set.h"
#include "catalog/table.h"

namespace quern::internal {

// SQL text under a name: a view, or a macro. A macro may have the name of a table or a view.
struct View {
  std::string name;
  std::string sql;
  bool is_macro = false;

  friend bool operator==(const View&, const View&) = default;
};

struct RollupOfTable {
  std::shared_ptr<const Table> table;  // Null if there is no such rollup.
  const Rollup* rollup = nullptr;
};

struct IdOfTable {
  uint64_t operator()(const std::shared_ptr<const Table>& table) const { return table->id; }
};
struct NameOfEntry {
  std::string_view operator()(const auto& entry) const { return entry.first; }
};

using SourcePositions = PersistentSet<std::pair<std::string, int64_t>, NameOfEntry>;

struct Snapshot;

// What CREATE SNAPSHOT keeps. It shares its segments with the database, which keeps their files.
struct NamedSnapshot {
  // Whether one statement made both. Maintenance may have moved the rows of either since.
  bool IsVersionOf(const NamedSnapshot& other) const;
  std::shared_ptr<const NamedSnapshot> With(Snapshot other_state) const;

  std::string name;
  int64_t created = 0;
  std::shared_ptr<const Snapshot> state;  // It has no named snapshots, no clock and no pin.
};

using NamedSnapshotPtr = std::shared_ptr<const NamedSnapshot>;

// The names of a table and its rollups.
std::vector<std::string_view> NamesOf(const Table& table);
// The id of the table that CREATE TABLE made, however often it has been restored since.
uint64_t OriginOf(const Table& table);

// Copying one takes constant time. Hold it for as long as its segments are read, which keeps a
// writer in another process from removing them.
struct Snapshot {
  uint64_t commit = 0;   // Counts commits.
  uint64_t next_id = 1;  // For tables and rollups.
  // These three are changed only by Put and Erase.
  PersistentSet<std::shared_ptr<const Table>, IdOfTable> tables;
  PersistentSet<std::pair<std::string, uint64_t>, NameOfEntry>
      table_ids;          // By NamesOf, in lower case.
  size_t tail_bytes = 0;  // Of all tables.
  std::shared_ptr<const std::vector<View>> views = std::make_shared<std::vector<View>>();
  SourcePositions sources;
  PersistentSet<std::pair<std::string, NamedSnapshotPtr>, NameOfEntry> named;  // In lower case.
  DatabaseIdentity identity;
  std::shared_ptr<const ClockRecord> clock;  // Null unless a folder's writer has stored one.
  // What was dead by this time has been purged. Nothing until a table is first written to.
  std::optional<int64_t> purged_at;
  Hold pin;

  // Tables, rollups and views share their names, which match in any letter case. Null if there is
  // none.
  std::shared_ptr<const Table> FindTable(std::string_view name) const;
  RollupOfTable FindRollup(std::string_view name) const;
  const View* FindView(std::string_view name) const;
  // The table that has this name, or a rollup of this name.
  std::shared_ptr<const Table> OwnerOfName(std::string_view name) const;
  bool HasName(std::string_view name) const;
  std::vector<std::string> Names() const;

  // These throw kInvalid instead, saying what else the name is or suggesting the nearest.
  std::shared_ptr<const Table> GetTable(std::string_view name) const;
  RollupOfTable GetRollup(std::string_view name) const;
  const View& GetView(std::string_view name) const;

  const View* FindMacro(std::string_view name) const;
  const View& GetMacro(std::string_view name) const;

  // Null if there is none, for which GetNamed throws kInvalid.
  NamedSnapshotPtr FindNamed(std::string_view name) const;
  NamedSnapshotPtr GetNamed(std::string_view name) const;
  // The state of a named snapshot, with this one's pin so that it can be read. Throws as GetNamed.
  std::shared_ptr<const Snapshot> At(std::string_view name) const;
  // What a named snapshot keeps of this one.
  Snapshot StateToKeep() const;
  // Adds a named snapshot, or replaces the one with its name.
  void PutNamed(NamedSnapshotPtr snapshot);
  // What a named snapshot's table has become, even if renamed or restored. Null if it was dropped.
  std::shared_ptr<const Table> Successor(const Table& earlier) const;

  // 0 for a source that no commit has named.
  int64_t PositionOfSource(std::string_view source) const;
  // With those of its named snapshots, each once.
  std::vector<const Segment*> AllSegments() const;
  std::shared_ptr<const Table> TableById(uint64_t id) const;
  // Adds the table, or replaces the one with its id.
  void Put(Table table);
  void Erase(uint64_t table_id);
};

using SnapshotPtr = std::shared_ptr<const Snapshot>;

}  // namespace quern::internal
