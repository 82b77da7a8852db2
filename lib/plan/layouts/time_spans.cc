#include "plan/layouts/time_spans.h"

#include <algorithm>
#include <numeric>

#include "base/calendar.h"
#include "base/error.h"
#include "base/sandbox.h"
#include "base/stack.h"
#include "function/evaluate.h"
#include "plan/layouts/conditions.h"
#include "plan/layouts/monotonicity.h"

namespace quern::internal {
namespace {

constexpr size_t kSpansShown = 4;

int64_t CeilToDays(int64_t time) { return -DayOf(-time); }

int64_t MicrosOf(const Datum& time) {
  return time.as<int64_t>() * (time.type() == TypeId::kDate ? kMicrosPerDay : 1);
}

// A function of the time column that only rises, or only falls.
struct MonotoneOfTime {
  ExprPtr expr;
  ExprPtr time;
  bool falls;
};

const ExprPtr& FirstLeafOf(const ExprPtr& expr) {
  const ExprPtr* part = &expr;
  while (true) {
    const auto varying = std::ranges::find((*part)->args, false, &Expr::is_constant);
    if (varying == (*part)->args.end()) return *part;
    part = &*varying;
  }
}

std::optional<MonotoneOfTime> AsMonotone(const ExprPtr& expr, ColumnId time) {
  const ExprPtr& leaf = FirstLeafOf(expr);
  if (!leaf->is_column() || leaf->column != time) return std::nullopt;
  const std::optional<Trend> trend = TrendOf(expr, leaf);
  if (!trend) return std::nullopt;
  return MonotoneOfTime{expr, leaf, trend == Trend::kFalling};
}

// The first time at which `rising`, if it only puts the time column in buckets, is `least` or more.
std::optional<int64_t> InvertBuckets(const Expr& rising, int64_t least) {
  CheckStack();
  if (rising.type == TypeId::kDate) least = CeilToDays(least) * kMicrosPerDay;
  if (rising.is_column()) return least;
  if (!rising.function->is_bucket) return std::nullopt;
  return InvertBuckets(**VaryingArgument(rising), rising.function->grain->Ceil(least));
}

// The first time at which the function has reached `value`, or has passed it, by bisection.
int64_t BisectTime(const MonotoneOfTime& function, const Datum& value, bool past) {
  const ExprPtr& expr = function.expr;
  const ExprPtr& column = function.time;
  const int64_t unit = column->type == TypeId::kDate ? kMicrosPerDay : 1;
  const bool has_grain = expr->function->grain && *VaryingArgument(*expr) == column;
  const ExprPtr of_batch = RenumberColumns(expr, [](ColumnId) -> ColumnId { return 0; });

  const int64_t first = -(kDayLimit - 1) * (kMicrosPerDay / unit);
  const int64_t end = kDayLimit * (kMicrosPerDay / unit);
  int64_t low = first;
  int64_t high = end;
  while (low < high) {
    const int64_t probe = std::midpoint(low, high);
    const Batch batch = {{Vector::Constant(Datum::Of(column->type, probe), 1)}, 1};
    const int order = Evaluate(*of_batch, batch, ContextOfThread()).Get(0).CompareTo(value) *
                      (function.falls ? -1 : 1);
    const bool reached = past ? order > 0 : order >= 0;
    if (has_grain && unit == 1) {  // All of the probe's bucket gives the same.
      const TimeGrain& grain = *expr->function->grain;
      reached ? high = grain.Floor(probe) : low = grain.Next(probe);
    } else {
      reached ? high = probe : low = probe + 1;
    }
  }
  return high <= first ? kStartOfTime : low >= end ? kEndOfTime : low * unit;
}

// The times at which the function equals `value`. If there are none, the empty span where they
// would be.
std::optional<TimeSpan> TimesAt(const MonotoneOfTime& function, const Expr& value) {
  if (!value.is_constant() || value.constant.is_null()) return std::nullopt;
  if (IsTime(value.type)) {
    const int64_t time = MicrosOf(value.constant);
    if (const auto from = InvertBuckets(*function.expr, time)) {
      return TimeSpan{*from, *InvertBuckets(*function.expr, time + 1)};
    }
  }
  if (function.expr->is_column()) return std::nullopt;
  try {
    return TimeSpan{BisectTime(function, value.constant, false),
                    BisectTime(function, value.constant, true)};
  } catch (const Error&) {
    return std::nullopt;  // The function overflows at extreme times, which no event need have.
  }
}

std::optional<TimeSpans> ComparedSpans(const Expr& call, const MonotoneOfTime& function) {
  const std::string_view name = call.function->name;
  const bool equal = name == "=" || name == "in";
  const bool unequal = name == "<>" || name == "is_distinct";
  if (!equal && !unequal && name != "<" && name != "<=" && name != ">" && name != ">=") {
    return std::nullopt;
  }
  TimeSpans spans;
  for (const ExprPtr& value : std::span(call.args).subspan(1)) {
    std::optional<TimeSpan> span = TimesAt(function, *value);
    if (!span) return std::nullopt;
    if (!equal && !unequal) {
      const bool is_strict = name.size() == 1;
      const bool wants_earlier = (name.front() == '<') != function.falls;
      span = wants_earlier ? TimeSpan{kStartOfTime, is_strict ? span->from : span->to}
                           : TimeSpan{is_strict ? span->to : span->from, kEndOfTime};
    }
    if (!span->empty()) spans.push_back(*span);
  }
  if (spans.size() > 1) spans = SortedSpans(std::move(spans));
  return unequal ? OtherTimes(spans) : spans;
}

// With `or_more`, the result may also have times at which the condition is not true.
std::optional<TimeSpans> ConditionSpans(const Expr& condition, ColumnId time, bool or_more) {
  CheckStack();
  if (!condition.is_call() || condition.args.empty()) return std::nullopt;
  if (condition.Calls("and")) {
    std::optional<TimeSpans> all;
    for (const ExprPtr& part : condition.args) {
      const auto spans = ConditionSpans(*part, time, or_more);
      if (!spans && !or_more) return std::nullopt;
      if (spans) all = all ? Intersect(*all, *spans) : spans;
    }
    return all;
  }
  if (condition.Calls("or")) {
    std::vector<TimeSpan> any;
    for (const ExprPtr& part : condition.args) {
      const auto spans = ConditionSpans(*part, time, or_more);
      if (!spans) return std::nullopt;
      any.insert(any.end(), spans->begin(), spans->end());
    }
    return SortedSpans(std::move(any));
  }
  if (condition.Calls("not")) {
    const auto spans = ConditionSpans(*condition.args[0], time, false);
    return spans ? std::optional(OtherTimes(*spans)) : std::nullopt;
  }
  const std::optional<MonotoneOfTime> function = AsMonotone(condition.args[0], time);
  if (!function) return std::nullopt;
  return condition.Calls("is_null") ? TimeSpans{} : ComparedSpans(condition, *function);
}

}  // namespace

std::optional<TimeSpans> SpansOf(const ExprPtr& condition, ColumnId time) {
  return ConditionSpans(*condition, time, false);
}

TimeSpans TakeSpans(std::vector<ExprPtr>& conditions, const std::optional<TimeColumn>& time) {
  TimeSpans spans = {TimeSpan{}};
  const auto narrow = [&](const TimeSpans& to) {
    to.size() == 1 ? Clip(spans, to[0]) : void(spans = Intersect(spans, to));
  };
  std::erase_if(conditions, [&](const ExprPtr& condition) {
    if (condition->is_constant()) {
      if (condition->constant != Datum::Boolean(true)) spans.clear();
      return true;
    }
    if (!time) return false;
    if (const auto exact = SpansOf(condition, time->id)) {
      narrow(*exact);
      return true;
    }
    if (!condition->Calls("or")) return false;
    if (const auto around = ConditionSpans(*condition, time->id, true)) narrow(*around);
    return false;
  });
  return spans;
}

ExprPtr MakeSpansCondition(const ExprPtr& time, const TimeSpans& spans) {
  const auto compare = [&](std::string_view name, int64_t edge) {
    const int64_t value = time->type == TypeId::kDate ? CeilToDays(edge) : edge;
    return MakeCall(name, {time, MakeConstant(Datum::Of(time->type, value))});
  };
  std::vector<ExprPtr> any;
  for (const TimeSpan span : spans) {
    std::vector<ExprPtr> both;
    if (span.from != kStartOfTime) both.push_back(compare(">=", span.from));
    if (span.to != kEndOfTime) both.push_back(compare("<", span.to));
    any.push_back(MakeConjunction(std::move(both)));
  }
  if (any.empty()) return MakeConstant(Datum::Boolean(false));
  return any.size() == 1 ? any[0] : MakeCall("or", std::move(any));
}

std::string TimeText(int64_t time) { return Datum::Timestamp(time).ToString(); }

std::string SpansText(const TimeSpans& spans) {
  std::vector<std::string> parts;
  for (const TimeSpan span : std::span(spans).first(std::min(spans.size(), kSpansShown))) {
    if (span.from == kStartOfTime) {
      parts.push_back(span.to == kEndOfTime ? "all time" : "before " + TimeText(span.to));
    } else {
      parts.push_back(Concat("from ", TimeText(span.from),
                             span.to == kEndOfTime ? "" : " to " + TimeText(span.to)));
    }
  }
  if (spans.size() > kSpansShown) parts.push_back(Concat(spans.size() - kSpansShown, " more"));
  return spans.empty() ? "no time" : Join(parts, " and ");
}

}  // namespace quern::internal
