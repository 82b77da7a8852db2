// USING SAMPLE and TABLESAMPLE. Each row draws a number between 0 and 1, and the low ones are kept.
#include "function/evaluate.h"
#include "plan/bind/queries.h"

namespace quern::internal::bind {
namespace {

// A hash of the seed and the row's values, so it does not depend on threads or on the rows' order.
// Equal rows are numbered, so that they do not all draw alike.
ExprPtr RepeatableDraw(Binding& binding, Relation& rows, const Datum& seed) {
  if (seed.is_null() || !IsInteger(seed.type()))
    Invalid("a sample's seed is an integer, not ", seed);
  std::vector<ExprPtr> values = rows.Values(binding);
  values.push_back(MakeConstant(seed));
  const Computed hash = binding.Compute(MakeCall("hash", std::move(values)));
  rows.Extend(binding, {hash});
  const ExprPtr repeat = rows.NumberRows(binding, {binding.Reference(hash.id)});
  const ExprPtr bits = MakeCall("hash", {binding.Reference(hash.id), repeat});
  // A little under 2^-64, since the greatest hashes round up to 2^64.
  return MakeCall(
      "*", {MakeCast(bits, TypeId::kDouble), MakeConstant(Datum::Double(0x1.fffffffffffffp-65))});
}

ExprPtr FractionOfPercentage(const Datum& size) {
  const double percent =
      size.is_null() || !IsNumber(size.type())
          ? -1
          : EvaluateConstant(*MakeCast(MakeConstant(size), TypeId::kDouble)).as<double>();
  if (!(percent >= 0 && percent <= 100)) Invalid("a sample is from 0 to 100 percent, not ", size);
  return MakeConstant(Datum::Double(percent / 100));
}

}  // namespace

Relation BindSample(Binding& binding, const sql::Sample& sample, const Scope& scope) {
  Relation rows = BindFrom(binding, *sample.input, scope);
  const Datum size = BindValue(binding, sample.size, "the size of a sample", scope);
  const ExprPtr draw =
      sample.seed ? RepeatableDraw(binding, rows, BindValue(binding, *sample.seed, "a seed", scope))
                  : MakeCall("random", {});
  if (sample.kind == sql::Sample::Kind::kChance) {
    rows.Filter({MakeCall("<", {draw, FractionOfPercentage(size)})});
    return rows;
  }
  const Computed drawn = binding.Compute(draw);
  rows.Extend(binding, {drawn});
  const std::vector<OrderKey> order = {{binding.Reference(drawn.id)}};
  if (sample.kind == sql::Sample::Kind::kShare) {
    const ColumnId share = binding.AddColumn("cume_dist()", TypeId::kDouble);
    rows.Push(WindowNode{.order_by = order, .calls = {{share, "cume_dist"}}});
    rows.Filter({MakeCall("<=", {binding.Reference(share), FractionOfPercentage(size)})});
    return rows;
  }
  if (size.is_null() || !IsInteger(size.type()) || size.as<int64_t>() < 0) {
    Invalid("a sample has a whole number of rows, not ", size, "; for a share of them, write 10%");
  }
  rows.Push(SortNode{order});
  rows.Push(LimitNode{static_cast<uint64_t>(size.as<int64_t>())});
  return rows;
}

}  // namespace quern::internal::bind
