// The key index tells which of the offered rows meet a stored one, and where that is, so the rest
// of the table is never read. As in a MERGE, all deleting is done before any appending.
#include "statement/upsert.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_lookup.h"
#include "change/key_removal.h"
#include "change/table_query.h"
#include "column/key_index.h"
#include "exec/batch_spool.h"
#include "exec/stream.h"
#include "ingest/event_checks.h"
#include "ingest/ordered_chunks.h"
#include "plan/build.h"
#include "plan/key_binder.h"

namespace quern::internal {
namespace {

class Upserter {
 public:
  Upserter(const sql::Insert& statement, std::shared_ptr<const Table> table, StatementRun& run)
      : statement_(statement),
        table_(std::move(table)),
        columns_(KeyColumns::Of(*table_)),
        run_(run),
        context_(run.context()),
        share_(std::min(context_.memory->limit() / 16, size_t{128} << 20)),
        new_rows_(context_.memory, share_) {}

  WriteCount Run() {
    Query offered = BindInsert(statement_, *table_, run_);
    // So that a mistake shows even if no row conflicts.
    BindConflictUpdate(statement_, *table_, {}, run_);
    ReadInChunks(
        *Compile(offered, run_.options()), {kMaxSegmentRows, share_, kKeyListBytesPerRow}, context_,
        [&](std::vector<Batch> chunk, bool /*is_last*/) { Offer(Concatenate(std::move(chunk))); });
    if (new_rows_.rows() == 0) return count_;
    Transaction& transaction = run_.Change();
    count_.expired += transaction
                          .Append(*transaction.FindTable(statement_.table), *new_rows_.Finish(),
                                  context_, OnConflict::kError)
                          .expired;
    return count_;
  }

 private:
  void Offer(const Batch& offered) {
    count_.rows += offered.rows;
    CheckEvents(*table_, offered);
    const KeyList keys = SortedKeys({&offered, 1}, columns_, context_);
    std::vector<KeyEntry> stored;
    std::vector<bool> has_stored(offered.rows);
    for (const FoundKey& found : FindKeys(*table_, keys.entries, context_)) {
      KeyEntry& entry = stored.emplace_back(keys.entries[found.wanted]);
      entry.time = found.time;
      has_stored[entry.row] = true;
      if (!Covers(table_->events, {found.time, found.time + 1})) RefuseGone(entry);
    }
    std::array<std::vector<uint32_t>, 2> rows;
    for (uint32_t row = 0; row < offered.rows; ++row) rows[has_stored[row]].push_back(row);
    Batch inserted = AcceptEvents(*table_, offered.Take(rows[0])).events;
    count_.expired += rows[0].size() - inserted.rows;
    AddNew(std::move(inserted));
    if (!stored.empty()) Update(PairsOf(stored, offered.Take(rows[1])));
  }

  // The stored row for each of `offered`, and beside it that row.
  Batch PairsOf(std::span<const KeyEntry> stored, const Batch& offered) const {
    std::vector<ExprPtr> all;
    for (const TableColumn& column : table_->columns) {
      all.push_back(MakeColumn(column.stored.id, column.stored.type));
    }
    const ExprPtr where = ConditionOfEvents(*table_, stored, context_);
    std::vector<Batch> batches = Collect(*SelectEvents(table_, where, all), context_);
    QUERN_CHECK(!batches.empty());
    const Batch events = Concatenate(std::move(batches));
    const std::vector<uint32_t> places = KeyIndex(KeyVectorsOf(events)).Find(KeyVectorsOf(offered));
    QUERN_CHECK(std::ranges::count(places, events.rows) == 0);
    Batch pairs = events.Take(places);
    pairs.columns.insert(pairs.columns.end(), offered.columns.begin(), offered.columns.end());
    return pairs;
  }

  void Update(const Batch& pairs) {
    Query query = BindConflictUpdate(statement_, *table_, {pairs}, run_);
    std::vector<Batch> changes = Collect(*Compile(query, run_.options()), context_);
    const auto width = static_cast<ptrdiff_t>(table_->columns.size());
    for (const Batch& batch : changes) {
      AddNew({{batch.columns.begin() + width, batch.columns.end()}, batch.rows});
    }
    const KeyList old = SortedKeys(changes, columns_, context_);
    count_.replaced += old.entries.size();
    count_.duplicates += pairs.rows - old.entries.size();
    if (old.entries.empty()) return;
    Transaction& transaction = run_.Change();
    const WriteCount deleted =
        transaction.Delete(*transaction.FindTable(statement_.table),
                           ConditionOfEvents(*table_, old.entries, context_), context_);
    if (deleted.rows != old.entries.size()) RefuseSecondUpdate(old.entries);
  }

  void AddNew(Batch rows) {
    rows.piece = next_piece_++;
    new_rows_.Add(std::move(rows));
  }

  std::vector<Vector> KeyVectorsOf(const Batch& rows) const {
    std::vector<Vector> key;
    key.reserve(columns_.key.size());
    for (const size_t position : columns_.key) key.push_back(rows.columns[position]);
    return key;
  }

  [[noreturn]] void RefuseGone(const KeyEntry& entry) const {
    Fail(ErrorCode::kNotAnswerable, "the row of ", Quoted(table_->name), " with the key ",
         DescribeKey(*table_, entry), " cannot be updated, since its event",
         table_->time ? Concat(" of ", TimeText(entry.time)) : "",
         " is gone, and no rollup has it by itself; DELETE that time and insert it again, or use "
         "DO NOTHING");
  }

  [[noreturn]] void RefuseSecondUpdate(std::span<const KeyEntry> old) const {
    const auto twice = std::ranges::adjacent_find(old, &KeyEntry::HasKeyOf);
    Fail(kUniqueViolation, "ON CONFLICT DO UPDATE would change a row of ", Quoted(table_->name),
         " twice, since it is offered ",
         twice == old.end() ? "a key" : Concat("the key ", DescribeKey(*table_, *twice)),
         " more than once; keep one row for each key, as with QUALIFY");
  }

  const sql::Insert& statement_;
  const std::shared_ptr<const Table> table_;  // As it was before the statement.
  const KeyColumns columns_;
  StatementRun& run_;
  const Context& context_;
  const size_t share_;  // Of the memory limit, for a chunk and for the new rows.
  BatchSpool new_rows_;
  uint64_t next_piece_ = 0;
  WriteCount count_;
};

}  // namespace

WriteCount Upsert(const sql::Insert& statement, const std::shared_ptr<const Table>& table,
                  StatementRun& run) {
  return Upserter(statement, table, run).Run();
}

}  // namespace quern::internal
