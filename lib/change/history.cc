#include "change/history.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/mutex.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/history_checks.h"
#include "change/key_removal.h"
#include "change/retention.h"
#include "change/row_finder.h"
#include "change/table_query.h"
#include "exec/aggregation.h"
#include "ingest/row_times.h"

namespace quern::internal {
namespace {

// The states that people can have computed elsewhere. The others have private forms.
constexpr std::array<std::string_view, 4> kPlainStates = {"count", "sum", "min", "max"};
constexpr std::array<std::string_view, 12> kSketchStates = {
    "hll",       "theta",       "kll",       "histogram",       "frequent",       "bloom",
    "hll_union", "theta_union", "kll_merge", "histogram_merge", "frequent_merge", "bloom_union"};

std::optional<ColumnId> FindOutput(const Rollup& rollup,
                                   absl::FunctionRef<bool(const Expr&)> is_wanted) {
  for (ColumnId position = 0; position < rollup.outputs.size(); ++position) {
    if (is_wanted(*rollup.outputs[position].expr)) return position;
  }
  return std::nullopt;
}

bool IsStored(const Expr& expr, ColumnId id) { return expr.is_column() && expr.column == id; }

std::optional<ColumnId> OutputOfState(const Rollup& rollup, const Rollup::StoredState& stored) {
  const auto wraps = [&](const Expr& expr, std::string_view call) {
    return expr.Calls(call) && IsStored(*expr.args[0], stored.id);
  };
  if (std::ranges::count(kPlainStates, stored.state.name) > 0) {
    const bool is_whole_sum = stored.state.name == "sum" && stored.state.type().scale() == 0 &&
                              !IsFloat(stored.state.type());
    return FindOutput(rollup, [&](const Expr& expr) {
      return IsStored(expr, stored.id) ||
             (is_whole_sum && wraps(expr, "cast") && expr.type == TypeId::kBigInt);
    });
  }
  if (std::ranges::count(kSketchStates, stored.state.name) == 0) return std::nullopt;
  const auto sketch = FindOutput(rollup, [&](const Expr& expr) { return wraps(expr, "coalesce"); });
  if (sketch) return sketch;
  return FindOutput(rollup,
                    [&](const Expr& expr) { return ColumnsOf(expr) == std::vector{stored.id}; });
}

// Merges rows of the rollup's outputs into its keys and states.
AggregationSpec MergeOfOutputs(const Table& table, const Rollup& rollup) {
  const auto name_of = [&](ColumnId id) { return table.columns[PositionOf(table, id)].name; };
  const auto shown = [&](std::optional<ColumnId> output, Type type, const std::string& sql) {
    if (output) return MakeColumn(*output, type);
    Fail(ErrorCode::kInvalid, "rollup ", Quoted(rollup.name), " stores ", sql,
         ", which none of its columns can take; to insert into it, it must show each key, and "
         "store only counts, sums, extremes and sketches that it shows");
  };
  AggregationSpec spec;
  for (const Rollup::Key& key : rollup.keys) {
    const auto output = FindOutput(rollup, [&](const Expr& e) { return IsStored(e, key.id); });
    spec.keys.push_back(shown(output, key.expr->type, ToSql(*key.expr, name_of)));
  }
  for (const Rollup::StoredState& stored : rollup.states) {
    const State& state = stored.state;
    spec.states.push_back(
        MergeOf(state, shown(OutputOfState(rollup, stored), state.type(), ToSql(state, name_of))));
  }
  return spec;
}

// A default that fails, since no key or sum can be made up.
ExprPtr MustBeGiven(const Rollup& rollup, const TableColumn& column) {
  auto refuse = [message = Concat("rollup ", Quoted(rollup.name), " needs a value for column ",
                                  Quoted(column.name))](std::span<const Vector>, size_t,
                                                        const Context&) -> Vector {
    Fail(ErrorCode::kInvalid, message);
  };
  return MakeHostCall({.name = "required", .kernel = std::move(refuse)}, column.stored.type, {});
}

template <typename... Why>
[[noreturn]] void RefuseHistory(const Rollup& rollup, const Why&... why) {
  Fail(ErrorCode::kInvalid, "rollup ", Quoted(rollup.name), " cannot take these rows: ", why...);
}

// Makes `rollup` the only layout that claims the time up to the end of `span`, and complete from
// its start. No answer about the rows that the table already has may change. Returns the end of the
// time in which it has looked for such rows.
int64_t Cover(Table& table, const Rollup& rollup, TimeSpan span, const Context& context) {
  if (!table.time) {
    if (table.key)
      RefuseHistory(rollup, "table ", Quoted(table.name), " has a primary key and no time column");
    if (table.keep_events || table.rollups.size() > 1) {
      RefuseHistory(rollup, "table ", Quoted(table.name),
                    " has no time column, so it needs keep_events = false and no other rollup");
    }
    return kStartOfTime;
  }
  if (Overlaps(CoveredTime(table.events), span)) {
    RefuseHistory(rollup, "they reach to ", TimeText(span.to), ", and table ", Quoted(table.name),
                  " keeps the events of that time; if it has none, run ALTER TABLE ... DROP EVENTS "
                  "BEFORE '",
                  TimeText(table.time->grain.Ceil(span.to)), "' first");
  }
  const auto has_rows = [&](uint64_t layout, const TimeSpans& within) {
    return HasRowsIn(table, layout, Intersect(within, CoveredTime(LayoutOf(table, layout))),
                     context);
  };
  Layout& layout = LayoutOf(table, rollup.id);
  const TimeSpan reached = {span.from, std::max(span.to, layout.complete_from)};
  const TimeSpans gained = Subtract({reached}, CoveredTime(layout));
  int64_t read_before = gained.empty() ? kStartOfTime : gained.back().to;
  for (Rollup& other : table.rollups) {
    if (other.id == rollup.id || !other.time) continue;
    const int64_t edge = other.time->grain.Ceil(span.to);
    if (has_rows(other.id, {{.to = edge}})) {
      RefuseHistory(rollup, "rollup ", Quoted(other.name), " has rows before ", TimeText(edge),
                    ", and would lack these; drop it, and create it again afterwards");
    }
    AdvanceBound(other.layout, edge);
    read_before = std::max(read_before, edge);
  }
  for (const uint64_t id : ColumnarLayoutIds(table)) {
    if (!has_rows(id, gained)) continue;
    RefuseHistory(rollup, "it starts at ", TimeText(gained.back().to), ", and table ",
                  Quoted(table.name), " has rows between these and then, which it would lack");
  }
  if (RowFinder(table, rollup.id, context).HasAny(gained)) {
    RefuseHistory(rollup, "it still has expired rows of that time; run COMPACT first");
  }
  layout.complete_from = std::min(span.from, layout.complete_from);
  layout.holes = Subtract(layout.holes, gained);
  // The rows stand for events whose keys are unknown.
  if (table.key) ForgetKeys(table, {span}, context);
  return read_before;
}

}  // namespace

Table HistoryColumns(const Table& table, const Rollup& rollup) {
  if (rollup.automatic) RefuseHistory(rollup, "it is automatic, and holds only what the events do");
  if (!rollup.unnest.empty()) RefuseHistory(rollup, "its rows count elements, and not events");
  Table columns = {.name = rollup.name};
  for (const auto& [name, expr] : rollup.outputs) {
    const auto id = static_cast<ColumnId>(columns.columns.size());
    columns.columns.push_back({{id, expr->type, Datum::Null(expr->type)}, name});
  }
  const auto require = [&](const Expr& stored) {
    TableColumn& column = columns.columns[stored.column];
    column.stored.type = stored.type;
    column.default_value = MustBeGiven(rollup, column);
  };
  const AggregationSpec spec = MergeOfOutputs(table, rollup);
  for (const ExprPtr& key : spec.keys) require(*key);
  for (const State& state : spec.states) require(*state.args[0]);
  return columns;
}

PlannedHistory PlanHistory(Storage& storage, const Table& basis, const Rollup& rollup, Source& rows,
                           const Context& context) {
  const AggregationSpec spec = MergeOfOutputs(basis, rollup);
  const SegmentShape shape = ShapeOf(basis, rollup.id);
  const int64_t retained_from =
      RetainedFrom(rollup.layout, rollup.time, storage.ReadClock().expiry);

  // Merging also checks each sketch, and brings it down to the rollup's size.
  Aggregation groups(spec, context);
  const HistoryChecks checks(basis, rollup, spec);
  PlannedHistory planned;
  Mutex counts_mutex;
  Drain(rows, context, [&](size_t lane, Batch batch) {
    const size_t given = batch.rows;
    checks.Run(batch, context);
    if (rollup.time) {
      const Vector& buckets =
          batch.columns[spec.keys[PositionOf(shape.columns, rollup.time->id)]->column];
      batch = RowTimes(buckets).Within({{.from = retained_from}}, batch);
    }
    if (batch.rows > 0) groups.Consume(lane, batch);
    const MutexLock lock(counts_mutex);
    planned.rows += given;
    planned.expired += given - batch.rows;
  });
  if (planned.rows == planned.expired) return planned;

  std::vector<LiveSegment> segments =
      WriteSegments(basis, rollup.id, *groups.Finish(), storage.Target(), context);
  TimeSpan span = {kEndOfTime, kStartOfTime};
  for (const LiveSegment& live : segments) {
    const TimeSpan time = live.segment->info().time;
    span = {std::min(span.from, time.from), std::max(span.to, time.to)};
  }
  span = rollup.time ? TimeSpan{span.from, rollup.time->grain.Ceil(span.to)} : TimeSpan{};

  TableEdit edit = {
      .added_times = {span}, .summary = {span.from}, .loaded_rows = planned.rows - planned.expired};
  edit.layouts.push_back({.layout = rollup.id, .added = std::move(segments)});
  planned.operation =
      DefinitionOperation([id = rollup.id, span, edit = std::move(edit)](
                              Table& table, Preconditions& needs, const Context& context) {
        needs.rows_read_before =
            std::max(needs.rows_read_before, Cover(table, *FindRollup(table, id), span, context));
        edit.ApplyTo(table);
      });
  return planned;
}

}  // namespace quern::internal
