#include "ingest/event_checks.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "function/evaluate.h"
#include "function/state_column.h"
#include "ingest/rollup_writer.h"
#include "ingest/row_times.h"

namespace quern::internal {
namespace {

bool HasNullRow(const Vector& column) {
  if (column.nulls() == nullptr) return false;
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.IsNull(row)) return true;
  }
  return false;
}

bool MayRefuse(const ExprPtr& expr) { return expr != nullptr && CanFail(*expr); }

// A state may parse a BLOB as a sketch, which can fail.
bool MayRefuse(const State& state) {
  return MayRefuse(state.filter) || std::ranges::any_of(state.args, [](const ExprPtr& arg) {
           return MayRefuse(arg) || arg->type == TypeId::kBlob;
         });
}

// The time key is left out, since a valid time always has a bucket.
bool MayRefuse(const Rollup& rollup) {
  const auto key_may = [&](const Rollup::Key& key) {
    return !(rollup.time && key.id == rollup.time->id) && MayRefuse(key.expr);
  };
  const auto state_may = [](const Rollup::StoredState& stored) { return MayRefuse(stored.state); };
  const auto list_may = [](const Rollup::Element& element) { return MayRefuse(element.list); };
  return MayRefuse(rollup.where) || std::ranges::any_of(rollup.unnest, list_may) ||
         std::ranges::any_of(rollup.keys, key_may) || std::ranges::any_of(rollup.states, state_may);
}

// Such as `column "a" or "b", `. The expressions have columns by position, and may be null. An
// element goes by the columns of its list.
std::string NameColumnsOf(std::span<const ExprPtr> expressions, std::span<const ExprPtr> lists,
                          const Table& table) {
  std::set<ColumnId> positions;
  for (const ExprPtr& expr : expressions) {
    if (expr != nullptr)
      std::ranges::copy(ColumnsOf(*expr), std::inserter(positions, positions.end()));
  }
  while (!positions.empty() && *positions.rbegin() >= table.columns.size()) {
    const ExprPtr& list = lists[*positions.rbegin() - table.columns.size()];
    positions.erase(*positions.rbegin());
    std::ranges::copy(ColumnsOf(*list), std::inserter(positions, positions.end()));
  }
  std::string names;
  for (const ColumnId position : positions) {
    names += Concat(names.empty() ? "column " : " or ", Quoted(table.columns[position].name));
  }
  return names.empty() ? names : names + ", ";
}

}  // namespace

void RequireSomeLayout(const Table& table) {
  if (table.keep_events || !table.rollups.empty()) return;
  Fail(ErrorCode::kInvalid, "table ", Quoted(table.name),
       " has keep_events = false and no rollup, so it would store nothing; CREATE ROLLUP first");
}

TimeSpan CheckEvents(const Table& table, const Batch& events) {
  QUERN_CHECK(events.columns.size() == table.columns.size());
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const TableColumn& column = table.columns[i];
    const bool is_time = table.time && table.time->id == column.stored.id;
    QUERN_CHECK(events.columns[i].type() == column.stored.type);
    const bool is_key = IsKeyColumn(table, column.stored.id);
    if ((column.not_null || is_time || is_key) && HasNullRow(events.columns[i])) {
      Fail(kNotNullViolation, "column ", Quoted(column.name), " of table ", Quoted(table.name),
           is_time  ? " is its time column, and cannot be NULL"
           : is_key ? " is in its primary key, and cannot be NULL"
                    : " is NOT NULL, and got a NULL");
    }
  }
  return table.time ? RowTimes(table, events).span() : TimeSpan{};
}

TimeSpans EventTimesOf(const Table& table, const Batch& events) {
  return table.time ? RowTimes(table, events).Spans() : TimeSpans{TimeSpan{}};
}

AcceptedEvents AcceptEvents(const Table& table, Batch events) {
  if (events.rows == 0) return {};
  const TimeSpan time = CheckEvents(table, events);
  if (table.time &&
      (!AnyLayoutCovers(table, time) || (table.key && !Covers(table.key->index, time)))) {
    // An event of a time whose keys are forgotten could be a duplicate.
    const TimeSpans open =
        table.key ? Intersect(HeldTime(table), CoveredTime(table.key->index)) : HeldTime(table);
    events = EventsWithin(open, table, events);
    if (events.rows == 0) return {};
  }
  TimeSpans times =
      LengthOf(time) <= kLeastEventGap ? TimeSpans{time} : EventTimesOf(table, events);
  return {std::move(events), std::move(times)};
}

bool RollupsMayRefuseEvents(const Table& table) {
  return std::ranges::any_of(table.rollups, [](const Rollup& rollup) { return MayRefuse(rollup); });
}

void ValidateForRollup(const Table& table, const Rollup& rollup, std::span<const Batch> events,
                       const Context& context) {
  if (!MayRefuse(rollup)) return;
  const RollupExpressions expressions(table, rollup);
  std::vector<ExprPtr> choosing_rows = expressions.lists;
  choosing_rows.push_back(expressions.event_condition);
  std::span<const ExprPtr> computing = choosing_rows;  // For the message.
  const auto validate = [&](const Batch& rows) {
    for (const ExprPtr& key : expressions.aggregation.keys) {
      computing = {&key, 1};
      Evaluate(*key, rows, context);
    }
    for (const State& state : expressions.aggregation.states) {
      if (!MayRefuse(state)) continue;
      computing = {&state.filter, 1};
      if (MayRefuse(state.filter)) Evaluate(*state.filter, rows, context);
      computing = state.args;
      StateColumn column(state, context);
      column.Resize(1);
      column.Consume({.rows = rows.rows}, rows);
    }
    computing = choosing_rows;
  };
  try {
    for (Batch batch : events) {
      // A definition may have been replaced just because it refuses the events that come now.
      if (rollup.replaced) batch = EventsWithin(CoveredTime(rollup.layout), table, batch);
      expressions.ForEachInput(batch, context, validate);
    }
  } catch (const Error& error) {
    Fail(error.code(), NameColumnsOf(computing, expressions.lists, table), "in rollup ",
         Quoted(rollup.name), ": ", error.what());
  }
}

void ValidateForRollups(const Table& table, std::span<const Batch> events, const Context& context) {
  for (const Rollup& rollup : table.rollups) ValidateForRollup(table, rollup, events, context);
}

}  // namespace quern::internal
