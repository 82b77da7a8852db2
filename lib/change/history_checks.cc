#include "change/history_checks.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "function/evaluate.h"
#include "sketch/kll.h"

namespace quern::internal {
namespace {

void CheckCounts(const Rollup& rollup, const AggregationSpec& spec, const Batch& rows) {
  for (const State& state : spec.states) {
    if (state.name != "count") continue;
    const int64_t least = &state == spec.states.data() ? 1 : 0;
    const ColumnId position = state.args[0]->column;
    const Vector& counts = rows.columns[position];
    for (size_t row = 0; row < rows.rows; ++row) {
      if (!counts.IsNull(row) && counts.At<int64_t>(row) >= least) continue;
      Fail(ErrorCode::kData, "column ", Quoted(rollup.outputs[position].name), " of rollup ",
           Quoted(rollup.name), " is a count of at least ", least, ", not ",
           counts.Get(row).ToString());
    }
  }
}

void CheckKllSketches(const AggregationSpec& spec, const Batch& rows) {
  for (const State& state : spec.states) {
    if (state.name != "kll" && state.name != "kll_merge") continue;
    const Vector& sketches = rows.columns[state.args[0]->column];
    for (size_t row = 0; row < rows.rows; ++row) {
      if (!sketches.IsNull(row)) Kll::CheckHoldsDoubles(sketches.At<std::string_view>(row));
    }
  }
}

void CheckBuckets(const Rollup& rollup, const TimeGrain& grain, const Vector& buckets) {
  const int64_t unit = buckets.type() == TypeId::kDate ? kMicrosPerDay : 1;
  for (size_t row = 0; row < buckets.size(); ++row) {
    if (!buckets.IsNull(row)) {
      const int64_t time = buckets.At<int64_t>(row) * unit;
      if (grain.Floor(time) == time) continue;
    }
    Fail(ErrorCode::kData, "rollup ", Quoted(rollup.name), " has buckets of ",
         Quoted(grain.ToString()), ", and none starts at ", buckets.Get(row).ToString());
  }
}

}  // namespace

HistoryChecks::HistoryChecks(const Table& table, const Rollup& rollup, const AggregationSpec& merge)
    : rollup_(rollup), merge_(merge) {
  for (size_t k = 0; k < rollup.keys.size(); ++k) {
    if (rollup.time && rollup.keys[k].id == rollup.time->id) bucket_ = merge.keys[k];
  }
  const auto require = [&](ExprPtr given, const ExprPtr& expr, const Rollup::Key* key) {
    const auto name_of = [&](ColumnId id) { return table.columns[PositionOf(table, id)].name; };
    if (ExprPtr implied = FromKeys(table, expr, key)) {
      rules_.push_back({std::move(given), std::move(implied), ToSql(*expr, name_of)});
    }
  };
  for (const ExprPtr& condition : Conjuncts(rollup.where)) {
    require(MakeConstant(Datum::Boolean(true)), condition, nullptr);
  }
  for (size_t k = 0; k < rollup.keys.size(); ++k) {
    if (merge.keys[k] != bucket_) require(merge.keys[k], rollup.keys[k].expr, &rollup.keys[k]);
  }
}

// An expression of events, computed from the keys instead. Null if they do not decide it.
ExprPtr HistoryChecks::FromKeys(const Table& table, const ExprPtr& expr,
                                const Rollup::Key* without) const {
  bool is_decided = true;
  ExprPtr of_keys = Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    for (size_t k = 0; k < rollup_.keys.size(); ++k) {
      const Rollup::Key& key = rollup_.keys[k];
      if (&key != without && SameExpr(key.expr, node)) return merge_.keys[k];
    }
    if (bucket_ != nullptr && node->is_call() && node->function->grain &&
        ColumnsOf(*node) == std::vector{table.time->id} &&
        std::ranges::any_of(node->args, &Expr::is_column) &&
        rollup_.time->grain.Refines(*node->function->grain, TimeSpan{})) {
      return Rewrite(node, [&](const ExprPtr& part) {
        return part->is_column() ? MakeCast(bucket_, part->type) : nullptr;
      });
    }
    is_decided &= !node->is_column();
    return nullptr;
  });
  return is_decided ? of_keys : nullptr;
}

void HistoryChecks::Run(const Batch& rows, const Context& context) const {
  CheckCounts(rollup_, merge_, rows);
  CheckKllSketches(merge_, rows);
  if (bucket_ != nullptr) CheckBuckets(rollup_, rollup_.time->grain, rows.columns[bucket_->column]);
  for (const Rule& rule : rules_) {
    const Vector given = Evaluate(*rule.given, rows, context);
    const Vector implied = Evaluate(*rule.implied, rows, context);
    for (size_t row = 0; row < rows.rows; ++row) {
      if (CompareRows(given, row, implied, row) == 0) continue;
      Fail(ErrorCode::kData, "in a row for rollup ", Quoted(rollup_.name), ", ", rule.sql,
           " must be ", given.Get(row).ToString(), ", but the keys make it ",
           implied.Get(row).ToString());
    }
  }
}

}  // namespace quern::internal
