// Runs a MERGE. Its plan gives the keys of the rows that go, and the rows that come; an update is
// both. All deleting is done before any appending, so that no new row is taken for an old one.
#include <algorithm>

#include "base/error.h"
#include "change/key_conditions.h"
#include "function/evaluate.h"
#include "plan/build.h"
#include "statement/change_rows.h"

namespace quern::internal {
namespace {

// What each of the spools, and one range of keys, may take. The join takes up to half of the
// limit, and writing the new rows needs some too.
size_t MergeShareOf(const Context& context) {
  return std::min(context.memory->limit() / 16, size_t{4} << 30);
}

// The columns from `first` to `end`, in the rows in which `flag` is true.
Batch FlaggedRows(const Batch& changes, const Expr& flag, size_t first, size_t end) {
  const Batch columns = {{changes.columns.begin() + first, changes.columns.begin() + end},
                         changes.rows,
                         changes.piece};
  const std::vector<uint32_t> rows = SelectRows(flag, changes, {});
  Batch flagged = rows.size() == changes.rows ? columns : columns.Take(rows);
  flagged.piece = changes.piece;
  return flagged;
}

// The plan has a row for each pair of a table's row and a source's row. So if the keys of its rows
// did not delete just as many, the MERGE has no single right outcome.
[[noreturn]] void RefuseMerge(const Table& before, const Table& after, bool deleted_fewer) {
  if (after.events.complete_from != before.events.complete_from) {
    Fail(ErrorCode::kConflict, "events of ", Quoted(before.name),
         " expired while the MERGE ran; run it again");
  }
  if (deleted_fewer) {
    Fail(ErrorCode::kData, "this MERGE or UPDATE would change a row of ", Quoted(before.name),
         " more than once, since two rows of its source match it; keep one for each key, as with "
         "QUALIFY");
  }
  Fail(ErrorCode::kUnsupported, "MERGE would change only some of the rows of ", Quoted(before.name),
       " that its conditions cannot tell apart; draw random values in the source instead");
}

}  // namespace

Outcome Execute(const sql::Merge& statement, StatementRun& run) {
  const Context& context = run.context();
  Transaction& transaction = run.Change();
  transaction.LockTable(statement.table, context);
  const auto table = run.target_snapshot().GetTable(statement.table);
  const auto latest = [&] { return transaction.FindTable(statement.table); };
  BoundMerge merge = BindMerge(statement, *table, run);

  BatchSpool old_keys(context.memory, MergeShareOf(context));
  BatchSpool new_rows(context.memory, MergeShareOf(context));
  // With a key, an updated row always applies, and only an inserted one goes by on_conflict.
  BatchSpool updated_rows(context.memory, MergeShareOf(context));
  const size_t keys_end = BoundMerge::kFirstKey + merge.keys.size();
  const ExprPtr deletes = MakeColumn(BoundMerge::kDeletes, TypeId::kBoolean);
  const ExprPtr appends = MakeColumn(BoundMerge::kAppends, TypeId::kBoolean);
  const ExprPtr updates = MakeCall("and", {appends, deletes});
  const ExprPtr inserts =
      table->key ? MakeCall("and", {appends, MakeCall("not", {deletes})}) : appends;
  std::atomic<uint64_t> changed = 0;
  std::atomic<uint64_t> to_delete = 0;
  Drain(*Compile(merge.changes, run.options()), context, [&](size_t /*lane*/, const Batch& batch) {
    Batch keys = FlaggedRows(batch, *deletes, BoundMerge::kFirstKey, keys_end);
    changed += batch.rows;
    to_delete += keys.rows;
    if (!merge.keys.empty()) old_keys.Add(std::move(keys));
    new_rows.Add(FlaggedRows(batch, *inserts, keys_end, batch.columns.size()));
    if (table->key) updated_rows.Add(FlaggedRows(batch, *updates, keys_end, batch.columns.size()));
  });

  uint64_t deleted = 0;
  const auto remove = [&](const ExprPtr& where) {
    deleted += transaction.Delete(*latest(), where, context).rows;
  };
  if (merge.keys.empty() && to_delete > 0) remove(nullptr);
  ForEachKeyCondition(merge.keys, old_keys, MergeShareOf(context), context, remove);
  if (deleted != to_delete) RefuseMerge(*table, *latest(), deleted < to_delete);

  WriteCount count;
  if (updated_rows.rows() > 0) {
    count = transaction.Append(*latest(), *updated_rows.Finish(), context, OnConflict::kError);
  }
  if (new_rows.rows() > 0) count += transaction.Append(*latest(), *new_rows.Finish(), context);
  count.rows = changed;
  return FinishWrite(*table, count, run);
}

}  // namespace quern::internal
