// CREATE ROLLUP. Its query is bound like any other, and the definition is read off the plan.
#include <algorithm>
#include <set>

#include "base/stack.h"
#include "catalog/layouts.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

using bind::Invalid;

constexpr std::string_view kRollupShape =
    "a rollup is one SELECT from one table, perhaps with unnest or json_each of its columns, with "
    "GROUP BY";

// The table that FROM starts with. Null unless all that is joined to it is table functions.
const sql::TableName* TableOfRollup(const sql::From* from) {
  while (from != nullptr && std::holds_alternative<sql::Join>(from->source)) {
    const auto& join = std::get<sql::Join>(from->source);
    if (!std::holds_alternative<sql::TableCall>(join.right->source)) return nullptr;
    if (join.kind != sql::Join::Kind::kInner)
      Invalid("a rollup cannot have an outer, SEMI or ANTI join");
    from = join.left.get();
  }
  if (from != nullptr && from->snapshot)
    Invalid("a rollup follows its table, so it cannot be AT a snapshot");
  return from != nullptr ? std::get_if<sql::TableName>(&from->source) : nullptr;
}

// Returns the name of the table.
const std::string& CheckRollupClauses(const sql::Query& query) {
  const auto* select = std::get_if<sql::Select>(&query.body);
  const sql::TableName* table = select != nullptr ? TableOfRollup(select->from.get()) : nullptr;
  if (table == nullptr || !query.with.empty()) Invalid(kRollupShape);
  const auto refuse = [](bool has, std::string_view clause) {
    if (has) Invalid("a rollup cannot have ", clause, "; use that in the queries that it serves");
  };
  refuse(select->distinct || !select->distinct_on.empty(), "DISTINCT");
  refuse(select->group_by && select->group_by->sets.size() > 1, "grouping sets");
  refuse(select->having.has_value(), "HAVING");
  refuse(select->fill != nullptr, "FILL");
  refuse(select->qualify.has_value(), "QUALIFY");
  refuse(!query.order_by.empty(), "ORDER BY");
  refuse(query.limit || query.offset, "LIMIT or OFFSET");
  return table->name;
}

void CheckRollupState(const State& state, const Table& table) {
  if (!state.distinct && state.kind->fits_rollups) return;
  const std::string call = ToSql(state, [&](ColumnId id) {
    return std::ranges::find(table.columns, id,
                             [](const TableColumn& column) { return column.stored.id; })
        ->name;
  });
  Invalid("a rollup cannot keep ", call, ", which needs every value; ",
          state.distinct ? "make the column a key, or use approx_count_distinct"
                         : "use a sketch, such as approx_quantile or approx_top_k");
}

std::optional<TimeGrain> GrainOfKey(const Expr& key, const TimeColumn& time) {
  CheckStack();
  const auto is_time = [&](const Expr& expr) { return expr.is_column() && expr.column == time.id; };
  if (is_time(key)) return TimeGrain{.micros = key.type == TypeId::kDate ? kMicrosPerDay : 1};
  if (!key.is_call() || !key.function->is_bucket) return std::nullopt;
  for (const ExprPtr& arg : key.args) {
    if (arg->is_constant()) continue;
    // A bucket of buckets is a bucket, as in CAST(date_trunc('month', ts) AS DATE).
    const std::optional<TimeGrain> inner = GrainOfKey(*arg, time);
    if (!inner || !key.function->grain) return std::nullopt;
    if (is_time(*arg) || inner->Refines(*key.function->grain, {})) return key.function->grain;
    if (key.function->grain->Refines(*inner, {})) return inner;
  }
  return std::nullopt;
}

// The finest of the keys that are buckets of the table's time.
TimeColumn FindTimeKey(const Rollup& rollup, const Table& table, const TimeColumn& time) {
  std::optional<TimeColumn> finest;
  for (const Rollup::Key& key : rollup.keys) {
    const std::optional<TimeGrain> grain = GrainOfKey(*key.expr, time);
    if (grain && (!finest || grain->Refines(finest->grain, {}))) finest = {key.id, *grain};
  }
  if (finest) return *finest;
  const auto column =
      std::ranges::find(table.columns, time.id, [](const TableColumn& c) { return c.stored.id; });
  Invalid("a rollup of ", Quoted(table.name),
          " needs a bucket of time among its keys, such as date_trunc('day', ", column->name, ")");
}

// Reads a rollup's lists and WHERE off the plan below its aggregate. Returns the plan's columns as
// expressions of the table's columns and the elements.
std::vector<Computed> ReadRollupInput(Plan& plan, const bind::Binding& binding, Rollup& rollup) {
  CheckStack();
  if (const TableNode* scan = plan.As<TableNode>()) {
    std::vector<Computed> stored;
    for (const auto [id, column] : scan->columns) {
      stored.push_back({id, MakeColumn(column, binding.field(id).type)});
    }
    return stored;
  }
  if (plan.inputs.size() != 1) Invalid(kRollupShape);
  std::vector<Computed> stored = ReadRollupInput(*plan.inputs[0], binding, rollup);
  if (const FilterNode* filter = plan.As<FilterNode>()) {
    std::vector<ExprPtr> conditions = Conjuncts(rollup.where);
    for (const ExprPtr& each : filter->conditions) conditions.push_back(Substitute(each, stored));
    rollup.where = MakeConjunction(std::move(conditions));
  } else if (const ProjectNode* project = plan.As<ProjectNode>()) {
    std::vector<Computed> projected = project->columns;
    for (Computed& column : projected) column.expr = Substitute(column.expr, stored);
    return projected;
  } else if (const UnnestNode* unnest = plan.As<UnnestNode>()) {
    if (!rollup.unnest.empty()) Invalid("a rollup can have only one unnest or json_each");
    for (ColumnId element = kFirstElementColumn; const auto& [id, list] : unnest->lists) {
      rollup.unnest.push_back({element, Substitute(list, stored)});
      stored.push_back({id, MakeColumn(element++, binding.field(id).type)});
    }
  } else {
    Invalid(kRollupShape);
  }
  return stored;
}

Rollup RollupOf(const bind::Relation& query, const bind::Binding& binding) {
  Plan& grouped = *query.plan->inputs[0];
  const AggregateNode* aggregate = grouped.As<AggregateNode>();
  if (aggregate == nullptr) {
    Invalid(
        "a rollup needs GROUP BY or an aggregate, and cannot have a window or unnest of its "
        "groups");
  }
  Rollup rollup;
  const std::vector<Computed> input = ReadRollupInput(*grouped.inputs[0], binding, rollup);
  const auto stored = [&](const ExprPtr& expr) { return Substitute(expr, input); };

  std::map<ColumnId, ColumnId> ids;
  ColumnId next_id = 0;
  for (const Computed& key : aggregate->keys) {
    rollup.keys.push_back({ids[key.id] = next_id++, stored(key.expr)});
  }
  rollup.states.push_back({next_id++, MakeState("count", {})});
  for (const auto& [id, state] : aggregate->states) {
    const bool is_count = SameState(state, rollup.states[0].state);
    ids[id] = is_count ? rollup.states[0].id : next_id++;
    if (!is_count) rollup.states.push_back({ids[id], RewriteState(state, stored)});
  }
  std::set<std::string> names;
  for (size_t i = 0; i < query.columns.size(); ++i) {
    const std::string& name = query.columns[i].name;
    if (!names.insert(AsciiLower(name)).second)
      Invalid("the rollup would have two columns named ", Quoted(name), "; rename one");
    rollup.outputs.push_back({name, RenumberColumns(query.plan->As<ProjectNode>()->columns[i].expr,
                                                    [&](ColumnId id) { return ids.at(id); })});
  }
  return rollup;
}

RollupSource SourceOfRollup(const sql::CreateRollup& statement, const Table& table,
                            Environment& environment) {
  RollupSource source = {.sql = statement.sql,
                         .integer_division = environment.options().integer_division};
  for (size_t i = 0; i < statement.parameters; ++i) {
    source.parameters.push_back(environment.Parameter(i));
  }
  for (const TableColumn& column : table.columns) {
    source.columns.push_back({column.stored.id, column.name, column.stored.type});
  }
  return source;
}

}  // namespace

BoundRollup BindRollupQuery(const sql::CreateRollup& statement, Environment& environment) {
  const std::string& name = CheckRollupClauses(*statement.query);
  const std::optional<NamedRelation> found = environment.FindRelation(name);
  if (found && (found->table == nullptr || found->rollup != nullptr)) {
    Invalid("a rollup is made from a table, and ", Quoted(name), " is not one");
  }
  bind::Binding binding(environment, bind::Binding::Purpose::kRollup);
  const bind::Relation query = bind::BindRelation(binding, *statement.query, {});
  if (!bind::IsRepeatable(*query.plan)) Invalid("a rollup cannot depend on random values");
  QUERN_CHECK(found.has_value());

  BoundRollup bound = {found->table, RollupOf(query, binding)};
  auto& [table, rollup] = bound;
  const Table input = WithElements(*table, rollup);
  for (const Rollup::StoredState& stored : rollup.states) CheckRollupState(stored.state, input);
  if (table->time) rollup.time = FindTimeKey(rollup, *table, *table->time);
  if (!table->time && HasSeries(rollup)) {
    Invalid(
        "a rollup can keep counter_increase, time_integral and time_weighted_avg only if its "
        "table has a time column; name it with PARTITION BY, as in day(ts)");
  }
  RollupSource source = SourceOfRollup(statement, *table, environment);
  source.macros = binding.UsedMacros();
  rollup.source = std::make_shared<RollupSource>(std::move(source));
  return bound;
}

BoundRollup BindCreateRollup(const sql::CreateRollup& statement, Environment& environment) {
  BoundRollup bound = BindRollupQuery(statement, environment);
  auto& [table, rollup] = bound;
  rollup.name = statement.name;
  rollup.layout.cluster_by = statement.cluster_by ? BindClusterBy(*statement.cluster_by, rollup)
                                                  : InheritedClusterBy(rollup, *table);
  ApplyRollupOptions(statement.options, rollup, environment);
  return bound;
}

std::vector<ColumnId> InheritedClusterBy(const Rollup& rollup, const Table& table) {
  std::vector<ColumnId> ids;
  for (const ColumnId column : table.events.cluster_by) {
    for (const Rollup::Key& key : rollup.keys) {
      if (key.expr->is_column() && key.expr->column == column) ids.push_back(key.id);
    }
  }
  return ids;
}

std::vector<ColumnId> BindClusterBy(std::span<const std::string> names, const Rollup& rollup) {
  std::vector<std::string> key_names;
  std::vector<ColumnId> key_ids;
  for (const auto& [name, expr] : rollup.outputs) {
    if (expr->is_column() &&
        std::ranges::find(rollup.keys, expr->column, &Rollup::Key::id) != rollup.keys.end()) {
      key_names.push_back(name);
      key_ids.push_back(expr->column);
    }
  }
  std::vector<ColumnId> ids;
  for (const std::string& name : names) {
    const auto key = std::ranges::find_if(
        key_names, [&](const std::string& known) { return SameName(known, name); });
    if (key == key_names.end())
      Invalid(Quoted(rollup.name), " has no key ", Quoted(name), " to cluster by",
              Suggestion(name, key_names));
    const ColumnId id = key_ids[key - key_names.begin()];
    if (std::ranges::count(ids, id) > 0) Invalid("the key ", Quoted(name), " is given twice");
    ids.push_back(id);
  }
  return ids;
}

}  // namespace quern::internal
