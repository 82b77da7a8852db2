#include "adbc/catalog.h"

#include <algorithm>
#include <map>

#include "adbc/connection.h"
#include "adbc/nested_column.h"
#include "adbc/refusal.h"
#include "api/c/handles.h"
#include "format/arrow/export.h"
#include "sql/parser.h"

namespace quern::internal::adbc {
namespace {

NestedColumn RequiredText(std::string name) {
  return NestedColumn::Required({std::move(name), "u"});
}

NestedColumn ListOfStructs(std::string name, std::vector<NestedColumn> fields) {
  return {std::move(name), "+l", {{"item", "+s", std::move(fields)}}};
}

NestedColumn EmptyInfo() {
  const NestedColumn entries = NestedColumn::Required(
      {"entries", "+s", {NestedColumn::Required({"key", "i"}), {"value", "+l", {{"item", "i"}}}}});
  const NestedColumn value("info_value", "+ud:0,1,2,3,4,5",
                           {{"string_value", "u"},
                            {"bool_value", "b"},
                            {"int64_value", "l"},
                            {"int32_bitmask", "i"},
                            {"string_list", "+l", {{"item", "u"}}},
                            {"int32_to_int32_list_map", "+m", {entries}}});
  return {"", "+s", {NestedColumn::Required({"info_name", "I"}), value}};
}

NestedColumn EmptyObjects() {
  const NestedColumn columns = ListOfStructs("table_columns", {RequiredText("column_name"),
                                                               {"ordinal_position", "i"},
                                                               {"remarks", "u"},
                                                               {"xdbc_data_type", "s"},
                                                               {"xdbc_type_name", "u"},
                                                               {"xdbc_column_size", "i"},
                                                               {"xdbc_decimal_digits", "s"},
                                                               {"xdbc_num_prec_radix", "s"},
                                                               {"xdbc_nullable", "s"},
                                                               {"xdbc_column_def", "u"},
                                                               {"xdbc_sql_data_type", "s"},
                                                               {"xdbc_datetime_sub", "s"},
                                                               {"xdbc_char_octet_length", "i"},
                                                               {"xdbc_is_nullable", "u"},
                                                               {"xdbc_scope_catalog", "u"},
                                                               {"xdbc_scope_schema", "u"},
                                                               {"xdbc_scope_table", "u"},
                                                               {"xdbc_is_autoincrement", "b"},
                                                               {"xdbc_is_generatedcolumn", "b"}});
  const NestedColumn usage =
      ListOfStructs("constraint_column_usage", {{"fk_catalog", "u"},
                                                {"fk_db_schema", "u"},
                                                RequiredText("fk_table"),
                                                RequiredText("fk_column_name")});
  const NestedColumn constraints =
      ListOfStructs("table_constraints",
                    {{"constraint_name", "u"},
                     RequiredText("constraint_type"),
                     NestedColumn::Required({"constraint_column_names", "+l", {{"item", "u"}}}),
                     usage});
  const NestedColumn tables =
      ListOfStructs("db_schema_tables",
                    {RequiredText("table_name"), RequiredText("table_type"), columns, constraints});
  const NestedColumn schemas =
      ListOfStructs("catalog_db_schemas", {{"db_schema_name", "u"}, tables});
  return {"", "+s", {{"catalog_name", "u"}, schemas}};
}

std::string_view PatternOrAll(const char* pattern) { return pattern == nullptr ? "%" : pattern; }

bool Matches(Connection& connection, std::string_view name, const char* pattern) {
  return connection.Query("SELECT ? LIKE ?", {name, PatternOrAll(pattern)}).Get<bool>(0, 0);
}

// `rows` is the result of the query in AddTables.
void AddColumnOfRow(const Result& rows, size_t row, NestedColumn& column) {
  column["column_name"].AddText(rows.Text(row, 2));
  column["ordinal_position"].AddInteger(rows.Get<int64_t>(row, 3));
  column["xdbc_type_name"].AddText(rows.Text(row, 4));
  column["xdbc_is_nullable"].AddText(rows.Text(row, 5));
  column["xdbc_nullable"].AddInteger(rows.Text(row, 5) == "YES");
  if (!rows.IsNull(row, 6)) column["xdbc_column_def"].AddText(rows.Text(row, 6));
  column.EndRow();
}

// The columns of each table's primary key.
using PrimaryKeys = std::map<std::string, std::vector<std::string>>;

PrimaryKeys ListPrimaryKeys(Connection& connection) {
  const Result rows = connection.Query(
      "SELECT table_name, column_name FROM information_schema.key_column_usage "
      "ORDER BY ordinal_position");
  PrimaryKeys keys;
  for (size_t row = 0; row < rows.row_count(); ++row)
    keys[std::string(rows.Text(row, 0))].emplace_back(rows.Text(row, 1));
  return keys;
}

void AddPrimaryKey(const PrimaryKeys& keys, const std::string& table, NestedColumn& constraint) {
  const auto own = keys.find(table);
  if (own == keys.end()) return;
  constraint["constraint_name"].AddText(table + "_pkey");
  constraint["constraint_type"].AddText("PRIMARY KEY");
  NestedColumn& names = constraint["constraint_column_names"];
  for (const std::string& column : own->second) names.item().AddText(column);
  names.EndRow();
  constraint.EndRow();
}

void AddTables(Connection& connection, const ObjectFilter& filter, NestedColumn& tables) {
  const bool has_columns = filter.depth != 3;
  const Result rows = connection.Query(
      "SELECT t.table_name, table_type, column_name, ordinal_position, data_type, is_nullable, "
      "column_default FROM information_schema.tables t LEFT JOIN information_schema.columns c "
      "ON c.table_name = t.table_name AND column_name LIKE ? WHERE t.table_name LIKE ? "
      "ORDER BY t.table_name, ordinal_position",
      {PatternOrAll(filter.column), PatternOrAll(filter.table)});
  const std::vector<std::string> types = FromC(filter.table_types);
  const PrimaryKeys keys = has_columns ? ListPrimaryKeys(connection) : PrimaryKeys();
  NestedColumn& table = tables.item();
  for (size_t row = 0; row < rows.row_count(); ++row) {
    if (filter.table_types != nullptr && std::ranges::count(types, rows.Text(row, 1)) == 0)
      continue;
    if (has_columns && !rows.IsNull(row, 2))
      AddColumnOfRow(rows, row, table["table_columns"].item());
    if (row + 1 < rows.row_count() && rows.Text(row + 1, 0) == rows.Text(row, 0)) continue;
    table["table_name"].AddText(rows.Text(row, 0));
    table["table_type"].AddText(rows.Text(row, 1));
    if (has_columns) {
      table["table_columns"].EndRow();
      AddPrimaryKey(keys, std::string(rows.Text(row, 0)), table["table_constraints"].item());
      table["table_constraints"].EndRow();
    }
    table.EndRow();
  }
  tables.EndRow();
}

void AddSchemas(Connection& connection, const ObjectFilter& filter, NestedColumn& schemas) {
  if (Matches(connection, kSchemaName, filter.schema)) {
    schemas.item()["db_schema_name"].AddText(kSchemaName);
    if (filter.depth != 2) AddTables(connection, filter, schemas.item()["db_schema_tables"]);
    schemas.item().EndRow();
  }
  schemas.EndRow();
}

}  // namespace

void ExportInfo(std::optional<std::span<const uint32_t>> codes, ArrowArrayStream* out) {
  NestedColumn info = EmptyInfo();
  const auto add = [&](uint32_t code, std::string_view member, const auto& value) {
    if (codes && std::ranges::count(*codes, code) == 0) return;
    info["info_name"].AddInteger(code);
    NestedColumn& place = info["info_value"].Choose(member);
    if constexpr (requires { place.AddText(value); }) {
      place.AddText(value);
    } else {
      place.AddInteger(value);
    }
    info.EndRow();
  };
  // The vendor's name and version, and whether it takes SQL and Substrait.
  add(0, "string_value", "Quern");
  add(1, "string_value", Version());
  add(3, "bool_value", true);
  add(4, "bool_value", false);
  // The driver's name and version, and that of ADBC.
  add(100, "string_value", "Quern ADBC driver");
  add(101, "string_value", Version());
  add(103, "int64_value", kVersion11);
  info.Export(out);
}

void ExportObjects(Connection& connection, const ObjectFilter& filter, ArrowArrayStream* out) {
  NestedColumn catalogs = EmptyObjects();
  if (Matches(connection, kCatalogName, filter.catalog)) {
    catalogs["catalog_name"].AddText(kCatalogName);
    if (filter.depth != 1) AddSchemas(connection, filter, catalogs["catalog_db_schemas"]);
    catalogs.EndRow();
  }
  catalogs.Export(out);
}

void ExportTableTypes(ArrowArrayStream* out) {
  NestedColumn types("", "+s", {RequiredText("table_type")});
  for (const std::string_view type : {"BASE TABLE", "ROLLUP", "VIEW"}) {
    types["table_type"].AddText(type);
    types.EndRow();
  }
  types.Export(out);
}

void CheckPlace(const char* catalog, const char* schema) {
  for (const auto& [given, only] :
       {std::pair(FromC(catalog), kCatalogName), std::pair(FromC(schema), kSchemaName)}) {
    if (given.empty() || SameName(given, only)) continue;
    throw Refusal(Status::kNotFound, "there is no ", Quoted(given), "; every table is in ",
                  kCatalogName, '.', kSchemaName);
  }
}

bool HasTable(Connection& connection, std::string_view name) {
  const Result tables = connection.Query("SHOW TABLES");
  return std::ranges::any_of(tables.Column<std::string_view>(0),
                             [&](std::string_view table) { return SameName(table, name); });
}

void CheckHasTable(Connection& connection, std::string_view name) {
  if (HasTable(connection, name)) return;
  throw Refusal(Status::kNotFound, "there is no table ", Quoted(name));
}

void ExportTableSchema(Connection& connection, std::string_view table, ArrowSchema* out) {
  CheckHasTable(connection, table);
  ExportResultSchema(connection.Query(Concat("FROM ", sql::QuoteName(table), " WHERE false")), out);
}

void ExportResultSchema(const Result& result, ArrowSchema* out) {
  Schema schema;
  for (size_t c = 0; c < result.column_count(); ++c) {
    schema.push_back({result.column_name(c), result.column_type(c)});
  }
  ExportArrowSchema(schema, out);
}

}  // namespace quern::internal::adbc
