#include "statement/listing.h"

#include "column/text.h"
#include "exec/project.h"

namespace quern::internal {
namespace {

std::vector<ColumnDefinition> NullableColumns(const Schema& schema) {
  std::vector<ColumnDefinition> columns;
  for (const auto& [name, type] : schema) columns.push_back({name, type});
  return columns;
}

}  // namespace

Listing::Listing(Schema schema) : schema_(std::move(schema)), rows_(NullableColumns(schema_)) {}

Listing& Listing::Add(ListOf<Value> row) {
  rows_.AddRow(row);
  return *this;
}

Outcome Listing::ToOutcome() { return {schema_, MakeBatchSource(rows_.Take())}; }

TableSource Listing::ToTable() { return TableOfBatches(schema_, rows_.Take()); }

std::string ListedText(const std::string& text) {
  return IsValidUtf8(text) ? text : Datum::Of<std::string_view>(TypeId::kBlob, text).ToString();
}

TableSource TableOfBatches(Schema schema, std::vector<Batch> batches) {
  TableSource table = {.label = "rows in memory", .schema = std::move(schema)};
  for (const Batch& batch : batches) table.rows += static_cast<double>(batch.rows);
  table.open = [batches = std::move(batches)](std::vector<size_t> positions) {
    return PickColumns(MakeBatchSource(batches), std::move(positions));
  };
  return table;
}

}  // namespace quern::internal
