#include "maintenance/check_rollups.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/mutex.h"
#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/layouts.h"
#include "change/table_query.h"
#include "exec/aggregation.h"
#include "function/evaluate.h"
#include "ingest/row_times.h"
#include "plan/build.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/request.h"

namespace quern::internal {
namespace {

// The states whose value does not depend on the order of their rows, unless they add up floats.
constexpr std::string_view kOrderFreeStates[] = {
    "count",
    "sum",
    "min",
    "max",
    "bit_and",
    "bit_or",
    "bit_xor",
    "arg_min",
    "arg_max",
    "arg_min_n",
    "arg_max_n",
    "sessions",
    "histogram",
    "histogram_merge",
    "series",
    "bitmap_union",
    "bitmap_intersect",
};

bool IsFloatSum(const State& state) { return state.name == "sum" && IsFloat(state.type()); }

// One value that the events and the rollup must agree on.
struct Probe {
  std::string state;  // As SQL.
  ExprPtr of_events;
  ExprPtr of_rollup;
  ExprPtr tolerance;  // A DOUBLE. Null if the two must be equal.
};

// What can be compared of a state's column. `sketch` is the family, such as "hll".
ExprPtr ComparedValue(const State& state, std::string_view sketch, const ExprPtr& column) {
  const auto number = [](int64_t value) { return MakeConstant(Datum::BigInt(value)); };
  if (std::ranges::count(kOrderFreeStates, state.name) > 0) return column;
  if (state.name == "distinct_bitmap") return MakeCall("bitmap_count", {column});
  if (state.name == "moments" || state.name == "central_moments")
    return MakeCall("list_extract", {column, number(1)});
  if (sketch == "hll" || sketch == "theta") return MakeCall(Concat(sketch, "_estimate"), {column});
  if (sketch == "kll") {
    return MakeCall("kll_quantile", {column, MakeCall("list_value", {number(0), number(1)})});
  }
  return MakeCall("is_null", {column});
}

// Twice the width of the interval of three standard errors, which chance does not exceed.
ExprPtr ToleranceOfEstimate(std::string_view sketch, const ExprPtr& column) {
  const auto number = [](int64_t value) { return MakeConstant(Datum::BigInt(value)); };
  const ExprPtr bounds = MakeCall(Concat(sketch, "_bounds"), {column, number(3)});
  const ExprPtr width = MakeCall("-", {MakeCall("list_extract", {bounds, number(2)}),
                                       MakeCall("list_extract", {bounds, number(1)})});
  return MakeCall("*", {MakeCall("+", {width, number(1)}), number(2)});
}

// Each addition rounds by at most 2^-53 of the sum of the magnitudes.
ExprPtr ToleranceOfSum(const ExprPtr& magnitudes, const ExprPtr& count) {
  return MakeCall("*", {MakeCall("*", {magnitudes, MakeConstant(Datum::Double(0x1p-50))}), count});
}

// Groups the rollup's rows together with those that the events give. A group has the keys, the
// rollup's states, the same states from the events, and the magnitudes of each sum of floats.
class RollupComparison {
 public:
  // Only the first `state_count` states are compared.
  RollupComparison(const Table& table, const Rollup& rollup, size_t state_count)
      : table_(table), rollup_(rollup), from_events_(rollup), state_count_(state_count) {
    from_events_.states.resize(state_count);
    for (const Rollup::Key& key : rollup.keys) spec_.keys.push_back(AddColumn(key.expr->type));
    for (int side = 0; side < 2; ++side) {
      for (const Rollup::StoredState& stored : from_events_.states) AddState(stored.state);
    }
    for (size_t s = 0; s < state_count; ++s) AddProbe(s);
  }

  // Throws kCorrupt if they differ in `span`.
  void Run(TimeSpan span, const Context& context) {
    Table events = table_;
    events.rollups.clear();
    Query query = FillQuery(events, from_events_, span);
    Aggregation groups(spec_, context);
    const auto add = [&](Source& rows, size_t first_state, size_t states) {
      Drain(rows, context, [&](size_t lane, const Batch& batch) {
        groups.Consume(lane, Padded(batch, first_state, states));
      });
    };
    add(*ScanRollup(table_, rollup_.id, span), 0, state_count_);
    add(*Compile(query, {}), state_count_, from_events_.states.size());
    Drain(*groups.Finish(), context,
          [&](size_t /*lane*/, const Batch& batch) { Compare(batch, context); });
    if (!first_difference_) return;
    const auto& [time, state] = *first_difference_;
    Fail(ErrorCode::kCorrupt, "rollup ", Quoted(rollup_.name), " differs from the events of ",
         Quoted(table_.name), " in ", state,
         rollup_.time ? Concat(", first in the bucket of ", TimeText(time)) : "",
         "; drop it and create it again, or restore a backup");
  }

 private:
  ExprPtr AddColumn(Type type) {
    return columns_.emplace_back(MakeColumn(static_cast<ColumnId>(columns_.size()), type));
  }

  ExprPtr AddState(const State& state) {
    spec_.states.push_back(MergeOf(state, AddColumn(state.type())));
    return columns_.back();
  }

  void AddProbe(size_t position) {
    const State& state = rollup_.states[position].state;
    const size_t keys = spec_.keys.size();
    const ExprPtr of_events = columns_[keys + state_count_ + position];
    const std::string sketch = state.name.substr(0, state.name.find('_'));
    Probe probe = {SqlOf(state, WithElements(table_, rollup_)),
                   ComparedValue(state, sketch, of_events),
                   ComparedValue(state, sketch, columns_[keys + position])};
    if (sketch == "hll" || sketch == "theta") {
      probe.tolerance = ToleranceOfEstimate(sketch, of_events);
    } else if (IsFloatSum(state)) {
      State magnitudes = MakeState("sum", {MakeCall("abs", state.args)});
      magnitudes.filter = state.filter;
      from_events_.states.push_back({0, magnitudes});
      const ExprPtr count = columns_[keys + state_count_];
      probe.tolerance = ToleranceOfSum(AddState(magnitudes), count);
    }
    probes_.push_back(std::move(probe));
  }

  // The keys of `rows` and `count` of their states, with NULL for the other side's.
  Batch Padded(const Batch& rows, size_t first_state, size_t count) const {
    Batch padded = {.rows = rows.rows};
    for (const ExprPtr& column : columns_) {
      padded.columns.push_back(Vector::Constant(Datum::Null(column->type), rows.rows));
    }
    const size_t keys = spec_.keys.size();
    std::copy_n(rows.columns.data(), keys, padded.columns.data());
    std::copy_n(rows.columns.data() + keys, count, padded.columns.data() + keys + first_state);
    return padded;
  }

  void Compare(const Batch& groups, const Context& context) {
    for (const Probe& probe : probes_) {
      const Vector expected = Evaluate(*probe.of_events, groups, context);
      const Vector stored = Evaluate(*probe.of_rollup, groups, context);
      const Vector tolerances =
          probe.tolerance ? Evaluate(*probe.tolerance, groups, context) : Vector();
      const auto is_near = [&](size_t row) {
        if (!probe.tolerance || expected.IsNull(row) || stored.IsNull(row)) return false;
        const auto tolerance = tolerances.At<double>(row);
        return !std::isfinite(tolerance) ||
               std::abs(expected.At<double>(row) - stored.At<double>(row)) <= tolerance;
      };
      for (size_t row = 0; row < groups.rows; ++row) {
        if (CompareRows(expected, row, stored, row) == 0 || is_near(row)) continue;
        NoteDifference(groups.Slice(row, 1), probe.state);
      }
    }
  }

  void NoteDifference(const Batch& group, const std::string& state) {
    int64_t time = kStartOfTime;
    for (size_t k = 0; rollup_.time && k < rollup_.keys.size(); ++k) {
      if (rollup_.keys[k].id == rollup_.time->id) time = RowTimes(group.columns[k])[0];
    }
    const MutexLock lock(mutex_);
    if (!first_difference_ || time < first_difference_->first) first_difference_ = {time, state};
  }

  const Table& table_;
  const Rollup& rollup_;
  Rollup from_events_;
  const size_t state_count_;
  std::vector<ExprPtr> columns_;
  AggregationSpec spec_ = {.exact_keys = true};
  std::vector<Probe> probes_;
  Mutex mutex_;
  std::optional<std::pair<int64_t, std::string>> first_difference_;
};

}  // namespace

void CheckRollups(const Snapshot& snapshot, const Context& context) {
  for (const auto& table : snapshot.tables) {
    for (const Rollup& rollup : table->rollups) {
      // No query reads an outdated rollup where the events are kept.
      if (rollup.outdated) continue;
      const TimeSpans gone = WholeBuckets(OtherTimes(CoveredTime(table->events)), rollup);
      const TimeSpans skipped = Unite(gone, DirtyBuckets(rollup.layout));
      for (const TimeSpan span : Subtract(CoveredTime(rollup.layout), skipped)) {
        try {
          RollupComparison(*table, rollup, rollup.states.size()).Run(span, context);
        } catch (const Error& error) {
          if (error.code() != ErrorCode::kData) throw;
          // Some states do not combine, such as a sum that overflows. The counts always do.
          RollupComparison(*table, rollup, 1).Run(span, context);
        }
      }
    }
  }
}

}  // namespace quern::internal
