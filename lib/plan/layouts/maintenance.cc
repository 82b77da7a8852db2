// What writers ask of the planner, to fill rollups and to delete from them.
#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "function/exact_key.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/refusal.h"

namespace quern::internal {
namespace {

Table WithoutRollup(Table table, const Rollup& rollup) {
  std::erase_if(table.rollups, [&](const Rollup& each) { return each.id == rollup.id; });
  return table;
}

LayoutScan DefinitionOf(const Rollup& rollup) {
  LayoutScan scan = {.conditions = Conjuncts(rollup.where), .unnest = rollup.unnest};
  for (const Rollup::Key& key : rollup.keys) scan.keys.push_back(key.expr);
  for (const Rollup::StoredState& stored : rollup.states) scan.states.push_back(stored.state);
  return scan;
}

}  // namespace

TimeSpans UnanswerableTime(const Table& table, const Rollup& wanted) {
  const Table sources = WithoutRollup(table, wanted);
  const LayoutChoice choice = Choose(MakeRequest(sources, DefinitionOf(wanted), true), {});
  return Unite(Unite(OtherTimes(HeldTime(sources)), choice.gaps), choice.empty);
}

int64_t AnswerableFrom(const Table& table, const Rollup& wanted) {
  const TimeSpans unanswerable = UnanswerableTime(table, wanted);
  const int64_t from = unanswerable.empty() ? kStartOfTime : unanswerable.back().to;
  return wanted.time ? wanted.time->grain.Ceil(from) : from;
}

Query FillQuery(const Table& table, const Rollup& wanted, TimeSpan span) {
  auto sources = std::make_shared<Table>(WithoutRollup(table, wanted));
  sources->tail = {};
  const TimeSpans gone = Subtract(Intersect(table.event_times, {span}), HeldTime(*sources));
  if (!gone.empty()) {
    Fail(ErrorCode::kNotAnswerable, "rollup ", Quoted(wanted.name),
         " would have to be rebuilt for time (", SpansText(gone),
         ") that neither the events nor another rollup still hold");
  }

  Query query;
  TableNode events = {.table = sources};
  for (const TableColumn& column : WithElements(table, wanted).columns) {
    events.columns.push_back(
        {query.columns.Add(column.name, column.stored.type), column.stored.id});
  }
  const auto in_plan = [&](const ExprPtr& expr) {
    return RenumberColumns(expr, [&](ColumnId id) {
      return std::ranges::find(events.columns, id, &TableNode::Column::stored)->id;
    });
  };
  for (const auto& [id, list] : wanted.unnest) events.unnest.push_back({id, in_plan(list)});
  const auto add_output = [&](std::string name, Type type) {
    query.schema.push_back({name, type});
    return query.outputs.emplace_back(query.columns.Add(std::move(name), type));
  };

  LayoutScan definition = DefinitionOf(wanted);
  if (table.time) {
    for (const ExprPtr& edge : Conjuncts(MakeSpansCondition(TimeColumnOf(table), {span}))) {
      definition.conditions.push_back(edge);
    }
  }
  for (const ExprPtr& each : definition.conditions) events.conditions.push_back(in_plan(each));
  AggregateNode aggregate;
  ProjectNode outputs;
  for (const ExprPtr& key : definition.keys) {
    const ExprPtr exact = ToExactKey(in_plan(key));
    const ColumnId id = query.columns.Add(SqlOf(*key, table), exact->type);
    aggregate.keys.push_back({id, exact});
    outputs.columns.push_back({add_output(SqlOf(*key, table), key->type),
                               FromExactKey(query.columns.Reference(id), key->type)});
  }
  for (const State& state : definition.states) {
    const ColumnId id = query.columns.Add(SqlOf(state, table), state.type());
    aggregate.states.push_back({id, RewriteState(state, in_plan)});
    outputs.columns.push_back(
        {add_output(SqlOf(state, table), state.type()), query.columns.Reference(id)});
  }
  query.root =
      MakePlan(std::move(outputs), MakePlan(std::move(aggregate), MakePlan(std::move(events))));
  return query;
}

ExprPtr ConditionOnKeys(const Table& table, const Rollup& rollup, const ExprPtr& condition,
                        TimeSpan span) {
  AggregateRequest request = MakeRequest(table, {.conditions = Conjuncts(condition)}, true);
  request.spans = Intersect(request.spans, CoveredTime(rollup.layout));
  Clip(request.spans, span);
  if (request.spans.empty()) return MakeConstant(Datum::Boolean(false));

  RollupMatch match = MatchConditions(request, rollup);
  if (match.mismatch) RefuseChange(request, match, span);
  if (!rollup.time) return MakeConjunction(std::move(match.scan.conditions));

  const TimeGrain& grain = rollup.time->grain;
  for (const TimeSpan each : request.spans) {
    TimeSpans whole = match.spans;
    Clip(whole, {grain.Ceil(each.from), grain.Floor(each.to)});
    if (whole == TimeSpans{each}) continue;
    RefuseChange(request, match,
                 whole.empty()               ? each
                 : whole[0].from > each.from ? TimeSpan{each.from, whole[0].from}
                                             : TimeSpan{whole[0].to, each.to});
  }
  for (const ExprPtr& edge : Conjuncts(MakeSpansCondition(TimeKeyOf(rollup), request.spans))) {
    match.scan.conditions.push_back(edge);
  }
  return MakeConjunction(std::move(match.scan.conditions));
}

}  // namespace quern::internal
