#include "api/definition_sql.h"

#include <algorithm>

#include "base/error.h"

namespace quern::internal {
namespace {

std::string Enclosed(std::string_view text, char quote) {
  std::string out(1, quote);
  for (const char c : text) out.append(c == quote ? 2 : 1, c);
  return out + quote;
}

std::string SqlName(std::string_view name) { return Enclosed(name, '"'); }
std::string SqlText(std::string_view text) { return Enclosed(text, '\''); }

// Such as ` CLUSTER BY (a, b)`; nothing if there are no items.
std::string Clause(std::string_view keyword, std::span<const std::string> items) {
  return items.empty() ? "" : Concat(keyword, " (", Join(items, ", "), ")");
}

std::string LayoutClauses(std::vector<std::string> cluster_by, const std::string& retention,
                          std::vector<std::string> options = {}) {
  std::transform(cluster_by.begin(), cluster_by.end(), cluster_by.begin(), SqlName);
  if (!retention.empty()) options.push_back("retention = " + SqlText(retention));
  return Clause(" CLUSTER BY", cluster_by) + Clause(" WITH", options);
}

}  // namespace

std::string CreateTableSql(const TableDefinition& table) {
  if (table.columns.empty()) {
    Fail(ErrorCode::kInvalid, "the table ", Quoted(table.name), " needs at least one column");
  }
  std::vector<std::string> columns;
  for (const auto& [name, type, not_null] : table.columns) {
    columns.push_back(Concat(SqlName(name), " ", type, not_null ? " NOT NULL" : ""));
  }
  std::vector<std::string> key = table.primary_key;
  std::transform(key.begin(), key.end(), key.begin(), SqlName);
  if (!key.empty()) columns.push_back(Clause("PRIMARY KEY", key));
  std::string sql = Clause("CREATE TABLE " + SqlName(table.name), columns);
  if (!table.time_column.empty()) {
    sql +=
        Concat(" PARTITION BY ", SqlName(table.partition_by), "(", SqlName(table.time_column), ")");
  }
  std::vector<std::string> options;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) options.push_back(Concat(name, " = ", SqlText(value)));
  };
  if (!table.keep_events) options.emplace_back("keep_events = false");
  add("on_conflict", table.on_conflict);
  add("version", table.version);
  add("key_retention", table.key_retention);
  return sql + LayoutClauses(table.cluster_by, table.retention, std::move(options));
}

std::string CreateRollupSql(const RollupDefinition& rollup, std::string_view time_column) {
  std::vector<std::string> outputs;
  if (!rollup.bucket.empty()) {
    if (time_column.empty()) {
      Fail(ErrorCode::kInvalid, "the rollup ", Quoted(rollup.name), " can have no bucket, since ",
           Quoted(rollup.table), " has no time column");
    }
    const std::string time = SqlName(time_column);
    outputs.push_back(Concat("date_trunc(", SqlText(rollup.bucket), ", ", time, ") AS ", time));
  }
  for (const std::string& key : rollup.keys) outputs.push_back(SqlName(key));
  for (const auto& [name, function, column] : rollup.measures) {
    outputs.push_back(Concat(SqlName(function), "(", column.empty() ? "*" : SqlName(column),
                             ") AS ", SqlName(name)));
  }
  if (outputs.empty()) {
    Fail(ErrorCode::kInvalid, "the rollup ", Quoted(rollup.name),
         " needs a bucket, key or measure");
  }
  return Concat("CREATE ROLLUP ", SqlName(rollup.name),
                LayoutClauses(rollup.cluster_by, rollup.retention), " AS SELECT ",
                Join(outputs, ", "), " FROM ", SqlName(rollup.table), " GROUP BY ALL");
}

}  // namespace quern::internal
