// The operations of keyed_append.h that add segments.
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/layouts.h"
#include "change/keyed_steps.h"
#include "change/staged.h"
#include "change/table_query.h"
#include "ingest/key_writer.h"
#include "ingest/row_times.h"

namespace quern::internal {
namespace {

uint64_t KeyCountOf(const Table& table) {
  uint64_t keys = table.tail.rows();
  for (const LiveSegment& live : *table.key->index.segments) keys += LiveRows(live);
  return keys;
}

// Reads every key of `scanned`, and calls `visit` for those that `searched` has too.
void ForEachSharedKey(const Table& scanned, const Table& searched, const Context& context,
                      absl::FunctionRef<void(const KeyEntry&, const FoundKey&)> visit) {
  const Layout& index = scanned.key->index;
  const auto search = [&](std::span<const KeyEntry> entries) {
    for (const FoundKey& found : FindKeys(searched, entries, context)) {
      const KeyEntry& entry = entries[found.wanted];
      if (Covers(index, {entry.time, entry.time + 1})) visit(entry, found);
    }
  };
  for (const LiveSegment& live : *index.segments) {
    ForEachKeyGroup(live, CoveredTime(index), context, search);
  }
  search(SortedKeys(scanned.tail.Batches(), KeyColumns::Of(scanned), context).entries);
}

// Rows with distinct keys that have been written into segments.
struct WrittenRows {
  Table loaded;                        // It has only these rows.
  Operation add;                       // Null if the segments cannot be added as they are.
  std::vector<SpilledBatch> unstored;  // The events that `loaded` has only in rollups.
  // Segments of the table's index that are known to have none of the keys.
  std::vector<std::weak_ptr<const Segment>> checked;
};

// Another run adds the same segments, unless others have meanwhile committed a row that one of
// these must give way to. Then the rows are read back, and settled and written again.
class KeyedLoad {
 public:
  KeyedLoad(const Table& basis, std::vector<Batch> rows, KeyedWrite write)
      : identity_(basis),
        columns_(StoredColumns(basis)),
        write_(std::move(write)),
        offered_(std::move(rows)) {}

  void Adopt(WrittenRows rows) { written_.push_back(std::move(rows)); }

  void operator()(Table& table, Preconditions& needs, const Context& context) {
    identity_.RequireIn(table);
    needs.rows_read_before = kEndOfTime;
    Run run = {table, needs, context};
    const bool may_be_freed =
        needs.basis && needs.basis->writes.Since(needs.writes_at_start).deletes;
    std::vector<SpilledBatch> runners_up;
    if (may_be_freed) {
      needs.kept_other_rows |= !runners_up_.empty();
      runners_up.swap(runners_up_);
      settled_.duplicates -= std::exchange(runner_up_rows_, 0);
    }
    const std::vector<StoredColumn> columns = std::exchange(columns_, StoredColumns(table));
    if (!may_be_freed) ConformRunnersUp(columns, table);

    for (WrittenRows& rows : std::exchange(written_, {})) {
      if (TryAdd(rows, run)) {
        written_.push_back(std::move(rows));
        continue;
      }
      needs.kept_other_rows = true;
      const std::vector<StoredColumn> written_columns = StoredColumns(rows.loaded);
      WriteAll(*MakeScan(ScanOfLayout(rows.loaded, kEventsLayout, {})), written_columns, run);
      WriteAll(*MakeSpillSource(write_.spill, std::move(rows.unstored)), written_columns, run);
    }
    WriteAll(*MakeSpillSource(write_.spill, std::move(runners_up)), columns, run);
    if (!offered_.empty()) Write(std::exchange(offered_, {}), run);

    WriteCount count = settled_;
    count.replaced += run.stored_replaced;
    reported_.Set(count, write_);
  }

 private:
  struct Run {
    Table& table;
    Preconditions& needs;
    const Context& context;
    uint64_t stored_replaced = 0;
  };

  void WriteAll(Source& rows, std::span<const StoredColumn> columns, Run& run) {
    ReadInChunks(rows, KeyChunkLimits(write_.target), run.context,
                 [&](std::vector<Batch> chunk, bool /*is_last*/) {
                   for (Batch& batch : chunk) batch = Conform(batch, columns, run.table);
                   Write(std::move(chunk), run);
                 });
  }

  void Write(std::vector<Batch> chunk, Run& run) {
    Table& table = run.table;
    Settlement settlement = SettleIn(table, std::move(chunk), write_, run.needs, run.context);
    settled_ += settlement.count;
    settled_.replaced -= settlement.replaced.size();
    run.stored_replaced += settlement.replaced.size();
    SetAside(std::exchange(settlement.runners_up, {}));
    if (settlement.kept.empty()) return;

    WrittenRows rows = {.unstored = SpillUnstored(settlement.kept, table)};
    if (settlement.replaced.empty()) NoteChecked(table, rows);
    LayoutEdit keys = WriteKeys(table, settlement.keys.entries, write_.target.files, run.context);
    const uint64_t count = settlement.keys.entries.size();
    settlement.keys = {};
    TableEdit edit = TableWriter(write_.target, std::make_shared<const Table>(table),
                                 Grouping::kByKeys, run.context)
                         .WriteAll(std::move(settlement.kept));
    write_.target.files.Sync(keys.added);
    edit.layouts.push_back(std::move(keys));
    edit.loaded_rows = count;
    rows.loaded = WithOnlyLoad(table, edit);
    rows.add = LoadOperation(table, std::move(edit), settlement.times, write_.target);
    rows.add(table, run.needs, run.context);
    written_.push_back(std::move(rows));
  }

  std::vector<SpilledBatch> SpillUnstored(std::span<const Batch> events, const Table& table) const {
    std::vector<SpilledBatch> spilled;
    const TimeSpans unstored = OtherTimes(CoveredTime(table.events));
    for (const Batch& batch : events) {
      const Batch rows = EventsWithin(unstored, table, batch);
      if (rows.rows > 0) spilled.push_back(write_.spill->Write(rows));
    }
    return spilled;
  }

  void SetAside(const std::vector<Batch>& runners_up) {
    for (const Batch& batch : runners_up) {
      runners_up_.push_back(write_.spill->Write(batch));
      runner_up_rows_ += batch.rows;
    }
  }

  // So that all of `runners_up_` have the columns of the latest run.
  void ConformRunnersUp(std::span<const StoredColumn> columns, const Table& table) {
    const auto is_same = [](const StoredColumn& a, const StoredColumn& b) {
      return a.id == b.id && a.type == b.type;
    };
    if (std::ranges::equal(columns, columns_, is_same)) return;
    for (SpilledBatch& each : runners_up_) {
      each = write_.spill->Write(Conform(write_.spill->Read(each), columns, table));
    }
  }

  static void NoteChecked(const Table& table, WrittenRows& rows) {
    rows.checked.clear();
    for (const LiveSegment& live : *table.key->index.segments) rows.checked.push_back(live.segment);
  }

  // The table without the segments of its index that have been checked.
  static Table Unchecked(Table table, const WrittenRows& rows) {
    absl::flat_hash_set<const Segment*> checked;
    for (const auto& segment : rows.checked) checked.insert(segment.lock().get());
    auto rest = std::make_shared<std::vector<LiveSegment>>(*table.key->index.segments);
    std::erase_if(*rest,
                  [&](const LiveSegment& live) { return checked.contains(live.segment.get()); });
    table.key->index.segments = std::move(rest);
    return table;
  }

  // Returns false, having changed nothing, unless every row is new or replaces a stored one.
  bool TryAdd(WrittenRows& rows, Run& run) {
    if (!rows.add) return false;
    const ConflictRule rule = ConflictRule::Of(run.table, write_.on_conflict);
    const size_t most_replaced = KeyChunkLimits(write_.target).bytes / kKeyListBytesPerRow;
    std::vector<KeyEntry> replaced;
    Arena key_bytes;
    bool all_win = true;
    const auto compare = [&](KeyEntry own, int64_t stored_time, int64_t stored_version) {
      all_win &= rule.Supersedes(own, stored_version) && rule.CanReplace(stored_time) &&
                 replaced.size() < most_replaced;
      if (!all_win) return;
      own.bytes = key_bytes.Copy(own.key()).data();
      replaced.emplace_back(own).time = stored_time;
    };
    const Table others = Unchecked(run.table, rows);
    if (KeyCountOf(others) < KeyCountOf(rows.loaded)) {
      ForEachSharedKey(others, rows.loaded, run.context, [&](KeyEntry entry, const FoundKey& own) {
        const int64_t stored_version = std::exchange(entry.version, own.version);
        compare(entry, entry.time, stored_version);
      });
    } else {
      ForEachSharedKey(rows.loaded, others, run.context,
                       [&](const KeyEntry& own, const FoundKey& stored) {
                         compare(own, stored.time, stored.version);
                       });
    }
    if (!all_win) return false;
    try {
      DeleteReplaced(replaced, run.table, run.needs, write_.target, run.context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotAnswerable) throw;
      return false;
    }
    if (replaced.empty()) NoteChecked(run.table, rows);
    run.stored_replaced += replaced.size();
    rows.add(run.table, run.needs, run.context);
    return true;
  }

  KeyIdentity identity_;
  std::vector<StoredColumn> columns_;  // Of `offered_` and `runners_up_`.
  KeyedWrite write_;
  std::vector<Batch> offered_;  // Until the first run.
  std::vector<WrittenRows> written_;
  // See Settlement::runners_up. They are offered again if another commit has deleted anything.
  std::vector<SpilledBatch> runners_up_;
  uint64_t runner_up_rows_ = 0;
  WriteCount settled_;  // But for the stored events that are replaced, which each run counts anew.
  ReportedOutcomes reported_;
};

}  // namespace

Operation KeyedLoadOperation(const Table& basis, std::vector<Batch> rows, KeyedWrite write) {
  return KeyedLoad(basis, std::move(rows), std::move(write));
}

void MakeStagingTable(Table& table) {
  const TimeSpans held = HeldTime(table);
  table = WithOnlyLoad(std::move(table), {});
  table.keep_events = true;
  table.events.retention.reset();
  table.events.complete_from = EarliestBound(table);
  table.events.holes = OtherTimes(held);
  Clip(table.events.holes, {.from = table.events.complete_from});
}

Operation KeyedStagedOperation(const Table& basis, const Table& staged, KeyedWrite write) {
  // The staged table as it would be if it kept only the events that `basis` does.
  Table fitted = staged;
  fitted.keep_events = basis.keep_events;
  fitted.events.complete_from = kStartOfTime;
  fitted.events.holes = basis.events.holes;
  AdvanceBound(fitted.events, basis.events.complete_from);
  const bool fits =
      Intersect(staged.event_times, basis.events.holes).empty() && !HasDirtyGroups(staged);

  write.on_conflict = staged.key->on_conflict;
  KeyedLoad load(staged, {}, std::move(write));
  load.Adopt({.loaded = staged, .add = fits ? StagedOperation(fitted) : nullptr});
  return load;
}

}  // namespace quern::internal
