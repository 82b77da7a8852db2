#include "plan/layouts/rollup_states.h"

#include <algorithm>

#include "function/call.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Whether `stored` is `source` of the arguments of `wanted`, or a larger such sketch.
bool HoldsState(const State& stored, const State& wanted, const StateName& source,
                const Table& table) {
  if (stored.name != source.name || stored.distinct || wanted.distinct) return false;
  if (wanted.args.empty()) return CountsEvents(stored, table);
  if (!std::ranges::equal(stored.args, wanted.args, Equivalent)) return false;
  return stored.options == source.options ||
         (stored.kind->larger_serves && stored.options[0].CompareTo(source.options[0]) > 0);
}

StateName PreferredSourceOf(const State& state) {
  return state.kind->sources ? state.kind->sources->preferred
                             : StateName{state.name, state.options};
}

// If `value` is always 0, 1 or NULL, so that its sum is a count: the condition for 1.
ExprPtr CountedBySumOf(const ExprPtr& value) {
  if (value->type == TypeId::kBoolean) return value;
  const auto is_zero_or_one = [](const Branch& branch) {
    if (!branch.value->is_constant()) return false;
    const Datum number = MakeCast(branch.value, TypeId::kDouble)->constant;
    return number.is_null() || number.as<double>() == 0 || number.as<double>() == 1;
  };
  std::vector<Branch> branches = BranchesOf(value);
  if (branches.empty()) branches.push_back({.value = value});
  if (!std::ranges::all_of(branches, is_zero_or_one)) return nullptr;
  return MakeCall("=", {value, MakeConstant(Datum::BigInt(1))});
}

void AppendConditions(Conjunction& to, const Conjunction& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

std::optional<State> RollupStates::MergeOfStored(const State& wanted) {
  mismatch_in_filter_.reset();
  const StateName source = PreferredSourceOf(wanted);
  for (const auto& [id, stored] : rollup_.states) {
    if (!HoldsState(stored, wanted, source, table_)) continue;
    if (auto on_keys = Narrow(Conjuncts(stored.filter), Conjuncts(wanted.filter), {})) {
      State merge = MergeOf(wanted, MakeColumn(id, stored.type()));
      merge.filter = MakeConjunction(*std::move(on_keys));
      return merge;
    }
  }
  return std::nullopt;
}

bool RollupStates::MayDetermine(const Expr& expr) {
  if (columns_read_.empty()) {
    for (const ExprPtr& input : InputsOf(rollup_)) {
      if (input != nullptr)
        ForEachColumn(*input, [&](ColumnId id) { columns_read_.push_back(id); });
    }
  }
  bool may = true;
  ForEachColumn(expr, [&](ColumnId id) {
    may = may && (id >= kFirstElementColumn || std::ranges::count(columns_read_, id) > 0 ||
                  IsNeverNull(id));
  });
  return may;
}

ExprPtr RollupStates::Stored(const State& state, const Conjunction& conditions) {
  if (state.args.empty() && conditions.empty()) {
    return MakeColumn(rollup_.states[0].id, TypeId::kBigInt);
  }
  const auto find = [&](const StateName& source) -> ExprPtr {
    for (const NormalState& stored : NormalStates()) {
      if (!HoldsState(stored.state, state, source, table_)) continue;
      Conjunction has_values;
      for (const ExprPtr& arg : state.args) {
        if (state.kind->sees_nulls) break;
        AppendConditions(has_values, NormalConditions(arg, ExprOutcome::kNotNull, *this));
      }
      if (auto on_keys = Narrow(stored.filter, conditions, has_values)) {
        return StateWhere(*std::move(on_keys), stored.value, state);
      }
    }
    return nullptr;
  };
  ExprPtr found = find(PreferredSourceOf(state));
  if (found != nullptr || !state.kind->sources) return found;
  found = find(state.kind->sources->fallback);
  fallbacks_ += found != nullptr;
  return found;
}

bool RollupStates::IsNeverNull(ColumnId column) const {
  return internal::IsNeverNull(table_, column);
}

const std::vector<RollupStates::NormalState>& RollupStates::NormalStates() {
  if (!normal_states_.empty()) return normal_states_;
  const auto add_count = [&](const State& state, const ExprPtr& counted, ExprOutcome outcome,
                             ExprPtr value) {
    Conjunction filter = NormalConditions(state.filter, ExprOutcome::kTrue, *this);
    AppendConditions(filter, NormalConditions(counted, outcome, *this));
    normal_states_.push_back({rollup_.states[0].state, std::move(filter), std::move(value)});
  };
  for (const auto& [id, stored] : rollup_.states) {
    const ExprPtr value = MakeColumn(id, stored.type());
    const State state = MoveCaseToFilter(stored);
    if (state.name == "count") {
      add_count(state, state.args.empty() ? nullptr : state.args[0], ExprOutcome::kNotNull, value);
      continue;
    }
    normal_states_.push_back(
        {state, NormalConditions(state.filter, ExprOutcome::kTrue, *this), value});
    if (const ExprPtr counted = state.name == "sum" ? CountedBySumOf(state.args[0]) : nullptr) {
      add_count(
          state, counted, ExprOutcome::kTrue,
          MakeCall("coalesce", {MakeCast(value, TypeId::kBigInt), MakeConstant(Datum::BigInt(0))}));
    }
  }
  return normal_states_;
}

std::optional<Conjunction> RollupStates::Narrow(Conjunction filter, const Conjunction& wanted,
                                                const Conjunction& ignored) {
  if (!filter.empty()) {
    Conjunction asked = known_;
    AppendConditions(asked, wanted);
    AppendConditions(asked, ignored);
    const auto is_implied = [&](const ExprPtr& part) { return Implies(asked, part); };
    if (!std::ranges::all_of(filter, is_implied)) return std::nullopt;
  }
  Conjunction on_keys;
  if (wanted.empty()) return on_keys;
  AppendConditions(filter, Conjuncts(rollup_.where));
  AppendConditions(filter, ignored);
  for (const ExprPtr& part : wanted) {
    if (Implies(filter, part)) continue;
    on_keys.push_back(keys_.Translate(part));
    if (on_keys.back() != nullptr) continue;
    if (!mismatch_in_filter_) mismatch_in_filter_ = keys_.mismatch();
    return std::nullopt;
  }
  return on_keys;
}

}  // namespace quern::internal
