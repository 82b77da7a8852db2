#include "statement/system_tables.h"

#include <map>

#include "catalog/coverage.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "catalog/snapshot_sizes.h"
#include "column/interval.h"
#include "column/text.h"
#include "exec/scan.h"
#include "plan/advice/advice.h"
#include "plan/build.h"
#include "statement/listing.h"

namespace quern::internal {
namespace {

constexpr Type kListedText = TypeId::kVarchar;
constexpr Type kListedCount = TypeId::kBigInt;
constexpr Type kListedTime = TypeId::kTimestamp;

// kStartOfTime and kEndOfTime are shown as NULL.
Value ListedTime(int64_t micros) {
  if (micros == kStartOfTime || micros == kEndOfTime) return {};
  return Timestamp(Timestamp::duration(micros));
}

Value ListedRetention(const Layout& layout) {
  if (!layout.retention) return {};
  const auto [months, days, micros] = UnpackInterval(layout.retention->as<Int128>());
  return quern::Interval{months, days, micros};
}

uint64_t DeletedRows(const LiveSegment& live) { return live.deleted ? live.deleted->size() : 0; }

struct LayoutSize {
  explicit LayoutSize(const Layout& layout) {
    for (const LiveSegment& live : *layout.segments) {
      rows += live.segment->info().rows - DeletedRows(live);
      bytes += live.segment->info().file_bytes;
    }
  }

  uint64_t rows = 0;
  uint64_t bytes = 0;
};

// The count(*) of each of the rollup's rows, without the tail.
SourcePtr CountsOfRows(const Table& table, const Rollup& rollup) {
  const auto& [id, count] = rollup.states[0];
  if (rollup.layout.dirty.empty()) {
    return MakeScan({.segments = rollup.layout.segments,
                     .columns = {{id, count.type()}},
                     .outputs = {MakeColumn(id, count.type())}});
  }
  auto sealed = std::make_shared<Table>(table);
  sealed->tail = {};
  Query query = {.schema = {{"", count.type()}}};
  query.outputs.push_back(query.columns.Add("", count.type()));
  query.root = MakePlan(TableNode{.table = sealed,
                                  .columns = {{query.outputs[0], id}},
                                  .rollup = FindRollup(*sealed, rollup.id)});
  return Compile(query, {});
}

// How many sealed events the rollup stands for.
int64_t EventsIn(const Table& table, const Rollup& rollup, const Context& context) {
  const SourcePtr counts = CountsOfRows(table, rollup);
  std::atomic<int64_t> events = 0;
  Drain(*counts, context, [&](size_t /*lane*/, const Batch& batch) {
    int64_t sum = 0;
    for (size_t r = 0; r < batch.rows; ++r) sum += batch.columns[0].At<int64_t>(r);
    events += sum;
  });
  return events;
}

// Counts from 1, in the same order. Gaps would tell a tenant how busy the others are.
void Renumber(std::vector<LoggedQuery>& queries, uint64_t LoggedQuery::*number) {
  std::map<uint64_t, uint64_t> ranks;
  for (const LoggedQuery& query : queries) ranks[query.*number] = 0;
  uint64_t count = 0;
  for (auto& [old, rank] : ranks) rank = ++count;
  for (LoggedQuery& query : queries) query.*number = ranks[query.*number];
}

}  // namespace

TableSource ListAdvice(StatementRun& run) {
  constexpr std::array<std::string_view, 3> kKinds = {"create", "cluster", "drop"};
  Listing list({{"table_name", kListedText},
                {"kind", kListedText},
                {"statement", kListedText},
                {"bytes", kListedCount},
                {"queries", kListedCount},
                {"saving", TypeId::kDouble}});
  const Workload& workload = run.client().instance().workload;
  for (const auto& table : run.snapshot().tables) {
    for (const Advice& advice : Advise(run.snapshot(), *table, workload, run.context())) {
      list.Add({table->name, kKinds[static_cast<size_t>(advice.kind)], advice.statement,
                static_cast<int64_t>(advice.bytes), advice.queries, advice.saving});
    }
  }
  return list.ToTable();
}

TableSource ListKeys(StatementRun& run) {
  Listing list({{"table_name", kListedText},
                {"on_conflict", kListedText},
                {"version", kListedText},
                {"keys", kListedCount},
                {"bytes", kListedCount},
                {"segments", kListedCount},
                {"complete_from", kListedTime},
                {"key_retention", TypeId::kInterval}});
  for (const auto& table : run.snapshot().tables) {
    if (!table->key) continue;
    const auto& [columns, on_conflict, version, index] = *table->key;
    const LayoutSize size(index);
    list.Add({table->name, NameOf(on_conflict),
              version ? Value(table->columns[PositionOf(*table, *version)].name) : Value(),
              size.rows + table->tail.rows(), size.bytes, index.segments->size(),
              ListedTime(CompleteFrom(index, run.Now())), ListedRetention(index)});
  }
  return list.ToTable();
}

TableSource ListMaintenance(StatementRun& run) {
  Listing list({{"table_name", kListedText},
                {"tail_rows", kListedCount},
                {"tail_bytes", kListedCount},
                {"segments_to_compact", kListedCount},
                {"retention_due", TypeId::kBoolean},
                {"failed_work", kListedText},
                {"failed_at", kListedTime},
                {"error", kListedText}});
  for (const MaintenanceStatus& status : run.engine().MaintenanceReport()) {
    const std::optional<MaintenanceFailure>& failure = status.last_failure;
    const std::string error = failure ? ListedText(failure->message) : "";
    list.Add({status.table.empty() ? Value() : Value(status.table), status.tail_rows,
              status.tail_bytes, status.segments_to_compact, status.retention_due,
              failure ? Value(failure->work) : Value(),
              failure ? ListedTime(failure->time) : Value(), failure ? Value(error) : Value()});
  }
  return list.ToTable();
}

TableSource ListMacros(StatementRun& run) {
  Listing list(
      {{"name", kListedText}, {"definition", kListedText}, {"temporary", TypeId::kBoolean}});
  const auto add = [&](const Snapshot& snapshot, bool is_temporary) {
    for (const View& view : *snapshot.views) {
      if (view.is_macro) list.Add({view.name, ListedText(view.sql), is_temporary});
    }
  };
  add(run.snapshot(), false);
  if (const Snapshot* temporary = run.temporary_snapshot()) add(*temporary, true);
  return list.ToTable();
}

TableSource ListMemory(StatementRun& run) {
  Listing list(
      {{"scope", kListedText}, {"used_bytes", kListedCount}, {"limit_bytes", kListedCount}});
  const MemoryBudget* database = run.engine().context().memory;
  const MemoryBudget* connection = run.client().context().memory;
  list.Add({"database", database->used(), database->limit()});
  if (connection != database) list.Add({"connection", connection->used(), connection->limit()});
  if (const auto& cache = run.client().instance().result_cache) {
    list.Add({"result_cache", cache->bytes(), cache->capacity()});
  }
  return list.ToTable();
}

TableSource ListQueries(StatementRun& run) {
  Listing list({{"id", kListedCount},
                {"connection", kListedCount},
                {"sql", kListedText},
                {"state", kListedText},
                {"started", kListedTime},
                {"milliseconds", TypeId::kDouble},
                {"rows", kListedCount},
                {"error", kListedText},
                {"tenant", kListedText}});
  const Timestamp now{Timestamp::duration(run.Now())};
  std::vector<LoggedQuery> queries = run.client().instance().queries.Queries();
  if (const auto& tenant = run.client().tenant()) {
    std::erase_if(queries, [&](const LoggedQuery& query) { return query.tenant != *tenant; });
    Renumber(queries, &LoggedQuery::id);
    Renumber(queries, &LoggedQuery::connection);
  }
  for (const LoggedQuery& query : queries) {
    const bool failed = !query.error.empty();
    const std::string_view ending = failed ? "failed" : "done";
    list.Add({query.id, query.connection, ListedText(query.sql),
              query.is_running ? "running" : ending,
              now - std::chrono::floor<Timestamp::duration>(run.log().start() - query.start),
              std::chrono::duration<double, std::milli>(query.elapsed).count(),
              query.is_running ? Value() : Value(query.rows),
              failed ? Value(ListedText(query.error)) : Value(),
              query.tenant.empty() ? Value() : Value(query.tenant)});
  }
  return list.ToTable();
}

TableSource ListRejects(StatementRun& run) {
  std::vector<Batch> batches;
  if (const auto& rejected = run.session().rejected) batches.push_back(rejected->ToBatch());
  return TableOfBatches(RejectedRows::TableSchema(), std::move(batches));
}

TableSource ListRollups(StatementRun& run) {
  Listing list({{"name", kListedText},
                {"table_name", kListedText},
                {"events", kListedCount},
                {"rows", kListedCount},
                {"bytes", kListedCount},
                {"segments", kListedCount},
                {"complete_from", kListedTime},
                {"retention", TypeId::kInterval},
                {"earlier_definitions", kListedCount},
                {"earlier_bytes", kListedCount}});
  for (const auto& table : run.snapshot().tables) {
    for (const Rollup& rollup : table->rollups) {
      if (rollup.replaced) continue;
      uint64_t earlier = 0;
      uint64_t earlier_bytes = 0;
      for (const Rollup& other : table->rollups) {
        if (!other.replaced || other.name != rollup.name) continue;
        earlier += !CoveredTime(other.layout).empty();
        earlier_bytes += LayoutSize(other.layout).bytes;
      }
      const Layout& layout = rollup.layout;
      const LayoutSize size(layout);
      list.Add({rollup.name, table->name, EventsIn(*table, rollup, run.context()), size.rows,
                size.bytes, layout.segments->size(), ListedTime(CompleteFrom(layout, run.Now())),
                ListedRetention(layout), earlier, earlier_bytes});
    }
  }
  return list.ToTable();
}

TableSource ListSegments(StatementRun& run) {
  Listing list({{"table_name", kListedText},
                {"rollup", kListedText},
                {"file", kListedText},
                {"rows", kListedCount},
                {"deleted_rows", kListedCount},
                {"bytes", kListedCount},
                {"first_time", kListedTime},
                {"last_time", kListedTime}});
  for (const auto& table : run.snapshot().tables) {
    const auto add = [&](Value rollup, const Layout& layout) {
      for (const LiveSegment& live : *layout.segments) {
        const SegmentInfo& info = live.segment->info();
        list.Add({table->name, rollup, info.file, info.rows, DeletedRows(live), info.file_bytes,
                  ListedTime(info.time.from),
                  info.time.to == kEndOfTime ? Value() : ListedTime(info.time.to - 1)});
      }
    };
    add({}, table->events);
    for (const Rollup& rollup : table->rollups) add(rollup.name, rollup.layout);
  }
  return list.ToTable();
}

TableSource ListSnapshots(StatementRun& run) {
  Listing list({{"name", kListedText},
                {"created", kListedTime},
                {"tables", kListedCount},
                {"bytes", kListedCount},
                {"unique_bytes", kListedCount}});
  for (const SnapshotSize& size : SizesOfSnapshots(run.present())) {
    list.Add({ListedText(size.snapshot->name), ListedTime(size.snapshot->created), size.tables,
              size.bytes, size.unique_bytes});
  }
  return list.ToTable();
}

TableSource ListSources(StatementRun& run) {
  Listing list({{"source", kListedText}, {"position", kListedCount}});
  for (const auto& [source, position] : run.snapshot().sources) {
    list.Add({ListedText(source), position});
  }
  return list.ToTable();
}

TableSource ListTables(StatementRun& run) {
  Listing list({{"name", kListedText},
                {"rows", kListedCount},
                {"tail_rows", kListedCount},
                {"bytes", kListedCount},
                {"segments", kListedCount},
                {"keep_events", TypeId::kBoolean},
                {"complete_from", kListedTime},
                {"retention", TypeId::kInterval}});
  for (const auto& table : run.snapshot().tables) {
    const Layout& layout = table->events;
    const LayoutSize size(layout);
    list.Add({table->name, size.rows + table->tail.rows(), table->tail.rows(), size.bytes,
              layout.segments->size(), table->keep_events,
              ListedTime(CompleteFrom(layout, run.Now())), ListedRetention(layout)});
  }
  return list.ToTable();
}

}  // namespace quern::internal
