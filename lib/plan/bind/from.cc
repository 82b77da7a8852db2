// What FROM names: tables, rollups, views, files and table functions.
#include <algorithm>

#include "plan/bind/json_tables.h"
#include "plan/bind/plan_walks.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"
#include "sql/error_offset.h"
#include "sql/parser.h"

namespace quern::internal::bind {
namespace {

Relation BindRollupRows(Binding& binding, std::shared_ptr<const Table> table,
                        const Rollup& rollup) {
  TableNode node = {.table = std::move(table), .rollup = &rollup};
  std::vector<Computed> stored;
  const auto add = [&](ColumnId id, Type type, std::string name) {
    for (const Rollup::Output& output : rollup.outputs) {
      if (output.expr->is_column() && output.expr->column == id) name = output.name;
    }
    node.columns.push_back({binding.AddColumn(std::move(name), type), id});
    stored.push_back({id, binding.Reference(node.columns.back().id)});
  };
  for (const Rollup::Key& key : rollup.keys) add(key.id, key.expr->type, "key");
  for (const auto& [id, state] : rollup.states) add(id, state.type(), state.name);
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  for (const Rollup::Output& output : rollup.outputs) {
    values.push_back(Substitute(output.expr, stored));
    names.push_back(output.name);
  }
  Relation relation = {MakePlan(std::move(node))};
  relation.Project(binding, std::move(values), std::move(names));
  return relation;
}

bool IsWithinMacro(const Scope& scope) {
  const Scope* outermost = &scope;
  while (outermost->visible_outer() != nullptr) outermost = outermost->outer;
  return outermost->is_macro;
}

// `known` may have the very name, for a temporary object where a stored one is meant or the
// reverse.
std::string SuggestOtherName(std::string_view name, std::vector<std::string> known) {
  std::erase_if(known, [&](const std::string& each) { return SameName(each, name); });
  return Suggestion(name, known);
}

[[noreturn]] void FailToFindRelation(Binding& binding, const sql::TableName& table,
                                     const Scope& scope) {
  const std::string& name = table.name;
  if (!binding.sees_temporary() && !binding.is_for_tenant() &&
      binding.environment().FindTemporary(name)) {
    throw UnknownName(kUndefinedTable, "there is no stored table ", Quoted(name),
                      "; a stored view or a rollup cannot read a temporary one");
  }
  if (binding.is_for_tenant() && (!binding.sees_temporary() || IsWithinMacro(scope))) {
    throw UnknownName(kUndefinedTable, "a view or macro reads a table that does not exist");
  }
  std::vector<std::string> known = binding.environment().RelationNames();
  for (const Scope* level = &scope; level != nullptr; level = level->visible_outer()) {
    for (const sql::CommonTable& common : level->common_tables) known.push_back(common.name);
  }
  throw UnknownName(kUndefinedTable, "there is no ",
                    table.schema == sql::SchemaName::kTemp ? "temporary " : "", "table ",
                    Quoted(name), SuggestOtherName(name, std::move(known)));
}

Relation BindNamed(Binding& binding, const sql::TableName& table, const Scope& scope) {
  using enum sql::SchemaName;
  if (table.schema == kUnsaid) {
    if (auto rows = FindCommonTable(binding, table.name, scope)) return *std::move(rows);
  }
  std::optional<NamedRelation> found;
  if (table.schema != kMain && binding.sees_temporary())
    found = binding.environment().FindTemporary(table.name);
  const bool is_temporary = found.has_value();
  if (!found && table.schema != kTemp) found = binding.environment().FindRelation(table.name);
  if (!found) FailToFindRelation(binding, table, scope);
  if (found->rollup != nullptr)
    return BindRollupRows(binding, std::move(found->table), *found->rollup);
  if (found->table != nullptr) return RelationOf(binding, std::move(found->table));
  if (found->source) return RelationOf(binding, std::move(*found->source));
  QUERN_CHECK(found->view.has_value());
  binding.CountSteps(found->view->size() / 16);
  const sql::Query& view = binding.Keep(sql::ParseQuery(*found->view));
  const auto bind_view = [&] { return BindRelation(binding, view, {}); };
  if (is_temporary) return bind_view();
  try {
    return binding.InStoredView(bind_view);
  } catch (const Error& error) {
    // For a tenant, a view of what does not exist does not exist either.
    if (error.code() != ErrorCode::kInvalid || !binding.is_for_tenant()) throw;
  }
  FailToFindRelation(binding, table, scope);
}

// `lists` are bound by `binder`.
Relation UnnestLists(Binding& binding, const sql::TableCall& call, ExpressionBinder& binder,
                     std::vector<ExprPtr> lists) {
  Relation relation = OneRow();
  UnnestNode unnest;
  const auto add = [&](ExprPtr list, std::string name) {
    unnest.lists.push_back(ElementsOf(binding, std::move(list)));
    binder.deferred().AddToPlan(binding, relation, unnest.lists.back().expr);
    relation.columns.push_back({unnest.lists.back().id, std::move(name)});
  };
  for (ExprPtr& list : lists) add(std::move(list), call.name);
  if (call.with_ordinality) {
    std::vector<ExprPtr> lengths;
    for (const Computed& list : unnest.lists) lengths.push_back(MakeCall("length", {list.expr}));
    add(MakeCall("generate_series", {BigIntConstant(1), MakeCall("greatest", std::move(lengths))}),
        "ordinality");
  }
  relation.Push(std::move(unnest));
  return relation;
}

Relation UnnestJson(Binding& binding, const sql::TableCall& call, ExpressionBinder& binder,
                    std::vector<ExprPtr> args) {
  const JsonTable table = BindJsonTable(call.name, std::move(args));
  Relation relation = UnnestLists(binding, call, binder, {table.list});
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  for (auto& [name, value] : table.columns(binding.Reference(relation.columns[0].id))) {
    values.push_back(std::move(value));
    names.push_back(std::move(name));
  }
  const bool is_one_value = values.size() == 1;
  if (call.with_ordinality) {
    values.push_back(binding.Reference(relation.columns[1].id));
    names.push_back(relation.columns[1].name);
  }
  relation.Project(binding, std::move(values), std::move(names));
  relation.columns[0].goes_by_table = is_one_value;
  return relation;
}

// unnest, json_each and its family, or a series that depends on the tables before it and so is made
// as a list.
std::optional<Relation> BindListCall(Binding& binding, const sql::TableCall& call,
                                     const Scope& scope) {
  const bool is_series = call.name == "range" || call.name == "generate_series";
  const bool is_json = IsJsonTable(call.name);
  if (!is_series && !is_json && call.name != "unnest") return std::nullopt;
  if (call.args.empty() || !call.options.empty()) {
    if (is_series) return std::nullopt;
    Invalid(call.name, " takes ", is_json ? "JSON, and perhaps a path" : "one or more lists");
  }
  const Scope inside = {.outer = &scope};
  ExpressionBinder binder(binding, inside);
  const std::string place = Concat("the arguments of ", call.name);
  std::vector<ExprPtr> args;
  for (const sql::Expr& arg : call.args) args.push_back(binder.Bind(arg, {place}));
  if (is_json) return UnnestJson(binding, call, binder, std::move(args));
  if (is_series) {
    const ColumnSet outer = scope.AllColumns();
    const auto varies = [&](const ExprPtr& arg) { return outer.UsedBy(*arg); };
    if (!call.with_ordinality && std::ranges::none_of(args, varies)) return std::nullopt;
    args = {MakeCall(call.name, std::move(args))};
  }
  return UnnestLists(binding, call, binder, std::move(args));
}

Relation BindKeptEvents(Binding& binding, const sql::TableCall& call, std::span<const Datum> args,
                        const Scope& scope) {
  if (args.size() != 1 || args[0].type() != TypeId::kVarchar || args[0].is_null() ||
      !call.options.empty()) {
    Invalid("kept_events takes the name of a table, as in kept_events('clicks')");
  }
  const auto name = args[0].as<std::string_view>();
  std::optional<NamedRelation> found = binding.environment().FindRelation(name);
  const sql::TableName written = {std::string(name), sql::SchemaName::kMain};
  if (!found) FailToFindRelation(binding, written, scope);
  // Only binding a view tells whether it exists for a tenant.
  if (found->view && binding.is_for_tenant()) BindNamed(binding, written, scope);
  if (found->table == nullptr || found->rollup != nullptr) {
    Invalid("kept_events reads a table, and ", Quoted(name), " is not one");
  }
  Relation events = RelationOf(binding, std::move(found->table));
  events.plan->As<TableNode>()->kept_only = true;
  return events;
}

Relation BindTableCall(Binding& binding, const sql::TableCall& call, const Scope& scope) {
  if (std::optional<Relation> rows = BindListCall(binding, call, scope)) return *std::move(rows);
  if (call.with_ordinality) Invalid("WITH ORDINALITY is for unnest, json_each, range and the like");
  if (const auto* overloads = binding.FindMacro(call.name))
    return BindTableMacro(binding, call, *overloads, scope);
  const std::string place = Concat("the arguments of ", call.name);
  std::vector<Datum> args;
  for (const sql::Expr& arg : call.args) args.push_back(BindValue(binding, arg, place, scope));
  if (call.name == "kept_events") return BindKeptEvents(binding, call, args, scope);
  return RelationOf(
      binding, binding.environment().CallTableFunction(
                   call.name, std::move(args), BindOptionValues(binding, call.options, scope)));
}

// A bare word is the name itself, as in CREATE SNAPSHOT, unless it is a macro's parameter.
std::string BindSnapshotName(Binding& binding, const sql::Expr& name, const Scope& scope) {
  const auto* word = name.As<sql::ColumnName>();
  const bool is_bare = word != nullptr && word->table.empty() && !scope.FindArgument(word->column);
  const Datum value = is_bare ? Datum::Varchar(word->column)
                              : BindValue(binding, name, "AT (SNAPSHOT => ...)", scope);
  if (value.is_null() || value.type() != TypeId::kVarchar || value.as<std::string_view>().empty()) {
    Invalid("AT takes the name of a snapshot, as in AT (SNAPSHOT => 'march'), not ", value);
  }
  return value.ToString();
}

// A name or a call with AT (SNAPSHOT => ...). The names within a view or a macro are the snapshot's
// too.
Relation BindInSnapshot(Binding& binding, const sql::From& from, const Scope& scope) {
  if (binding.purpose() != Binding::Purpose::kRun) Invalid("only a query can read a snapshot");
  const std::string snapshot = BindSnapshotName(binding, *from.snapshot, scope);
  const ReadingAt reading(binding.environment(), snapshot);
  if (const auto* call = std::get_if<sql::TableCall>(&from.source)) {
    return binding.InStoredView([&] { return BindTableCall(binding, *call, scope); });
  }
  const auto& table = std::get<sql::TableName>(from.source);
  if (table.schema == sql::SchemaName::kTemp) Invalid("a snapshot has no temporary objects");
  // A tenant gets the error of BindNamed, which is the same for a view that is hidden.
  if (!binding.environment().FindRelation(table.name) && !binding.is_for_tenant()) {
    Fail(kUndefinedTable, "snapshot ", Quoted(snapshot), " has no table ", Quoted(table.name),
         SuggestOtherName(table.name, binding.environment().RelationNames()));
  }
  return BindNamed(binding, {table.name, sql::SchemaName::kMain}, scope);
}

// What is made of other items of FROM.
Relation BindDerived(Binding& binding, const sql::From& from, const Scope& scope) {
  const auto& source = from.source;
  if (const auto* join = std::get_if<sql::Join>(&source)) return BindJoin(binding, *join, scope);
  const Binding::DepthGuard depth_guard(binding, 2);
  if (const auto* pivot = std::get_if<sql::Pivot>(&source))
    return BindPivot(binding, *pivot, scope);
  if (const auto* unpivot = std::get_if<sql::Unpivot>(&source))
    return BindUnpivot(binding, *unpivot, scope);
  if (const auto* sample = std::get_if<sql::Sample>(&source))
    return BindSample(binding, *sample, scope);
  return BindSummarize(binding, std::get<sql::Summarize>(source), scope);
}

// data/trips.csv.gz is known as trips.
std::string_view StemOf(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return file.substr(0, file.find('.'));
}

Relation BindFromItem(Binding& binding, const sql::From& from, const Scope& scope) {
  Relation relation;
  std::string_view table;
  if (const auto* name = std::get_if<sql::TableName>(&from.source)) {
    relation =
        from.snapshot ? BindInSnapshot(binding, from, scope) : BindNamed(binding, *name, scope);
    table = std::string_view(name->name).substr(name->name.rfind('.') + 1);
  } else if (const auto* query = std::get_if<sql::QueryPtr>(&from.source)) {
    relation = BindRelation(binding, **query, scope);
  } else if (const auto* file = std::get_if<sql::TableFile>(&from.source)) {
    relation = RelationOf(binding, binding.environment().ReadFile(file->path));
    table = StemOf(file->path);
  } else if (const auto* call = std::get_if<sql::TableCall>(&from.source)) {
    relation =
        from.snapshot ? BindInSnapshot(binding, from, scope) : BindTableCall(binding, *call, scope);
    table = call->name;
    if (table == "generate_series") relation.columns[0].goes_by_table = true;
    if (table == "unnest" && !from.alias.empty()) relation.columns[0].name = from.alias;
  } else {
    relation = BindDerived(binding, from, scope);
    if (from.alias.empty()) return relation;
    std::erase_if(relation.columns, [](const NamedColumn& column) { return column.needs_table; });
  }
  if (!from.alias.empty()) table = from.alias;
  for (NamedColumn& column : relation.columns) column.table = table;
  relation.Rename(table, from.column_aliases);
  return relation;
}

}  // namespace

Relation BindFrom(Binding& binding, const sql::From& from, const Scope& scope) {
  return sql::AtOffset(from.offset, [&] { return BindFromItem(binding, from, scope); });
}

}  // namespace quern::internal::bind
