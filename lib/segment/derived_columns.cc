#include "segment/derived_columns.h"

#include <algorithm>
#include <numeric>

#include "function/evaluate.h"

namespace quern::internal {

DerivedColumn StartDerivedColumn(std::string path, Type type, const Context& context) {
  return {.path = std::move(path),
          .type = type,
          .buffer = std::make_unique<ColumnBuffer>(type, context.instruction_set)};
}

EntryDeriver::EntryDeriver(const CodedColumn& source, size_t rows)
    : source_(source),
      rows_(rows),
      entries_(source.dictionary.size() + 1),
      batches_(CeilDiv(entries_, kBatchRows)) {
  std::iota(batches_.begin(), batches_.end(), 0);
}

Vector EntryDeriver::Read(const Vector& values, const PackedNumbers* codes, size_t batch) const {
  const size_t first = batch * kBatchRows;
  std::vector<uint32_t> positions(std::min(kBatchRows, entries_ - first));
  if (codes == nullptr) {
    std::iota(positions.begin(), positions.end(), first);
  } else {
    codes->With(
        [&](const auto* all) { std::copy_n(all + first, positions.size(), positions.begin()); });
  }
  // The code after the last value's is NULL.
  std::vector<uint32_t> null_rows;
  for (uint32_t row = 0; row < positions.size(); ++row) {
    if (positions[row] < values.size()) continue;
    null_rows.push_back(row);
    positions[row] = 0;
  }
  Vector taken = values.Take(positions);
  for (const uint32_t row : null_rows) taken.SetNull(row);
  return taken;
}

void EntryDeriver::FinishEntries(DerivedColumn& column) const {
  column.coded = column.buffer->Finish(batches_, entries_);
}

void EntryDeriver::SpreadToRows(DerivedColumn& column) const {
  PackedNumbers of_rows(rows_, column.coded.coding.null_code);
  of_rows.With([&]<typename Code>(Code* out) {
    std::vector<Code> of_entries(entries_);
    column.coded.codes.With(
        [&](const auto* codes) { std::copy_n(codes, entries_, of_entries.begin()); });
    source_.codes.With([out, table = of_entries.data(), rows = rows_](const auto* entries) {
      for (size_t row = 0; row < rows; ++row) out[row] = table[entries[row]];
    });
  });
  column.coded.codes = std::move(of_rows);
}

DerivedColumn DeriveLengths(const CodedColumn& strings, size_t rows, const Context& context) {
  const ExprPtr length = MakeCall("length", {MakeColumn(0, TypeId::kVarchar)});
  const EntryDeriver deriver(strings, rows);
  DerivedColumn column = StartDerivedColumn(std::string(kLengthPath), length->type, context);
  for (size_t batch = 0; batch < deriver.batches(); ++batch) {
    const Vector entries = deriver.ReadSource(batch);
    column.buffer->Append(batch, Evaluate(*length, {{entries}, entries.size()}, context));
  }
  deriver.FinishEntries(column);
  deriver.SpreadToRows(column);
  return column;
}

}  // namespace quern::internal
