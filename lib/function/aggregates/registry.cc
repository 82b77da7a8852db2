#include "function/aggregates/registry.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

constexpr std::array kAggregateFamilies = {
    &BasicAggregates,      &BehaviourAggregates, &FoldAggregates,       &JsonAggregates,
    &ListAggregates,       &MomentAggregates,    &OrderedSetAggregates, &PickAggregates,
    &SetAggregates,        &ShapeAggregates,     &SketchAggregates,     &TopNAggregates,
    &TimeSeriesAggregates,
};

// The entries of this name in the list `kList` of any family, in the order of the families.
template <typename Entry, std::span<const Entry> AggregateFamily::*kList>
std::span<const Entry* const> EntriesNamed(std::string_view name) {
  static const auto& kByName = *new auto([] {
    absl::flat_hash_map<std::string, std::vector<const Entry*>> by_name;
    for (const auto family : kAggregateFamilies) {
      const std::span<const Entry> entries = family().*kList;
      for (const Entry& entry : entries) by_name[AsciiLower(entry.name)].push_back(&entry);
    }
    return by_name;
  }());
  const auto found = kByName.find(AsciiLower(name));
  if (found == kByName.end()) return {};
  return found->second;
}

std::span<const AggregateEntry* const> AggregatesNamed(std::string_view name) {
  return EntriesNamed<AggregateEntry, &AggregateFamily::aggregates>(name);
}

const StateEntry* FindState(std::string_view name) {
  const auto entries = EntriesNamed<StateEntry, &AggregateFamily::states>(name);
  return entries.empty() ? nullptr : entries[0];
}

}  // namespace

Datum AggregateBinder::Option(size_t i, Type type) const {
  if (!arg(i)->is_constant() || arg(i)->constant.is_null()) {
    Fail(ErrorCode::kInvalid, "argument ", i + 1, " of ", call_.name,
         " must be a constant, and not NULL");
  }
  return EvaluateConstant(*MakeCast(arg(i), type, CastMode::kAssign));
}

ExprPtr AggregateBinder::Need(std::string_view name, std::vector<ExprPtr> args,
                              std::vector<Datum> options) const {
  State state = MakeState(name, std::move(args), std::move(options));
  state.filter = call_.filter;
  state.distinct = call_.distinct && !state.kind->ignores_repeats;
  return need_(call_.in_rollup ? StoredStateFor(std::move(state)) : std::move(state));
}

ExprPtr AggregateBinder::BindAs(std::string_view name, std::vector<ExprPtr> args) const {
  return BindAggregate({std::string(name), std::move(args), call_.distinct, call_.filter,
                        call_.in_rollup, call_.order_by},
                       need_);
}

ExprPtr AggregateBinder::Counting(const ExprPtr& condition) const {
  State state = MakeState("count", {});
  state.filter = call_.filter == nullptr ? condition : MakeCall("and", {call_.filter, condition});
  return need_(std::move(state));
}

ExprPtr AggregateBinder::OrderKey() const {
  if (call_.order_by.empty()) {
    Fail(ErrorCode::kInvalid, "a group's rows have no order, so write ", call_.name,
         "(x ORDER BY key), or any_value(x)");
  }
  std::vector<ExprPtr> args;
  for (const AggregateCall::Key& key : call_.order_by) {
    if (call_.distinct && !SameExpr(key.expr, arg(0))) {
      Fail(ErrorCode::kInvalid, "with DISTINCT, ", call_.name,
           " can only be ordered by its own argument");
    }
    args.insert(args.end(), {key.expr, MakeConstant(Datum::Boolean(key.descending)),
                             MakeConstant(Datum::Boolean(key.nulls_first))});
  }
  return MakeCall("$order_key", std::move(args));
}

void AggregateBinder::Refuse(std::string_view wanted) const {
  std::vector<std::string> types;
  for (const ExprPtr& argument : call_.args) types.push_back(argument->type.ToString());
  Fail(ErrorCode::kInvalid, call_.name, " takes ", wanted, ", not (", Join(types, ", "), ")");
}

State MakeState(std::string_view name, std::vector<ExprPtr> args, std::vector<Datum> options) {
  const StateEntry* entry = FindState(name);
  if (entry == nullptr || args.size() < entry->least_args || args.size() > entry->most_args) {
    Fail(ErrorCode::kInvalid, "no aggregate state ", Quoted(name), " has ", args.size(),
         " arguments");
  }
  std::vector<Type> types;
  for (const ExprPtr& arg : args) types.push_back(arg->type);
  auto kind = std::make_shared<const StateKind>(entry->fit(types, options));
  return {.name = std::string(entry->name),
          .args = std::move(args),
          .options = std::move(options),
          .kind = std::move(kind)};
}

State StoredStateFor(State state) {
  if (!state.kind->sources) return state;
  const StateName& preferred = state.kind->sources->preferred;
  State stored = MakeState(preferred.name, state.args, preferred.options);
  stored.filter = std::move(state.filter);
  stored.distinct = state.distinct;
  return stored;
}

bool IsAggregate(std::string_view name) { return !AggregatesNamed(name).empty(); }

ExprPtr BindAggregate(const AggregateCall& call, NeedState need) {
  const AggregateBinder binder(call, need);
  size_t least = SIZE_MAX;
  size_t most = 0;
  for (const AggregateEntry* entry : AggregatesNamed(call.name)) {
    if (binder.size() >= entry->least_args && binder.size() <= entry->most_args)
      return entry->bind(binder);
    least = std::min(least, entry->least_args);
    most = std::max(most, entry->most_args);
  }
  if (least > most) {
    Fail(ErrorCode::kInvalid, "there is no aggregate ", Quoted(call.name),
         Suggestion(call.name, AggregateNames()));
  }
  const std::string range = least == most ? Concat(least) : Concat(least, " to ", most);
  binder.Refuse(Concat(range, range == "1" ? " argument" : " arguments"));
}

std::vector<std::string> AggregateNames() {
  std::vector<std::string> names;
  for (const auto family : kAggregateFamilies) {
    for (const AggregateEntry& entry : family().aggregates) names.emplace_back(entry.name);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace quern::internal
