#include "plan/layouts/rollup_match.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/stack.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "catalog/version1_rollups.h"
#include "column/interval.h"
#include "function/value_ranges.h"

namespace quern::internal {
namespace {

// From here on, time zones follow the rules that hold today.
constexpr int64_t kTimeOfSettledZones = ToDays({2100, 1, 1}) * kMicrosPerDay;

bool IsColumn(const Expr& expr, ColumnId id) { return expr.is_column() && expr.column == id; }

bool HasExpr(std::span<const ExprPtr> exprs, const ExprPtr& wanted) {
  return std::ranges::any_of(exprs, [&](const ExprPtr& expr) { return SameExpr(expr, wanted); });
}

// Whether `conclusion` is true wherever all of `premises` are. It may say no for yes.
bool Implies(std::span<const ExprPtr> premises, const ExprPtr& conclusion) {
  CheckStack();
  if (premises.empty()) return false;
  if (HasExpr(premises, conclusion)) return true;
  const auto implied = [&](const ExprPtr& part) { return Implies(premises, part); };
  if (conclusion->Calls("or") && std::ranges::any_of(conclusion->args, implied)) return true;
  if (conclusion->Calls("and")) return std::ranges::all_of(conclusion->args, implied);

  const std::optional<ValueRanges> allowed = RangesOf(*conclusion);
  if (!allowed) return false;
  const std::vector<ColumnId> column = ColumnsOf(*conclusion);
  std::optional<ValueRanges> possible;
  for (const ExprPtr& premise : premises) {
    if (ColumnsOf(*premise) != column) continue;
    if (const auto ranges = RangesOf(*premise)) {
      possible = possible ? possible->Intersect(*ranges) : ranges;
    }
  }
  return possible && allowed->Covers(*possible);
}

// Whether `stored` is `source` of the arguments of `wanted`, or a larger such sketch.
bool HoldsState(const State& stored, const State& wanted, const StateName& source,
                const Table& table) {
  if (stored.name != source.name || stored.distinct || wanted.distinct) return false;
  if (wanted.args.empty()) return CountsEvents(stored, table);
  if (!std::ranges::equal(stored.args, wanted.args, SameExpr)) return false;
  return stored.options == source.options ||
         (stored.kind->larger_serves && stored.options[0].CompareTo(source.options[0]) > 0);
}

// Turns expressions of events into expressions of a rollup's rows.
class RollupMatcher {
 public:
  RollupMatcher(const AggregateRequest& request, const Rollup& rollup)
      : request_(request),
        table_(request.table),
        rollup_(rollup),
        where_(Conjuncts(rollup.where)),
        match_{&rollup} {}

  RollupMatch Whole() && {
    if (!request_.grouped) return {&rollup_, NeedsEvents{}};
    TimeSpans held = TakeSpans(where_, table_.time ? std::optional(table_.time->id) : std::nullopt);
    for (const ExprPtr& condition : where_) {
      if (Implies(request_.scan.conditions, condition)) continue;
      return {&rollup_, MissingEvents{rollup_.where}};
    }
    for (const ExprPtr& key : request_.scan.keys) match_.scan.keys.push_back(OnKeys(key));
    AddConditions();
    for (const State& state : request_.scan.states) {
      if (!match_.mismatch) AddState(state);
    }
    return Finish(std::move(held));
  }

  RollupMatch Conditions() && {
    AddConditions();
    return Finish({TimeSpan{}});
  }

 private:
  RollupMatch Finish(TimeSpans held) {
    if (match_.mismatch) return {&rollup_, std::move(match_.mismatch)};
    held = Intersect(held, CoveredTime(rollup_.layout));
    Clip(held, {.to = OutdatedFrom(table_, rollup_)});
    if (!rollup_.time) {
      match_.spans = std::move(held);
      return std::move(match_);
    }
    const TimeGrain& grain = rollup_.time->grain;
    std::ranges::sort(cuts_);
    auto cut = cuts_.begin();
    for (TimeSpan span : held) {
      for (; cut != cuts_.end() && *cut < span.to; ++cut) {
        if (*cut <= span.from) continue;
        Extend(match_.spans, {grain.Ceil(span.from), grain.Floor(*cut)});
        span.from = *cut;
      }
      Extend(match_.spans, {grain.Ceil(span.from), grain.Floor(span.to)});
    }
    return std::move(match_);
  }

  void AddConditions() {
    for (const ExprPtr& condition : request_.scan.conditions) {
      if (!Implies(where_, condition)) match_.scan.conditions.push_back(OnKeys(condition));
    }
  }

  void AddState(const State& wanted) {
    std::optional<Mismatch> in_filter;
    const auto add_stored = [&](const StateName& source) {
      for (const Rollup::StoredState& stored : rollup_.states) {
        if (!HoldsState(stored.state, wanted, source, table_)) continue;
        if (AddStoredState(stored, wanted)) return true;
        if (match_.mismatch) in_filter = std::exchange(match_.mismatch, std::nullopt);
      }
      return false;
    };
    const std::optional<StateKind::Sources>& sources = wanted.kind->sources;
    if (sources ? add_stored(sources->preferred) : add_stored({wanted.name, wanted.options}))
      return;

    State of_keys = RewriteState(wanted, [&](const ExprPtr& expr) { return OnKeys(expr); });
    if (!std::exchange(match_.mismatch, std::nullopt)) {
      match_.scan.states.push_back(Weighted(std::move(of_keys)));
    } else if (sources && add_stored(sources->fallback)) {
      ++match_.fallbacks;
    } else {
      match_.mismatch = in_filter ? *in_filter : MissingState{wanted};
    }
  }

  // What is left of the wanted FILTER, beyond the stored one, must be a condition on keys.
  bool AddStoredState(const Rollup::StoredState& stored, const State& wanted) {
    std::vector<ExprPtr> given = Conjuncts(stored.state.filter);
    const std::vector<ExprPtr> filter = Conjuncts(wanted.filter);
    if (!given.empty()) {
      std::vector<ExprPtr> known = request_.scan.conditions;
      known.insert(known.end(), filter.begin(), filter.end());
      const auto implied = [&](const ExprPtr& part) { return Implies(known, part); };
      if (!std::ranges::all_of(given, implied)) return false;
    }
    given.insert(given.end(), where_.begin(), where_.end());
    std::vector<ExprPtr> left;
    for (const ExprPtr& part : filter) {
      if (!Implies(given, part)) left.push_back(OnKeys(part));
    }
    if (match_.mismatch) return false;
    State merged = MergeOf(wanted, MakeColumn(stored.id, stored.state.type()));
    merged.filter = MakeConjunction(std::move(left));
    match_.scan.states.push_back(std::move(merged));
    return true;
  }

  // A state over keys, where each row stands for its events. Counts and sums take the shortcut of
  // adding and multiplying; any other state sees the row once for each event.
  State Weighted(State state) const {
    if (state.distinct || state.kind->ignores_repeats) return state;
    ExprPtr events = MakeColumn(rollup_.states[0].id, TypeId::kBigInt);
    if (state.name == "count" && !state.merges) {
      State merged = MergeOf(state, std::move(events));
      std::vector<ExprPtr> filter = Conjuncts(state.filter);
      filter.push_back(MakeCall("not", {MakeCall("is_null", {state.args[0]})}));
      merged.filter = MakeConjunction(std::move(filter));
      return merged;
    }
    if (state.name == "sum" && !state.merges && IsNumber(state.args[0]->type)) {
      ExprPtr product = MakeCall("*", {MakeCast(state.args[0], state.type()), std::move(events)});
      State merged = MergeOf(state, MakeCast(std::move(product), state.type()));
      merged.filter = state.filter;
      return merged;
    }
    state.weight = state.weight ? MakeCall("*", {state.weight, events}) : events;
    return state;
  }

  // Once there is a mismatch, what this returns means nothing.
  ExprPtr OnKeys(const ExprPtr& expr) {
    if (!expr->deterministic && !match_.mismatch) match_.mismatch = NeedsEvents{};
    if (match_.mismatch) return expr;
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (part->is_constant() || match_.mismatch) return part;
      for (const Rollup::Key& key : rollup_.keys) {
        if (SameExpr(key.expr, part)) return MakeColumn(key.id, part->type);
      }
      if (ExprPtr of_time = rollup_.time ? OnTimeKey(part) : nullptr) return of_time;
      if (part->is_call()) return nullptr;
      match_.mismatch = MissingKey{part};
      return part;
    });
  }

  // Null unless `expr` is of time alone. If it has one value throughout a bucket, then that is its
  // value at the bucket's start.
  ExprPtr OnTimeKey(const ExprPtr& expr) {
    const ColumnId time = table_.time->id;
    if (const std::optional<TimeGrain> grain = GrainOf(*expr, time)) {
      const bool is_local = expr->is_call() && (*VaryingArgument(*expr))->Calls("to_local");
      if (is_local ? !Refines(*grain, &TimeGrain::RefinesWallClock) : !Decides(*grain)) {
        match_.mismatch = CoarseTime{expr};
        return expr;
      }
    } else if (const auto spans = ComparesTime(*expr) ? SpansOf(expr, time) : std::nullopt) {
      for (const TimeSpan span : *spans) cuts_.insert(cuts_.end(), {span.from, span.to});
    } else {
      return nullptr;
    }
    return Rewrite(expr, [&](const ExprPtr& part) {
      return part->is_column() ? MakeCast(TimeKeyOf(rollup_), part->type) : nullptr;
    });
  }

  bool ComparesTime(const Expr& expr) const {
    return expr.type == TypeId::kBoolean && !expr.args.empty() &&
           IsColumn(*expr.args[0], table_.time->id);
  }

  // Whether the start of a row's bucket decides which of the `needed` buckets its events are in.
  bool Decides(const TimeGrain& needed) const {
    if (table_.columns[ColumnPosition(table_, table_.time->id)].stored.type != TypeId::kDate) {
      return Refines(needed);
    }
    const TimeGrain day = {.micros = kMicrosPerDay};
    const bool starts_are_dates = day.Refines(rollup_.time->grain, {});
    return (starts_are_dates && Refines(needed)) || Refines(day);
  }

  bool Refines(const TimeGrain& needed,
               decltype(&TimeGrain::Refines) refines = &TimeGrain::Refines) const {
    const TimeGrain& grain = rollup_.time->grain;
    if (request_.spans.empty()) return true;
    TimeSpan span = {request_.spans.front().from, request_.spans.back().to};
    if (grain.zone == needed.zone && grain.zone.empty()) return grain.Refines(needed, span);

    // Most zones once had odd offsets, which matter only if there are events from back then.
    int64_t first = std::min(TailTime(table_).from, kTimeOfSettledZones);
    const std::vector<LiveSegment>& segments = *rollup_.layout.segments;
    if (!segments.empty()) first = std::min(first, segments[0].segment->info().time.from);
    span.from = std::max({span.from, grain.Floor(first), rollup_.layout.complete_from});
    return span.empty() || (grain.*refines)(needed, span);
  }

  const AggregateRequest& request_;
  const Table& table_;
  const Rollup& rollup_;
  std::vector<ExprPtr> where_;
  RollupMatch match_;
  std::vector<int64_t> cuts_;  // Times at which some expression changes its value.
};

}  // namespace

RollupMatch MatchRollup(const AggregateRequest& request, const Rollup& rollup) {
  RollupMatch match = RollupMatcher(request, rollup).Whole();
  const bool may_be_version1 = rollup.source == nullptr && !rollup.automatic;
  if (!match.mismatch || !may_be_version1) return match;
  AggregateRequest respelled = request;
  auto& [conditions, keys, states] = respelled.scan;
  for (ExprPtr& condition : conditions) condition = WithVersion1Quotients(condition);
  for (ExprPtr& key : keys) key = WithVersion1Quotients(key);
  for (State& state : states) state = RewriteState(state, WithVersion1Quotients);
  RollupMatch again = RollupMatcher(respelled, rollup).Whole();
  return again.mismatch ? std::move(match) : std::move(again);
}

RollupMatch MatchConditions(const AggregateRequest& request, const Rollup& rollup) {
  return RollupMatcher(request, rollup).Conditions();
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
