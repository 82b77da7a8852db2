#include "exec/aggregation/distinct_states.h"

#include <algorithm>
#include <deque>

#include "exec/project.h"
#include "exec/union.h"

namespace quern::internal {
namespace {

// The states that one grouping of the input serves.
struct StateFamily {
  std::vector<size_t> positions;  // Among the aggregate's states.
  AggregationSpec of_input;
  std::optional<AggregationSpec> of_distinct_rows;
};

bool SeeSameRows(const State& a, const State& b) {
  if (!a.distinct || !b.distinct) return a.distinct == b.distinct;
  return std::ranges::equal(a.args, b.args, SameExpr) && SameExpr(a.filter, b.filter);
}

std::vector<ExprPtr> KeyColumns(const AggregationSpec& spec) {
  std::vector<ExprPtr> columns;
  for (const ExprPtr& key : spec.keys) columns.push_back(MakeColumn(columns.size(), key->type));
  return columns;
}

// The filter becomes a key too, so that a group whose rows all fail it is still there.
void AddDistinctState(State state, StateFamily& family) {
  std::vector<ExprPtr>& keys = family.of_input.keys;
  const size_t first = family.of_distinct_rows->keys.size();
  if (keys.size() == first) {
    for (const ExprPtr& arg : state.args) {
      const bool needs_guard = state.filter != nullptr && arg->can_fail;
      keys.push_back(
          needs_guard ? MakeCall("case", {state.filter, arg, MakeConstant(Datum::Null(arg->type))})
                      : arg);
    }
    if (state.filter != nullptr) keys.push_back(state.filter);
  }
  for (size_t a = 0; a < state.args.size(); ++a) {
    state.args[a] = MakeColumn(first + a, state.args[a]->type);
  }
  if (state.filter != nullptr) state.filter = MakeColumn(keys.size() - 1, state.filter->type);
  state.distinct = false;
  state.weight = nullptr;
  family.of_distinct_rows->states.push_back(std::move(state));
}

std::vector<StateFamily> FamiliesOf(const AggregationSpec& spec) {
  std::vector<StateFamily> families;
  for (size_t s = 0; s < spec.states.size(); ++s) {
    const State& state = spec.states[s];
    auto family = std::ranges::find_if(families, [&](const StateFamily& known) {
      return SeeSameRows(spec.states[known.positions[0]], state);
    });
    if (family == families.end()) {
      family = families.insert(
          family, {.of_input = {.keys = spec.keys, .is_key_range = spec.is_key_range}});
      if (state.distinct) family->of_distinct_rows = {KeyColumns(spec)};
    }
    family->positions.push_back(s);
    state.distinct ? AddDistinctState(state, *family) : family->of_input.states.push_back(state);
  }
  return families;
}

// Each family gives a row for each group. Those rows are padded with NULL to all of the states, and
// grouped once more, which takes the one value of each state that is not padding.
SourcePtr PutSideBySide(std::vector<SourcePtr> results, std::span<const StateFamily> families,
                        const AggregationSpec& spec) {
  const size_t keys = spec.keys.size();
  for (size_t f = 0; f < families.size(); ++f) {
    std::vector<ExprPtr> padded = KeyColumns(spec);
    for (const State& state : spec.states)
      padded.push_back(MakeConstant(Datum::Null(state.type())));
    for (size_t own = 0; const size_t s : families[f].positions) {
      padded[keys + s] = MakeColumn(keys + own++, spec.states[s].type());
    }
    results[f] = MakeProject(std::move(results[f]), std::move(padded));
  }
  AggregationSpec combine = {KeyColumns(spec)};
  for (size_t s = 0; s < spec.states.size(); ++s) {
    combine.states.push_back(MakeState("max", {MakeColumn(keys + s, spec.states[s].type())}));
  }
  return MakeAggregate(MakeUnion(std::move(results)), std::move(combine));
}

}  // namespace

SourcePtr AggregateWithDistinctStates(Source& input, const AggregationSpec& spec,
                                      const Context& context) {
  std::vector<StateFamily> families = FamiliesOf(spec);
  std::deque<Aggregation> aggregations;
  for (StateFamily& family : families)
    aggregations.emplace_back(std::move(family.of_input), context);
  Drain(input, context, [&](size_t lane, const Batch& batch) {
    for (Aggregation& aggregation : aggregations) aggregation.Consume(lane, batch);
  });

  std::vector<SourcePtr> results;
  for (size_t f = 0; f < families.size(); ++f) {
    SourcePtr groups = aggregations[f].Finish();
    std::optional<AggregationSpec>& above = families[f].of_distinct_rows;
    results.push_back(above ? MakeAggregate(std::move(groups), *std::move(above))
                            : std::move(groups));
  }
  return results.size() == 1 ? std::move(results[0])
                             : PutSideBySide(std::move(results), families, spec);
}

}  // namespace quern::internal
