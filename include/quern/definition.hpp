// Tables and rollups as values, for hosts that would rather not put SQL text together.
//
//   connection.CreateTable({.name = "hits",
//                           .columns = {{"ts", TypeId::kTimestamp}, {"site", TypeId::kVarchar}},
//                           .time_column = "ts"});
//   connection.CreateRollup({.name = "hits_hourly",
//                            .table = "hits",
//                            .bucket = "hour",
//                            .keys = {"site"},
//                            .measures = {{"hits", "count"}}});
#pragma once

#include <string>
#include <vector>

#include "quern/type.hpp"

namespace quern {

struct ColumnDefinition {
  std::string name;
  Type type;
  bool not_null = false;
};

struct TableDefinition {
  std::string name;
  std::vector<ColumnDefinition> columns;
  std::string time_column{};         // Empty for an ordinary table.
  std::string partition_by = "day";  // "hour", "day", "week", "month" or "year".
  std::vector<std::string> cluster_by{};
  std::string retention{};  // Such as "7 days"; empty for ever.
  bool keep_events = true;
  std::vector<std::string> primary_key{};  // Columns; empty for a table without a key.
  std::string on_conflict{};               // "error", which is the default, "ignore" or "replace".
  std::string version{};                   // A column. Only a greater version replaces a row.
  std::string key_retention{};             // Such as "35 days".
};

// `function(column) AS name`.
struct Measure {
  std::string name;
  std::string function;  // Any aggregate of one argument, such as "sum" or "hll_sketch".
  std::string column{};  // Empty for count(*).
};

struct RollupDefinition {
  std::string name;
  std::string table;
  // A unit of date_trunc, such as "hour". The rollup's first column is the table's time column, cut
  // to that unit and under its own name. Empty if the table has no time column.
  std::string bucket{};
  std::vector<std::string> keys{};  // Columns of the table.
  std::vector<Measure> measures{};
  std::vector<std::string> cluster_by{};
  std::string retention{};
};

}  // namespace quern
