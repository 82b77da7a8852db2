#include "plan/layouts/split_read.h"

#include <algorithm>

#include "function/call.h"
#include "function/exact_key.h"
#include "plan/layouts/conditions.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/kept_events.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Each costs a choice of layouts for every read so far.
constexpr size_t kMostStatesApart = 256;
constexpr size_t kMostOutcomesApart = 16;

// One of several reads whose groups are merged. It has the aggregate's keys and some of its states.
struct PartialRead {
  TableNode node;
  AggregateNode aggregate;
  bool has_all_groups = true;
};

// The merge of the reads, with the columns of `aggregate`.
PlanPtr MergeReads(const AggregateNode& aggregate, std::vector<PartialRead> reads,
                   TableReader& reader) {
  PlanColumns& columns = reader.columns();
  const auto copy_of = [&](ColumnId id) { return columns.Add(columns[id].name, columns[id].type); };
  UnionNode all;
  AggregateNode merge;
  for (const Computed& key : aggregate.keys) {
    merge.keys.push_back({key.id, columns.Reference(all.ids.emplace_back(copy_of(key.id)))});
  }
  for (const auto& [id, state] : aggregate.states) {
    merge.states.push_back(
        {id, MergeOf(state, columns.Reference(all.ids.emplace_back(copy_of(id))))});
  }
  std::vector<PlanPtr> inputs;
  for (auto& [node, own, has_all_groups] : reads) {
    ProjectNode padded;
    const auto pass_on = [&](ColumnId& id) {
      id = copy_of(id);
      padded.columns.push_back({id, columns.Reference(id)});
    };
    for (Computed& key : own.keys) pass_on(key.id);
    for (const auto& [id, state] : aggregate.states) {
      const auto read = std::ranges::find(own.states, id, &AggregateNode::ComputedState::id);
      read != own.states.end() ? pass_on(read->id)
                               : padded.columns.push_back({copy_of(id), MakeNull(state.type())});
    }
    PlanPtr groups = reader.Read(node, &own);
    if (groups == nullptr) return nullptr;
    inputs.push_back(MakePlan(std::move(padded), std::move(groups)));
    all.from.push_back(OutputsOf(*inputs.back()));
  }
  return MakePlan(std::move(merge),
                  std::make_unique<Plan>(Plan{std::move(all), std::move(inputs)}));
}

// A read of just one state, if there is a way.
std::optional<PartialRead> ReadOfOneState(const TableNode& node, const AggregateNode& aggregate,
                                          const AggregateNode::ComputedState& column,
                                          const TableReader& reader) {
  PartialRead read = {node, {aggregate.keys, {column}}};
  if (reader.CanRead(read.node, &read.aggregate)) return read;
  read.has_all_groups = false;
  State& state = read.aggregate.states[0].state;
  state = MoveCaseToFilter(std::move(state));
  if (const ExprPtr filter = state.filter; filter != nullptr && filter->deterministic) {
    state.filter = nullptr;
    std::ranges::copy(Conjuncts(filter), std::back_inserter(read.node.conditions));
    if (reader.CanRead(read.node, &read.aggregate)) return read;
  }
  if (!state.args.empty() && !state.kind->sees_nulls && !state.args[0]->can_fail) {
    // A stored bitmap has the values that the state takes in, but does not tell of NULL.
    PartialRead of_values = read;
    of_values.node.conditions.push_back(Where(state.args[0], ExprOutcome::kNotNull));
    if (reader.CanRead(of_values.node, &of_values.aggregate)) return of_values;
  }
  if (NarrowToLatestOfGroups(read.node, read.aggregate, reader)) return read;
  return std::nullopt;
}

// Adds the one state of `read` to `to`, if that can then still be read.
bool TryToShareRead(const PartialRead& read, PartialRead& to, const TableReader& reader) {
  if (!std::ranges::equal(read.node.conditions, to.node.conditions, SameExpr)) return false;
  to.aggregate.states.push_back(read.aggregate.states[0]);
  if (reader.CanRead(to.node, &to.aggregate)) return true;
  to.aggregate.states.pop_back();
  return false;
}

// The first test in `key` whose outcome no layout can group by; null if there is none.
ExprPtr FindUngroupableTest(const TableNode& node, const ExprPtr& key, const TableReader& reader) {
  ExprPtr found;
  Rewrite(key, [&](const ExprPtr& part) -> ExprPtr {
    if (found != nullptr || part->is_constant()) return part;
    if (part->type != TypeId::kBoolean || CallsAny(*part, {"and", "or", "not", "case"}))
      return nullptr;
    const AggregateNode by_test = {{{0, part}}};
    if (part->deterministic && !reader.CanRead(node, &by_test)) found = part;
    return part;
  });
  return found;
}

// Adds reads that together have each of the events of `read` once.
bool SplitByOutcomes(PartialRead read, std::vector<PartialRead>& reads, size_t& budget,
                     const TableReader& reader) {
  if (budget-- == 0) return false;
  if (Contradict(read.node.conditions)) return true;
  if (reader.CanRead(read.node, &read.aggregate)) return reads.push_back(std::move(read)), true;
  ExprPtr test;
  for (const Computed& key : read.aggregate.keys) {
    if (test == nullptr) test = FindUngroupableTest(read.node, key.expr, reader);
  }
  if (test == nullptr || test->can_fail) return false;
  const auto outcome_as = [&](const ExprPtr& condition, const ExprPtr& value) {
    PartialRead part = read;
    std::ranges::copy(Conjuncts(condition), std::back_inserter(part.node.conditions));
    for (Computed& key : part.aggregate.keys) key.expr = ReplacePart(key.expr, test, value);
    return part;
  };
  const std::vector<Branch> outcomes = TruthBranchesOf(test);
  std::vector<PartialRead> parts;
  for (const auto& [condition, value] : outcomes) parts.push_back(outcome_as(condition, value));
  // CASE treats false and NULL alike, and counting them together takes fewer stored states.
  if (!parts.empty() && std::ranges::equal(parts[1].aggregate.keys, parts[2].aggregate.keys,
                                           SameExpr, &Computed::expr, &Computed::expr)) {
    parts.pop_back();
    parts[1] = outcome_as(Where(test, ExprOutcome::kNotTrue), outcomes[1].value);
  }
  return !parts.empty() && std::ranges::all_of(parts, [&](PartialRead& part) {
    return SplitByOutcomes(std::move(part), reads, budget, reader);
  });
}

}  // namespace

PlanPtr ReadStatesApart(const TableNode& node, const AggregateNode& aggregate,
                        TableReader& reader) {
  if (aggregate.states.empty() || aggregate.states.size() > kMostStatesApart) return nullptr;
  std::vector<PartialRead> reads;
  for (const AggregateNode::ComputedState& column : aggregate.states) {
    std::optional<PartialRead> read = ReadOfOneState(node, aggregate, column, reader);
    if (!read) return nullptr;
    const auto shares = [&](PartialRead& other) { return TryToShareRead(*read, other, reader); };
    if (std::ranges::none_of(reads, shares)) reads.push_back(*std::move(read));
  }
  if (!aggregate.keys.empty() && std::ranges::none_of(reads, &PartialRead::has_all_groups)) {
    reads.push_back({node, {aggregate.keys}});
  }
  return MergeReads(aggregate, std::move(reads), reader);
}

PlanPtr ReadOutcomesApart(const TableNode& node, const AggregateNode& aggregate,
                          TableReader& reader) {
  const auto is_distinct = [](const auto& column) { return column.state.distinct; };
  if (std::ranges::any_of(aggregate.states, is_distinct)) {
    PlanPtr outer = MakePlan(aggregate, MakePlan(node));
    SplitOffDistinct(*outer, reader.columns());
    PlanPtr& inner = outer->inputs[0];
    inner = ReadOutcomesApart(node, *inner->As<AggregateNode>(), reader);
    return inner != nullptr ? std::move(outer) : nullptr;
  }
  std::vector<PartialRead> reads;
  size_t budget = kMostOutcomesApart;
  if (!SplitByOutcomes({node, aggregate}, reads, budget, reader) || reads.empty()) return nullptr;
  return MergeReads(aggregate, std::move(reads), reader);
}

PlanPtr ReadRepeatedGroups(const TableNode& node, std::span<const Computed> columns,
                           TableReader& reader) {
  PlanColumns& all = reader.columns();
  AggregateNode distinct;
  ProjectNode outputs;
  for (const auto& [id, expr] : columns) {
    const ExprPtr key = ToExactKey(expr);
    distinct.keys.push_back({all.Add(all[id].name, key->type), key});
    outputs.columns.push_back(
        {id, FromExactKey(all.Reference(distinct.keys.back().id), expr->type)});
  }
  const ColumnId count = all.Add("count(*)", TypeId::kBigInt);
  distinct.states.push_back({count, MakeState("count", {})});
  PlanPtr rows = reader.Read(node, &distinct);
  if (rows == nullptr) return nullptr;

  // In three steps, by 65,536s, 256s and ones, so that no list is long.
  const auto number = [](int64_t value) { return MakeConstant(Datum::BigInt(value)); };
  ExprPtr from = number(0);
  ExprPtr to = all.Reference(count);
  for (const int64_t step : {1 << 16, 1 << 8, 1}) {
    const ColumnId start = all.Add("repeat", TypeId::kBigInt);
    rows = MakePlan(UnnestNode{{{start, MakeCall("range", {from, to, number(step)})}}},
                    std::move(rows));
    from = all.Reference(start);
    to = MakeCall("least", {all.Reference(count), MakeCall("+", {from, number(step)})});
  }
  return MakePlan(std::move(outputs), std::move(rows));
}

}  // namespace quern::internal
