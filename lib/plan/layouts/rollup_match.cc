#include "plan/layouts/rollup_match.h"

#include <algorithm>

#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "catalog/version1_rollups.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/rollup_states.h"
#include "plan/row_policy.h"

namespace quern::internal {
namespace {

// Conditions that are not on keys are compared with each other, so there must be few.
constexpr size_t kMostFilterConditions = 64;

// Each step returns false once it has set the mismatch.
class RollupMatcher {
 public:
  RollupMatcher(const AggregateRequest& request, const Rollup& rollup, bool examines_steps)
      : request_(request),
        table_(request.table),
        rollup_(rollup),
        where_(Conjuncts(rollup.where)),
        keys_(request, rollup, examines_steps),
        states_(table_, rollup, keys_, known_),
        deriver_(states_),
        match_{&rollup} {}

  RollupMatch Whole() && {
    if (!request_.grouped) return {&rollup_, NeedsEvents{}};
    const TimeSpans held = TakeSpans(where_, table_.time);
    const bool matches = AddLists() && HasAllEvents() && AddKeys() && AddConditions() &&
                         std::ranges::all_of(request_.scan.states,
                                             [&](const State& each) { return AddState(each); });
    return matches ? Finish(held) : RollupMatch{&rollup_, std::move(match_.mismatch)};
  }

  std::optional<RollupMatch> OutputsOnly() && {
    RollupMatch match = std::move(*this).Whole();
    if (match.mismatch || match.fallbacks > 0 || keys_.relies_on_data()) return std::nullopt;
    return match;
  }

  // `held` is the time for which the keys and states match.
  RollupMatch RowsOnly(const TimeSpans& held) && {
    if (!where_.empty()) TakeSpans(where_, table_.time);
    if (!HasAllEvents()) return std::move(match_);
    return std::move(*this).ConditionsOnly(held);
  }

  RollupMatch ConditionsOnly(const TimeSpans& held) && {
    for (const ExprPtr& condition : request_.scan.conditions) {
      if (!AddKeyCondition(condition)) return {&rollup_, keys_.mismatch()};
    }
    return Finish(held);
  }

 private:
  bool Reject(Mismatch mismatch) {
    match_.mismatch = std::move(mismatch);
    return false;
  }

  RollupMatch Finish(const TimeSpans& of_definition) {
    TimeSpans held = Intersect(of_definition, CoveredTime(rollup_.layout));
    Clip(held, {.to = OutdatedFrom(table_, rollup_)});
    match_.spans = rollup_.time ? keys_.UncutBuckets(held) : std::move(held);
    match_.fallbacks += states_.fallbacks() + deriver_.reorders_arithmetic();
    return std::move(match_);
  }

  bool AddLists() {
    if (!rollup_.unnest.empty()) {
      return std::ranges::equal(rollup_.unnest, request_.scan.unnest, SameExpr,
                                &Rollup::Element::list, &Rollup::Element::list) ||
             Reject(OtherElements{});
    }
    for (const auto& [id, list] : request_.scan.unnest) {
      match_.scan.unnest.push_back({id, keys_.Translate(list)});
      if (match_.scan.unnest.back().list == nullptr) return Reject(keys_.mismatch());
    }
    return true;
  }

  bool HasAllEvents() {
    const auto is_implied = [&](const ExprPtr& part) {
      if (Implies(request_.scan.conditions, part)) return true;
      const ExprPtr all = MakeConjunction(request_.scan.conditions);
      return Implies(NormalConditions(all, ExprOutcome::kTrue, states_),
                     Where(part, ExprOutcome::kTrue));
    };
    return std::ranges::all_of(where_, is_implied) || Reject(MissingEvents{rollup_.where});
  }

  bool AddKeys() {
    for (const ExprPtr& key : request_.scan.keys) {
      ExprPtr on_keys = keys_.Translate(key);
      if (on_keys == nullptr) {
        Mismatch mismatch = keys_.mismatch();
        const ExprPtr simpler = WithFixedValues(key);
        if (simpler != key) on_keys = keys_.Translate(simpler);
        if (on_keys == nullptr) return Reject(std::move(mismatch));
      }
      match_.scan.keys.push_back(std::move(on_keys));
    }
    return true;
  }

  // Puts 'buy' in place of the column `event` if a condition says that event = 'buy'.
  ExprPtr WithFixedValues(ExprPtr expr) const {
    for (const ExprPtr& condition : request_.scan.conditions) {
      if (!condition->Calls("=")) continue;
      const ExprPtr& column = condition->args[0];
      const ExprPtr& value = condition->args[1];
      const bool equal_means_same = !IsFloat(column->type) && column->type.id() != TypeId::kList;
      if (value->is_constant() && value->type == column->type && equal_means_same) {
        expr = ReplacePart(expr, column, value);
      }
    }
    return expr;
  }

  bool AddKeyCondition(const ExprPtr& condition) {
    if (!Implies(where_, condition)) {
      ExprPtr on_keys = keys_.Translate(condition);
      if (on_keys == nullptr) return false;
      match_.scan.conditions.push_back(std::move(on_keys));
    }
    known_.push_back(condition);
    return true;
  }

  // A condition that is not on keys becomes a FILTER of every state. Only rows that have some event
  // which meets it are read, since the others must not make groups.
  bool AddConditions() {
    for (const ExprPtr& condition : request_.scan.conditions) {
      if (AddKeyCondition(condition)) continue;
      if (!filter_mismatch_) filter_mismatch_ = keys_.mismatch();
      if (!condition->deterministic || !states_.MayDetermine(*condition)) {
        return Reject(keys_.mismatch());
      }
      for (const ExprPtr& part : NormalConditions(condition, ExprOutcome::kTrue, states_)) {
        if (!AddKeyCondition(part)) filter_.push_back(part);
      }
    }
    if (filter_.empty()) return true;
    if (filter_.size() > kMostFilterConditions) return Reject(*filter_mismatch_);
    if (ExprPtr has_events = deriver_.Exists(filter_)) {
      match_.scan.conditions.insert(match_.scan.conditions.begin(), std::move(has_events));
      return true;
    }
    // Without keys there is one group, with or without events.
    return (request_.scan.keys.empty() && !request_.scan.states.empty()) ||
           Reject(*filter_mismatch_);
  }

  bool AddState(const State& wanted) {
    std::optional<State> state = filter_.empty() ? states_.MergeOfStored(wanted) : std::nullopt;
    const std::optional<Mismatch> in_filter = states_.mismatch_in_filter();
    if (!state && filter_.empty()) state = deriver_.DeriveFromKeys(wanted);
    if (!state && MayDetermine(wanted)) state = deriver_.Derive(wanted, filter_);
    if (!state) state = DeriveWithFixedValues(wanted);
    if (!state) state = ExtremeOfBuckets(wanted);
    if (!state) {
      if (filter_.empty()) return Reject(in_filter.value_or(MissingState{wanted}));
      return Reject(*filter_mismatch_);
    }
    // Series of different keys may overlap in time, and then cannot be merged.
    if (wanted.name == "series") match_.fallbacks += rollup_.keys.size();
    match_.scan.states.push_back(*std::move(state));
    return true;
  }

  std::optional<State> DeriveWithFixedValues(const State& wanted) {
    const State simpler =
        RewriteState(wanted, [&](const ExprPtr& expr) { return WithFixedValues(expr); });
    return SameState(simpler, wanted) ? std::nullopt : deriver_.Derive(simpler, filter_);
  }

  bool MayDetermine(const State& state) {
    const auto may = [&](const ExprPtr& expr) {
      return expr == nullptr || states_.MayDetermine(*expr);
    };
    return may(state.filter) && std::ranges::all_of(state.args, may);
  }

  // The first or last bucket can stand in for min(ts) or max(ts), if the query cannot tell.
  std::optional<State> ExtremeOfBuckets(const State& wanted) {
    if (!rollup_.time || (wanted.name != "min" && wanted.name != "max")) return std::nullopt;
    const auto& uses = wanted.name == "min" ? request_.time_uses.of_min : request_.time_uses.of_max;
    if (!uses) return std::nullopt;
    State state = MoveCaseToFilter(wanted);
    const auto is_constant = [&](const ExprPtr& use) { return keys_.IsConstantOnBuckets(use); };
    if (!SameExpr(state.args[0], TimeColumnOf(table_)) ||
        !std::ranges::all_of(*uses, is_constant)) {
      return std::nullopt;
    }
    Conjunction conditions = NormalConditions(state.filter, ExprOutcome::kTrue, states_);
    conditions.insert(conditions.end(), filter_.begin(), filter_.end());
    state.args[0] = keys_.AtBucketStart(state.args[0]);
    state.filter = conditions.empty() ? nullptr : deriver_.Exists(conditions);
    return conditions.empty() || state.filter != nullptr ? std::optional(state) : std::nullopt;
  }

  const AggregateRequest& request_;
  const Table& table_;
  const Rollup& rollup_;
  Conjunction where_;
  Conjunction known_;   // The request's conditions that are on keys.
  Conjunction filter_;  // Its other conditions, in normal form.
  std::optional<Mismatch> filter_mismatch_;
  RollupKeys keys_;
  RollupStates states_;
  StateDeriver deriver_;
  RollupMatch match_;
};

// Whether the request asks only which values occur, and not how often or whether NULL does.
bool NeedsOnlyMembers(const AggregateRequest& request, const ExprPtr& value) {
  const LayoutScan& scan = request.scan;
  const auto ignores_repeats = [](const State& state) {
    return state.distinct || state.kind->ignores_repeats;
  };
  if (!scan.unnest.empty() || !std::ranges::all_of(scan.states, ignores_repeats)) return false;
  const auto skips_null = [&](const State& state) {
    return !state.kind->sees_nulls &&
           Implies(Conjuncts(Where(state.args[0], ExprOutcome::kNotNull)),
                   Where(value, ExprOutcome::kNotNull));
  };
  return (value->is_column() && IsNeverNull(request.table, value->column)) ||
         Implies(scan.conditions, Where(value, ExprOutcome::kNotNull)) ||
         (scan.keys.empty() && std::ranges::all_of(scan.states, skips_null));
}

// The members of a stored bitmap can serve as one more key, of rows that have no other state.
std::optional<RollupMatch> MatchMembersOfBitmap(const AggregateRequest& request,
                                                const Rollup& rollup, const Mismatch& mismatch) {
  const auto* key = std::get_if<MissingKey>(&mismatch);
  const auto* state = std::get_if<MissingState>(&mismatch);
  if (key == nullptr && (state == nullptr || state->state.args.empty())) return std::nullopt;
  const ExprPtr& missing = key != nullptr ? key->column : state->state.args[0];
  for (const auto& [id, stored] : rollup.states) {
    if (!IsBitmap(stored) || stored.filter != nullptr) continue;
    const ExprPtr& value = stored.args[0];
    if (ColumnsOf(*value) != ColumnsOf(*missing) || !NeedsOnlyMembers(request, value)) continue;
    Rollup of_members = rollup;
    of_members.keys.push_back({kFirstElementColumn, value});
    of_members.states.resize(1);
    RollupMatch match = RollupMatcher(request, of_members, /*examines_steps=*/true).Whole();
    if (match.mismatch) continue;
    const ExprPtr members = MakeCall("bitmap_values", {MakeColumn(id, stored.type())});
    match.scan.unnest = {{kFirstElementColumn, MakeCast(members, Type::List(value->type))}};
    match.rollup = &rollup;
    ++match.fallbacks;  // Unpacking bitmaps is slower than any other way.
    return match;
  }
  return std::nullopt;
}

RollupMatch MatchRequest(const AggregateRequest& request, const Rollup& rollup) {
  RollupMatch match = RollupMatcher(request, rollup, /*examines_steps=*/true).Whole();
  if (!match.mismatch) return match;
  if (auto of_members = MatchMembersOfBitmap(request, rollup, *match.mismatch))
    return *std::move(of_members);
  const bool may_be_version1 = rollup.source == nullptr && !rollup.automatic;
  if (!may_be_version1) return match;
  AggregateRequest respelled = request;
  LayoutScan& scan = respelled.scan;
  for (ExprPtr& condition : scan.conditions) condition = WithVersion1Quotients(condition);
  for (ExprPtr& key : scan.keys) key = WithVersion1Quotients(key);
  for (State& state : scan.states) state = RewriteState(state, WithVersion1Quotients);
  RollupMatch again = RollupMatcher(respelled, rollup, /*examines_steps=*/true).Whole();
  return again.mismatch ? std::move(match) : std::move(again);
}

RollupMatch UnderPolicy(const AggregateRequest& request, const Rollup& rollup,
                        absl::FunctionRef<RollupMatch()> make_match) {
  if (request.policy == nullptr || HasColumnsAsKeys(rollup, *request.policy)) return make_match();
  const auto on_keys = PolicyOfRollup(*request.policy, request.table, rollup);
  if (!on_keys) return {&rollup, LacksPolicy{}};
  RollupMatch match = make_match();
  match.spans = Intersect(match.spans, on_keys->spans);
  return match;
}

}  // namespace

RollupMatch MatchRollup(const AggregateRequest& request, const Rollup& rollup) {
  return UnderPolicy(request, rollup, [&] { return MatchRequest(request, rollup); });
}

std::optional<RollupMatch> MatchOutputs(AggregateRequest request, const Rollup& rollup) {
  // MatchRows checks that the real conditions imply these.
  request.scan.conditions = Conjuncts(rollup.where);
  TakeSpans(request.scan.conditions, request.table.time);
  return RollupMatcher(request, rollup, /*examines_steps=*/false).OutputsOnly();
}

RollupMatch MatchRows(const AggregateRequest& request, const Rollup& rollup,
                      const RollupMatch& outputs) {
  return UnderPolicy(request, rollup, [&] {
    return RollupMatcher(request, rollup, /*examines_steps=*/true).RowsOnly(outputs.spans);
  });
}

RollupMatch MatchConditions(const AggregateRequest& request, const Rollup& rollup) {
  // The result is applied to later rows too, in buckets that cannot be examined now.
  return RollupMatcher(request, rollup, /*examines_steps=*/false).ConditionsOnly({TimeSpan{}});
}

}  // namespace quern::internal
