#include "statement/describe.h"

#include <algorithm>

#include "base/error.h"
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
    columns.push_back(std::move(column));
  }
  return columns;
}

std::vector<DescribedColumn> DescribeRelation(std::string_view name, StatementRun& run) {
  if (const auto table = run.snapshot().FindTable(name)) return DescribeTable(*table);
  sql::Select all;
  all.items.push_back({{sql::Star{}}});
  all.from = std::make_unique<sql::From>(sql::From{sql::TableName{std::string(name)}});
  return DescribeSchema(BindQuery({.body = std::move(all)}, run).schema);
}

std::vector<std::string> SortedNames(const Snapshot& snapshot) {
  std::vector<std::string> names = snapshot.Names();
  std::sort(names.begin(), names.end());
  return names;
}

Schema CatalogViewSchema(std::initializer_list<Field> own) {
  Schema schema = {{"table_catalog", TypeId::kVarchar},
                   {"table_schema", TypeId::kVarchar},
                   {"table_name", TypeId::kVarchar}};
  schema.insert(schema.end(), own);
  return schema;
}

TableSource CatalogTables(const Snapshot& snapshot) {
  Listing list(CatalogViewSchema({{"table_type", TypeId::kVarchar}}));
  for (const std::string& name : SortedNames(snapshot)) {
    const std::string_view derived = snapshot.FindView(name) ? "VIEW" : "ROLLUP";
    list.Add({"quern", "main", name, snapshot.FindTable(name) ? "BASE TABLE" : derived});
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
  for (const std::string& name : SortedNames(run.snapshot())) {
    try {
      int position = 0;
      for (const auto& [field, is_nullable, default_sql, key] : DescribeRelation(name, run)) {
        list.Add({"quern", "main", name, field.name, ++position, default_sql, is_nullable,
                  field.type.ToString()});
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
                       : DescribeRelation(statement.name, run)) {
    list.Add({field.name, field.type.ToString(), is_nullable, key, default_sql});
  }
  return list.ToOutcome();
}

Outcome Execute(const sql::ShowTables& /*statement*/, StatementRun& run) {
  Listing list({{"name", TypeId::kVarchar}});
  for (const std::string& name : SortedNames(run.snapshot())) list.Add({name});
  return list.ToOutcome();
}

Outcome Execute(const sql::ShowCreate& statement, StatementRun& run) {
  const Snapshot& snapshot = run.snapshot();
  std::string text;
  if (statement.kind == sql::ObjectKind::kView) {
    text = SqlOfView(snapshot.GetView(statement.name));
  } else if (statement.kind == sql::ObjectKind::kTable) {
    text = SqlOfTable(*snapshot.GetTable(statement.name));
  } else {
    const auto [table, rollup] = snapshot.GetRollup(statement.name);
    text = SqlOfRollup(*table, *rollup);
  }
  return Listing({{"sql", TypeId::kVarchar}}).Add({text}).ToOutcome();
}

std::optional<TableSource> InformationSchema(std::string_view name, StatementRun& run) {
  if (SameName(name, "information_schema.tables")) return CatalogTables(run.snapshot());
  if (SameName(name, "information_schema.columns")) return CatalogColumns(run);
  return std::nullopt;
}

}  // namespace quern::internal
