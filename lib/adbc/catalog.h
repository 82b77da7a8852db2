// What ADBC can ask about a database and its tables.
#pragma once

#include <optional>
#include <span>

#include "quern/quern.hpp"

struct ArrowSchema;

namespace quern::internal::adbc {

// Exports the items with these `codes`, or without them every item that Quern reports.
void ExportInfo(std::optional<std::span<const uint32_t>> codes, ArrowArrayStream* out);

// Null matches everything. The names are patterns, as for LIKE.
struct ObjectFilter {
  int depth = 0;  // 1 for catalogs, 2 with schemas, 3 with tables; any other with columns too.
  const char* catalog = nullptr;
  const char* schema = nullptr;
  const char* table = nullptr;
  const char* const* table_types = nullptr;  // Ends in null.
  const char* column = nullptr;
};
void ExportObjects(Connection& connection, const ObjectFilter& filter, ArrowArrayStream* out);

void ExportTableTypes(ArrowArrayStream* out);

// Throws unless these name Quern's one catalog and one schema. Either may be null or empty.
void CheckPlace(const char* catalog, const char* schema);
// Whether a table, a rollup or a view has this name.
bool HasTable(Connection& connection, std::string_view name);
void CheckHasTable(Connection& connection, std::string_view name);

void ExportTableSchema(Connection& connection, std::string_view table, ArrowSchema* out);
void ExportResultSchema(const Result& result, ArrowSchema* out);

}  // namespace quern::internal::adbc
