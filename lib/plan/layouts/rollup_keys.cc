#include "plan/layouts/rollup_keys.h"

#include <algorithm>

#include "base/calendar.h"
#include "catalog/coverage.h"
#include "column/interval.h"
#include "plan/layouts/bucket_steps.h"
#include "plan/layouts/conditions.h"
#include "plan/layouts/monotonicity.h"

namespace quern::internal {
namespace {

// From here on, time zones follow the rules that hold today.
constexpr int64_t kTimeOfSettledZones = ToDays({2100, 1, 1}) * kMicrosPerDay;

bool IsColumn(const Expr& expr, ColumnId id) { return expr.is_column() && expr.column == id; }

}  // namespace

ExprPtr RollupKeys::Translate(const ExprPtr& expr) {
  if (!expr->deterministic) {
    mismatch_ = NeedsEvents{};
    return nullptr;
  }
  if (ExprPtr on_keys = TranslateParts(expr, /*examines_steps=*/false)) return on_keys;
  if (!examines_steps_ || !std::holds_alternative<CoarseTime>(mismatch_)) return nullptr;
  const ColumnId time = table_.time->id;
  if (GrainOf(*expr, time)) return nullptr;
  const ExprPtr coarsened = CoarsenTime(expr, time);
  if (ExprPtr on_keys = TranslateParts(coarsened, /*examines_steps=*/true)) return on_keys;
  const ExprPtr lifted = LiftChoice(coarsened, time);
  return lifted != coarsened ? TranslateParts(lifted, /*examines_steps=*/true) : nullptr;
}

bool RollupKeys::IsConstantOnBuckets(const ExprPtr& of_time) {
  uses_keys_ = false;
  const bool is_constant = Translate(of_time) != nullptr;
  uses_keys_ = true;
  return is_constant;
}

ExprPtr RollupKeys::AtBucketStart(const ExprPtr& of_time) const {
  return Rewrite(of_time, [&](const ExprPtr& part) {
    return part->is_column() ? MakeCast(TimeKeyOf(rollup_), part->type) : nullptr;
  });
}

TimeSpans RollupKeys::UncutBuckets(const TimeSpans& spans) {
  const TimeGrain& grain = rollup_.time->grain;
  std::ranges::sort(cuts_);
  TimeSpans whole;
  auto cut = cuts_.begin();
  for (TimeSpan span : spans) {
    for (; cut != cuts_.end() && *cut < span.to; ++cut) {
      if (*cut <= span.from) continue;
      Extend(whole, {grain.Ceil(span.from), grain.Floor(*cut)});
      span.from = *cut;
    }
    Extend(whole, {grain.Ceil(span.from), grain.Floor(span.to)});
  }
  return whole;
}

ExprPtr RollupKeys::TranslateParts(const ExprPtr& expr, bool examines_steps) {
  const size_t cuts_before = cuts_.size();
  bool failed = false;
  const auto fail = [&](Mismatch mismatch, const ExprPtr& part) {
    mismatch_ = std::move(mismatch);
    failed = true;
    return part;
  };
  ExprPtr on_keys = Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (part->is_constant() || failed) return part;
    if (ExprPtr key = uses_keys_ ? FindKey(part) : nullptr) return key;
    if (!rollup_.time) return part->is_call() ? nullptr : fail(MissingKey{part}, part);

    const ColumnId time = table_.time->id;
    if (const std::optional<TimeGrain> grain = GrainOf(*part, time)) {
      const bool is_local = part->is_call() && (*VaryingArgument(*part))->Calls("to_local");
      const bool fits = is_local ? Refines(*grain, &TimeGrain::RefinesWallClock) : Decides(*grain);
      return fits ? AtBucketStart(part) : fail(CoarseTime{part}, part);
    }
    if (!part->is_call()) return fail(MissingKey{part}, part);
    const bool compares_time =
        part->type == TypeId::kBoolean && !part->args.empty() && IsColumn(*part->args[0], time);
    if (compares_time && AddCutsOf(part)) return AtBucketStart(part);
    if (!examines_steps || ColumnsOf(*part) != std::vector{time}) return nullptr;
    if (ExprPtr by_parts = TranslateParts(part, /*examines_steps=*/false)) return by_parts;
    if (AddCutsOf(part) || AddStepsOf(part)) return AtBucketStart(part);
    return fail(CoarseTime{part}, part);
  });
  if (failed) cuts_.resize(cuts_before);
  return failed ? nullptr : on_keys;
}

ExprPtr RollupKeys::FindKey(const ExprPtr& expr) const {
  for (const Rollup::Key& key : rollup_.keys) {
    if (Equivalent(key.expr, expr)) return MakeColumn(key.id, expr->type);
  }
  // Where the request unnests lists that are keys, the rollup's rows are unnested instead.
  const bool is_element = expr->is_column() && expr->column >= kFirstElementColumn;
  return is_element && rollup_.unnest.empty() ? expr : nullptr;
}

bool RollupKeys::AddCutsOf(const ExprPtr& condition) {
  if (condition->type != TypeId::kBoolean) return false;
  const std::optional<TimeSpans> spans = SpansOf(condition, table_.time->id);
  if (!spans) return false;
  for (const TimeSpan span : *spans) cuts_.insert(cuts_.end(), {span.from, span.to});
  return true;
}

bool RollupKeys::AddStepsOf(const ExprPtr& of_time) {
  relies_on_data_ = true;
  auto known = std::ranges::find_if(
      steps_, [&](const KnownSteps& each) { return SameExpr(each.expr, of_time); });
  if (known == steps_.end()) {
    const TimeSpans with_rows =
        Intersect(Intersect(request_.spans, table_.event_times), CoveredTime(rollup_.layout));
    known = steps_.insert(known, {of_time, StepsWithinBuckets(of_time, TimeColumnOf(table_),
                                                              rollup_.time->grain, with_rows)});
  }
  if (known->times) cuts_.insert(cuts_.end(), known->times->begin(), known->times->end());
  return known->times.has_value();
}

bool RollupKeys::Decides(const TimeGrain& needed) {
  if (table_.columns[ColumnPosition(table_, table_.time->id)].stored.type != TypeId::kDate) {
    return Refines(needed);
  }
  const TimeGrain day = {.micros = kMicrosPerDay};
  const bool starts_are_dates = day.Refines(rollup_.time->grain, {});
  return (starts_are_dates && Refines(needed)) || Refines(day);
}

bool RollupKeys::Refines(const TimeGrain& needed, decltype(&TimeGrain::Refines) refines) {
  const TimeGrain& grain = rollup_.time->grain;
  if (request_.spans.empty()) return true;
  TimeSpan span = {request_.spans.front().from, request_.spans.back().to};
  if (grain.zone == needed.zone && grain.zone.empty()) return grain.Refines(needed, span);

  // Most zones once had odd offsets, which matter only if there are events from back then.
  relies_on_data_ = true;
  int64_t first = std::min(TailTime(table_).from, kTimeOfSettledZones);
  const std::vector<LiveSegment>& segments = *rollup_.layout.segments;
  if (!segments.empty()) first = std::min(first, segments[0].segment->info().time.from);
  span.from = std::max({span.from, grain.Floor(first), rollup_.layout.complete_from});
  return span.empty() || (grain.*refines)(needed, span);
}

std::optional<TimeGrain> GrainOf(const Expr& expr, ColumnId time) {
  if (IsColumn(expr, time)) {
    return TimeGrain{.micros = expr.type == TypeId::kDate ? kMicrosPerDay : 1};
  }
  if (!expr.is_call() || !expr.function->grain) return std::nullopt;
  const ExprPtr* varying = VaryingArgument(expr);
  if (varying == nullptr) return std::nullopt;
  const Expr& argument = **varying;
  TimeGrain grain = *expr.function->grain;
  if (IsColumn(argument, time)) return grain;
  if (argument.Calls("cast") && IsColumn(*argument.args[0], time) &&
      argument.type == TypeId::kTimestamp) {
    return grain;
  }

  // Buckets of a clock that is shifted, by a zone or by a fixed interval.
  if (!grain.zone.empty() || argument.args.size() != 2 || !IsColumn(*argument.args[0], time)) {
    return std::nullopt;
  }
  const Expr& by = *argument.args[1];
  if (!by.is_constant() || by.constant.is_null()) return std::nullopt;
  if (argument.Calls("to_local")) {
    grain.zone = by.constant.as<std::string_view>();
    return grain;
  }
  if ((!argument.Calls("+") && !argument.Calls("-")) || by.type != TypeId::kInterval ||
      UnpackInterval(by.constant.as<Int128>()).months != 0 || grain.months != 0) {
    return std::nullopt;
  }
  const int64_t shift = IntervalLength(by.constant.as<Int128>()) % grain.micros;
  grain.origin += argument.Calls("+") ? -shift : shift;
  return grain;
}

}  // namespace quern::internal
