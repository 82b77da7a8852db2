// Changes to a database that are committed together.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "change/commit.h"
#include "ingest/pending_rows.h"

namespace quern::internal {

class Maintenance;
struct TransactionState;

// For one thread at a time. Destroying it rolls back, and is safe in a forked child. The tables and
// rollups passed in are those of the latest snapshot() or FindTable(). On a read-only database
// every change throws kInvalid.
class Transaction {
 public:
  enum class Scope {
    // BEGIN to COMMIT.
    kExplicit,
    // One statement, begun and committed on one thread.
    kStatement,
    // It only finds tables and appends to them, so it need not see the latest rows.
    kAppend,
  };

  Transaction(Storage& storage, Maintenance* maintenance, Scope scope);
  ~Transaction();

  // For a statement that depends on where the rows of a table or rollup are, before it reads any.
  // In a transaction of its own, it then waits for other such statements on that table instead of
  // conflicting with them, and moves on to the latest snapshot. Retention that is due is applied.
  void LockTable(std::string_view name, const Context& context);

  // What it began with, and its own changes. Rows that are on their way into segments have to be
  // written out for this, so to append, use FindTable.
  SnapshotPtr snapshot();
  // Its definition is up to date, but it may lack rows. Throws as Snapshot::GetTable does.
  std::shared_ptr<const Table> FindTable(std::string_view name);
  // Likewise, but the table is null if there is none.
  std::shared_ptr<const Table> TableById(uint64_t id);
  RollupOfTable FindRollup(std::string_view name);

  // Whether a call failed half way. Every later call then throws kInvalid. After other failures
  // the transaction is as it was.
  bool is_void() const;

  // Rows have all of the table's columns, in order and of their types, and own their memory. A NULL
  // that is not allowed, or a value that a rollup cannot take, is kData. A batch that is refused
  // for that does not make the transaction void.
  WriteCount Append(const Table& table, Batch batch, const Context& context);
  // Reads `rows` in parallel, in bounded memory. `on_conflict` overrides the table's. kError is for
  // the new rows of an update, and so also refuses a time that is held but whose keys are
  // forgotten.
  WriteCount Append(const Table& table, Source& rows, const Context& context,
                    std::optional<OnConflict> on_conflict = std::nullopt);
  // Rows for a table with a key are compared with the stored ones later than Append: by SettleKeys
  // or any other change, and again by Commit if others have written meanwhile. KeyOutcomes gives
  // the totals so far, also after Commit; its `expired` are those that Append did not count.
  void SettleKeys(const Context& context);
  WriteCount KeyOutcomes() const;

  // Finished rows of a rollup, which have its HistoryColumns.
  WriteCount AppendHistory(const Table& table, const Rollup& rollup, Source& rows,
                           const Context& context);

  // Rows that one process writes and another commits. Only an object store keeps their files
  // meanwhile, so elsewhere this throws kUnsupported.
  void CheckMayStage() const;
  // Comes before the rows for this table are appended. The transaction is then not to be committed.
  void BeginStaging(const Table& table, const Context& context);
  bool is_staging() const;
  // Writes out the rows that were appended, all to one table, and gives them up. Returns that table
  // with no rows but these.
  Table Stage(const Context& context);
  void AppendStaged(const Table& staged, const Context& context);

  // Expressions are of stored column ids. A null `where` means all rows. `values` has one for each
  // column.
  WriteCount Delete(const Table& table, const ExprPtr& where, const Context& context);
  WriteCount Update(const Table& table, const ExprPtr& where, std::span<const ExprPtr> values,
                    const Context& context);

  // A name that is taken is kInvalid. Ids are given here.
  void CreateTable(Table table);
  void CreateRollup(const Table& table, Rollup rollup, const Context& context);
  // Puts `rollup` in the place of `old`, which has its name. See change/replace_rollup.h.
  void ReplaceRollup(const Table& table, const Rollup& old, Rollup rollup, const Context& context);
  void CreateView(View view);  // Or a macro.
  // With its rollups. Within BEGIN, or if the statement may copy its rows to another table, the
  // commit conflicts with writes to it in the meantime.
  void DropTable(const Table& table, bool may_be_copied = false);
  void DropRollup(const Table& table, const Rollup& rollup, bool force);
  void DropView(View view);  // Or a macro.
  // Of a table, a rollup or a view.
  void Rename(std::string_view name, std::string to);

  // `changed` is a copy of a table in which only these differ: the names, defaults and NOT NULL
  // (dropped only) of columns; keep_events; policies; on_conflict and version; and the retention
  // and cluster_by of any layout. Without `force`, a rollup's retention may not remove history that
  // no other layout holds.
  void Redefine(const Table& changed, bool force = false);
  // The column's id is given here.
  void AddColumn(const Table& table, TableColumn column);
  void DropColumn(const Table& table, ColumnId column);
  // Only to a type that holds every value of the old one.
  void SetColumnType(const Table& table, ColumnId column, Type type);
  // Throws kData if the events that are stored do not allow it.
  void AddPrimaryKey(const Table& table, std::vector<ColumnId> columns, const Context& context);
  void DropPrimaryKey(const Table& table);
  // Rounds down to the edge of a partition. A time far ahead of the clock is kInvalid.
  void DropEventsBefore(const Table& table, int64_t time);

  // The snapshot gets the database as the commit finds it, so this is the only change of a
  // transaction of one statement. Unless it `replaces`, a name that is taken is kInvalid.
  void CreateSnapshot(std::string name, bool replaces = false);
  void DropSnapshot(std::string_view name);
  // Puts the snapshot's table in the place of today's of that name, if there is one. Returns how
  // many rows have been written to that since.
  uint64_t RestoreTable(std::string_view name, const NamedSnapshotPtr& from);
  // Moves a source to any position. Without one, it forgets the source.
  void ResetSource(const std::string& source, std::optional<int64_t> position);

  // Returns false, having changed nothing, if the sources show it to be a repeat. Whatever happens,
  // the transaction is over.
  bool Commit(std::span<const SourceAdvance> sources, const Context& context);

 private:
  std::unique_ptr<TransactionState> state_;
};

}  // namespace quern::internal
