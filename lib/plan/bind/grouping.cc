#include "plan/bind/grouping.h"

#include <algorithm>

#include "base/stack.h"
#include "column/vector_builder.h"
#include "plan/layouts/distinct.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

// A set without keys has a row even if there is no input. So each gets one more row to merge, which
// has seen nothing. The set's number is the last column.
void AddRowsForTotals(Binding& binding, Relation& expanded,
                      std::span<const std::vector<bool>> sets) {
  VectorBuilder numbers(TypeId::kBigInt);
  for (size_t i = 0; i < sets.size(); ++i) {
    if (std::ranges::count(sets[i], true) == 0) numbers.Add(static_cast<int64_t>(i));
  }
  if (numbers.size() == 0) return;
  Batch rows = {.rows = numbers.size()};
  Schema schema;
  for (const NamedColumn& column : expanded.columns) {
    schema.push_back(binding.field(column.id));
    rows.columns.push_back(Vector::Constant(Datum::Null(schema.back().type), rows.rows));
  }
  rows.columns.back() = numbers.Finish();
  std::vector<Relation> inputs;
  inputs.push_back(std::move(expanded));
  inputs.push_back(
      RelationOf(binding, SourceOfBatches("totals", std::move(schema), {std::move(rows)})));
  expanded = UnionOf(binding, std::move(inputs));
}

// Subtotals and joins merge the groups that a rollup gives, and counts of distinct values do not
// merge. So this puts bitmaps in their place where a rollup has them, and returns the counts.
std::vector<Computed> CountByBitmaps(Binding& binding, Plan& input,
                                     std::span<AggregateNode::ComputedState> states) {
  std::vector<Computed> counts;
  for (auto& [id, state] : states) {
    if (!HasStoredBitmaps(state, input)) continue;
    state = AsBitmap(state);
    const ColumnId count = std::exchange(id, binding.AddColumn(state.name, state.type()));
    counts.push_back({count, MakeCall("bitmap_count", {binding.Reference(id)})});
  }
  return counts;
}

}  // namespace

Grouping::Grouping(Binding& binding, Relation& relation, DeferredColumns& deferred,
                   std::span<const ExprPtr> keys, std::span<const std::vector<size_t>> sets)
    : binding_(binding), written_calls_(deferred.written_calls) {
  for (const ExprPtr& key : keys) {
    deferred.AddToPlan(binding, relation, key);
    if (FindKey(key) == nullptr) keys_.push_back(binding.Compute(key));
  }
  for (const auto& [id, state] : deferred.states) {
    for (const ExprPtr& arg : state.args) deferred.AddToPlan(binding, relation, arg);
    deferred.AddToPlan(binding, relation, state.filter);
  }
  ungrouped_ = ColumnSet(OutputsOf(*relation.plan));

  std::vector<Computed> counts;
  if (sets.size() > 1 || HasJoins(*relation.plan)) {
    counts = CountByBitmaps(binding, *relation.plan, deferred.states);
  }
  if (sets.size() > 1) {
    std::vector<size_t> positions;
    for (const ExprPtr& key : keys) positions.push_back(FindKey(key) - keys_.data());
    for (const std::vector<size_t>& set : sets) {
      sets_.emplace_back(keys_.size());
      for (const size_t key : set) sets_.back()[positions[key]] = true;
    }
    AggregateSets(relation, std::move(deferred.states));
  } else if (keys_.empty() && deferred.states.empty()) {
    relation = OneRow();
  } else {
    relation.Push(AggregateNode{keys_, std::move(deferred.states)});
  }
  relation.Extend(binding, std::move(counts));
  for (const auto& [id, args] : deferred.groupings) groupings_.push_back({id, GroupingOf(args)});
}

const Computed* Grouping::FindKey(const ExprPtr& expr) const {
  const auto key = std::ranges::find_if(
      keys_, [&](const Computed& known) { return SameExpr(known.expr, expr); });
  return key == keys_.end() ? nullptr : &*key;
}

// One scan aggregates by all keys; each set then merges those groups. A DISTINCT state cannot be
// merged, so its arguments become keys of the first step, and it is computed in the second.
void Grouping::AggregateSets(Relation& relation, std::vector<AggregateNode::ComputedState> states) {
  AggregateNode finest;
  ExpandNode expand = {.sets = sets_};
  std::vector<NamedColumn> carried;
  const auto carry = [&](ColumnId id) {
    carried.push_back({id, binding_.field(id).name});
    return binding_.Reference(id);
  };
  for (const Computed& key : keys_) {
    finest.keys.push_back(binding_.Compute(key.expr));
    expand.keys.push_back(binding_.Compute(binding_.Reference(finest.keys.back().id)));
    carry(expand.keys.back().id);
  }
  for (auto& [id, state] : states) {
    if (state.distinct) {
      if (state.filter == nullptr && state.kind->sees_nulls) state.filter = BooleanConstant(true);
      state = RewriteState(std::move(state), [&](const ExprPtr& arg) {
        return carry(finest.keys.emplace_back(binding_.Compute(arg)).id);
      });
    } else {
      finest.states.push_back({binding_.AddColumn(binding_.field(id).name, state.type()), state});
      state = MergeOf(state, carry(finest.states.back().id));
    }
  }
  expand.set_number = binding_.AddColumn("grouping set", TypeId::kBigInt);
  carry(expand.set_number);
  relation.Push(std::move(finest));
  relation.Push(std::move(expand));
  relation.columns = carried;
  AddRowsForTotals(binding_, relation, sets_);

  std::vector<Computed> renamed;
  for (size_t i = 0; i < carried.size(); ++i) {
    renamed.push_back({carried[i].id, binding_.Reference(relation.columns[i].id)});
  }
  AggregateNode merged = {.states = std::move(states)};
  for (size_t i = 0; i < keys_.size(); ++i) merged.keys.push_back({keys_[i].id, renamed[i].expr});
  set_number_ = merged.keys.emplace_back(binding_.Compute(renamed.back().expr)).id;
  for (auto& [id, state] : merged.states) {
    state = RewriteState(std::move(state),
                         [&](const ExprPtr& arg) { return Substitute(arg, renamed); });
  }
  relation.Push(std::move(merged));
}

ExprPtr Grouping::GroupingOf(std::span<const ExprPtr> keys) const {
  std::vector<int64_t> bits(sets_.size());
  for (const ExprPtr& expr : keys) {
    const Computed* key = FindKey(expr);
    if (key == nullptr) Invalid("each argument of grouping must be a key of GROUP BY");
    for (size_t i = 0; i < sets_.size(); ++i)
      bits[i] = bits[i] * 2 + (sets_[i][key - keys_.data()] ? 0 : 1);
  }
  if (sets_.empty()) return BigIntConstant(0);
  std::vector<ExprPtr> choices;
  for (const int64_t choice : bits) choices.push_back(BigIntConstant(choice));
  return MakeCall("list_extract",
                  {MakeCall("list_value", std::move(choices)),
                   MakeCall("+", {binding_.Reference(set_number_), BigIntConstant(1)})});
}

ExprPtr Grouping::Translate(const ExprPtr& expr, std::span<const Computed> stand_ins) const {
  CheckStack();
  binding_.CountSteps(expr->nodes * keys_.size() / 128);
  return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (part->is_constant()) return part;
    if (const Computed* key = FindKey(part)) return binding_.Reference(key->id);
    if (const auto written = written_calls_.find(part.get()); written != written_calls_.end()) {
      std::vector<ExprPtr> args = written->second.args;
      for (ExprPtr& arg : args) arg = Translate(arg, stand_ins);
      return MakeCast(MakeCall(written->second.name, std::move(args)), part->type);
    }
    if (!part->is_column()) return nullptr;
    if (ungrouped_.Has(part->column)) {
      const auto stand_in = std::ranges::find(stand_ins, part->column, &Computed::id);
      if (stand_in != stand_ins.end()) return stand_in->expr;
      Invalid("the column ", Quoted(binding_.field(part->column).name),
              " is neither in GROUP BY nor in an aggregate; add it there, or take any_value of it");
    }
    const auto grouping = std::ranges::find(groupings_, part->column, &Computed::id);
    return grouping == groupings_.end() ? part : grouping->expr;
  });
}

}  // namespace quern::internal::bind
