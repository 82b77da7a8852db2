#include "statement/describe.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "plan/definition/create_statements.h"
#include "statement/listing.h"

namespace quern::internal {
namespace {

struct DescribedColumn {
  Field field;
  std::string_view is_nullable = "YES";
  std::optional<std::string> default_sql;
  std::optional<std::string> key;
};

std::vector<DescribedColumn> DescribeSchema(const Schema& schema) {
  std::vector<DescribedColumn> columns;
  for (const Field& field : schema) columns.push_back({field});
  return columns;
}

std::vector<DescribedColumn> DescribeTable(const Table& table) {
  std::vector<DescribedColumn> columns;
  for (const auto& [stored, name, not_null, default_value] : table.columns) {
    DescribedColumn column = {{name, stored.type}, not_null ? "NO" : "YES"};
    if (default_value) column.default_sql = ToSql(*default_value, [](ColumnId) { return "now()"; });
    const std::vector<ColumnId>& cluster = table.events.cluster_by;
    if (std::count(cluster.begin(), cluster.end(), stored.id) > 0) column.key = "CLUSTER";
    if (table.time && table.time->id == stored.id) column.key = "PARTITION";
    if (IsKeyColumn(table, stored.id)) {
      column.key = "PRI";
      column.is_nullable = "NO";
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

std::vector<DescribedColumn> DescribeRelation(std::string_view name, bool is_temporary,
                                              StatementRun& run) {
  const Snapshot& snapshot = is_temporary ? *run.temporary_snapshot() : run.snapshot();
  const auto table = snapshot.FindTable(name);
  if (table != nullptr && (is_temporary || run.Shows(*table))) return DescribeTable(*table);
  const auto schema = is_temporary ? sql::SchemaName::kTemp : sql::SchemaName::kMain;
  sql::Select all;
  all.items.push_back({{sql::Star{}}});
  all.from = std::make_unique<sql::From>(sql::From{sql::TableName{std::string(name), schema}});
  return DescribeSchema(BindQuery({.body = std::move(all)}, run).schema);
}

struct ListedName {
  std::string_view schema() const { return is_temporary ? "temp" : "main"; }

  std::string name;
  bool is_temporary = false;
};

std::vector<ListedName> SortedNames(StatementRun& run) {
  std::vector<ListedName> names;
  for (std::string& name : run.ShownNames()) names.push_back({std::move(name)});
  if (const Snapshot* temporary = run.temporary_snapshot()) {
    for (std::string& name : temporary->Names()) names.push_back({std::move(name), true});
  }
  std::ranges::stable_sort(names, {}, &ListedName::name);
  return names;
}

// For a stored object. What is hidden fails just as what is missing does.
void CheckShownToTenant(const sql::ShowCreate& statement, StatementRun& run) {
  if (statement.kind == sql::ObjectKind::kMacro) {
    Fail(kInsufficientPrivilege, "a tenant's connection cannot show a stored macro");
  }
  const std::vector<std::string> names = run.ShownNames();
  const auto is_it = [&](const std::string& name) { return SameName(name, statement.name); };
  if (std::ranges::any_of(names, is_it)) return;
  Fail(kUndefinedTable, "there is no table, rollup or view ", Quoted(statement.name),
       Suggestion(statement.name, names));
}

Schema CatalogViewSchema(std::initializer_list<Field> own) {
  Schema schema = {{"table_catalog", TypeId::kVarchar},
                   {"table_schema", TypeId::kVarchar},
                   {"table_name", TypeId::kVarchar}};
  schema.insert(schema.end(), own);
  return schema;
}

TableSource CatalogTables(StatementRun& run) {
  Listing list(CatalogViewSchema({{"table_type", TypeId::kVarchar}}));
  for (const ListedName& each : SortedNames(run)) {
    const Snapshot& snapshot = each.is_temporary ? *run.temporary_snapshot() : run.snapshot();
    const std::string_view table = each.is_temporary ? "LOCAL TEMPORARY" : "BASE TABLE";
    const std::string_view derived = snapshot.FindView(each.name) ? "VIEW" : "ROLLUP";
    list.Add({"quern", each.schema(), each.name, snapshot.FindTable(each.name) ? table : derived});
  }
  return list.ToTable();
}

// information_schema.table_constraints or, with `by_column`, key_column_usage.
TableSource CatalogKeys(StatementRun& run, bool by_column) {
  Schema schema = by_column ? CatalogViewSchema({{"column_name", TypeId::kVarchar},
                                                 {"ordinal_position", TypeId::kInteger}})
                            : CatalogViewSchema({{"constraint_type", TypeId::kVarchar}});
  schema.insert(schema.begin(), {{"constraint_catalog", TypeId::kVarchar},
                                 {"constraint_schema", TypeId::kVarchar},
                                 {"constraint_name", TypeId::kVarchar}});
  Listing list(std::move(schema));
  for (const ListedName& each : SortedNames(run)) {
    const Snapshot& snapshot = each.is_temporary ? *run.temporary_snapshot() : run.snapshot();
    const std::shared_ptr<const Table> table = snapshot.FindTable(each.name);
    if (table == nullptr || !table->key) continue;
    const std::string name = each.name + "_pkey";
    if (!by_column) {
      list.Add({"quern", each.schema(), name, "quern", each.schema(), each.name, "PRIMARY KEY"});
      continue;
    }
    for (int position = 0; const ColumnId id : table->key->columns) {
      list.Add({"quern", each.schema(), name, "quern", each.schema(), each.name,
                table->columns[PositionOf(*table, id)].name, ++position});
    }
  }
  return list.ToTable();
}

TableSource CatalogViews(StatementRun& run) {
  Listing list(CatalogViewSchema({{"view_definition", TypeId::kVarchar}}));
  for (const ListedName& each : SortedNames(run)) {
    const Snapshot& snapshot = each.is_temporary ? *run.temporary_snapshot() : run.snapshot();
    const View* view = snapshot.FindView(each.name);
    if (view != nullptr) list.Add({"quern", each.schema(), each.name, view->sql});
  }
  return list.ToTable();
}

Listing CatalogColumnsListing() {
  return Listing(CatalogViewSchema({{"column_name", TypeId::kVarchar},
                                    {"ordinal_position", TypeId::kInteger},
                                    {"column_default", TypeId::kVarchar},
                                    {"is_nullable", TypeId::kVarchar},
                                    {"data_type", TypeId::kVarchar}}));
}

TableSource CatalogColumns(StatementRun& run) {
  // A view of this very listing needs only its schema, and must not list the views again.
  const std::string self = "information_schema.columns";
  run.DefineRelation(self, CatalogColumnsListing().ToTable());
  Listing list = CatalogColumnsListing();
  for (const ListedName& each : SortedNames(run)) {
    try {
      int position = 0;
      for (const auto& [field, is_nullable, default_sql, key] :
           DescribeRelation(each.name, each.is_temporary, run)) {
        list.Add({"quern", each.schema(), each.name, field.name, ++position, default_sql,
                  is_nullable, field.type.ToString()});
      }
    } catch (const Error& error) {
      // A view whose table or file is gone has no columns.
      if (error.code() != ErrorCode::kInvalid && error.code() != ErrorCode::kIo) throw;
    }
  }
  TableSource columns = list.ToTable();
  run.DefineRelation(self, columns);
  return columns;
}

}  // namespace

Outcome Execute(const sql::Describe& statement, StatementRun& run) {
  Listing list({{"column_name", TypeId::kVarchar},
                {"column_type", TypeId::kVarchar},
                {"null", TypeId::kVarchar},
                {"key", TypeId::kVarchar},
                {"default", TypeId::kVarchar}});
  for (const auto& [field, is_nullable, default_sql, key] :
       statement.query ? DescribeSchema(BindQuery(*statement.query, run).schema)
                       : DescribeRelation(statement.name, run.targets_temporary(), run)) {
    list.Add({field.name, field.type.ToString(), is_nullable, key, default_sql});
  }
  return list.ToOutcome();
}

Outcome Execute(const sql::ShowTables& /*statement*/, StatementRun& run) {
  Listing list({{"name", TypeId::kVarchar}});
  for (const ListedName& each : SortedNames(run)) list.Add({each.name});
  return list.ToOutcome();
}

Outcome Execute(const sql::ShowCreate& statement, StatementRun& run) {
  if (run.client().tenant() && !run.targets_temporary()) CheckShownToTenant(statement, run);
  const Snapshot& snapshot = run.target_snapshot();
  std::string text;
  if (statement.kind == sql::ObjectKind::kMacro) {
    text = SqlOfMacro(snapshot.GetMacro(statement.name));
  } else if (statement.kind == sql::ObjectKind::kView) {
    text = SqlOfView(snapshot.GetView(statement.name));
  } else if (statement.kind == sql::ObjectKind::kTable) {
    text = SqlOfTable(*snapshot.GetTable(statement.name));
  } else {
    const auto [table, rollup] = snapshot.GetRollup(statement.name);
    text = SqlOfRollup(*table, *rollup);
  }
  if (run.targets_temporary()) text.insert(std::string_view("CREATE").size(), " TEMP");
  return Listing({{"sql", TypeId::kVarchar}}).Add({text}).ToOutcome();
}

std::optional<TableSource> InformationSchema(std::string_view name, StatementRun& run) {
  if (SameName(name, "information_schema.tables")) return CatalogTables(run);
  if (SameName(name, "information_schema.table_constraints")) return CatalogKeys(run, false);
  if (SameName(name, "information_schema.key_column_usage")) return CatalogKeys(run, true);
  if (SameName(name, "information_schema.views")) return CatalogViews(run);
  if (SameName(name, "information_schema.columns")) return CatalogColumns(run);
  return std::nullopt;
}

}  // namespace quern::internal
