#include "exec/scan/tail_scan.h"

#include <algorithm>
#include <numeric>

#include "function/evaluate.h"

namespace quern::internal {
namespace {

std::vector<uint32_t> RowsInSpans(const Vector& times, std::span<const TimeSpan> spans) {
  const int64_t unit = times.type() == TypeId::kDate ? kMicrosPerDay : 1;
  std::vector<uint32_t> rows;
  rows.reserve(times.size());
  for (uint32_t row = 0; row < times.size(); ++row) {
    const int64_t time = unit * times.At<int64_t>(row);
    const auto span = std::partition_point(spans.begin(), spans.end(),
                                           [time](TimeSpan s) { return s.to <= time; });
    if (span != spans.end() && span->from <= time) rows.push_back(row);
  }
  return rows;
}

}  // namespace

TailScan::TailScan(const ScanSpec& spec) : spec_(spec) {
  const auto by_position = [this](const ExprPtr& expr) {
    return RenumberColumns(expr, [this](ColumnId id) { return PositionOf(id); });
  };
  for (const ExprPtr& condition : spec.conditions) conditions_.push_back(by_position(condition));
  std::stable_partition(conditions_.begin(), conditions_.end(),
                        [](const ExprPtr& condition) { return !condition->can_fail; });
  for (const ExprPtr& output : spec.outputs) outputs_.push_back(by_position(output));
  if (spec.time_column && (spec.spans.size() != 1 || spec.spans[0] != TimeSpan{})) {
    time_ = PositionOf(*spec.time_column);
  }
  int64_t row_id = spec.segments == nullptr ? 0 : static_cast<int64_t>(spec.segments->size()) << 32;
  for (const Batch& batch : spec.tail) {
    first_row_ids_.push_back(std::exchange(row_id, row_id + static_cast<int64_t>(batch.rows)));
  }
}

ColumnId TailScan::PositionOf(ColumnId id) {
  const auto position =
      static_cast<ColumnId>(std::find(read_.begin(), read_.end(), id) - read_.begin());
  if (position == read_.size()) {
    read_.push_back(id);
    sources_.push_back(std::find_if(spec_.columns.begin(), spec_.columns.end(),
                                    [id](const StoredColumn& column) { return column.id == id; }) -
                       spec_.columns.begin());
  }
  return position;
}

Vector TailScan::RowIds(size_t number) const {
  Vector ids = Vector::Flat(TypeId::kBigInt, spec_.tail[number].rows);
  auto* values = ids.mutable_values<int64_t>();
  std::iota(values, values + ids.size(), first_row_ids_[number]);
  return ids;
}

Batch TailScan::Read(size_t number, const Context& context) const {
  const Batch& whole = spec_.tail[number];
  Batch input = {.rows = whole.rows};
  for (size_t i = 0; i < read_.size(); ++i) {
    input.columns.push_back(read_[i] == kRowIdColumn ? RowIds(number) : whole.columns[sources_[i]]);
  }
  const auto keep = [&](Rows rows) {
    if (rows.size() < input.rows) input = input.Take(rows);
  };
  if (spec_.spans.empty()) keep({});  // Also where there is no time column.
  for (const ExprPtr& condition : conditions_) {
    if (condition->can_fail && time_) keep(RowsInSpans(input.columns[*time_], spec_.spans));
    if (input.rows > 0) keep(SelectRows(*condition, input, context));
  }
  if (time_) keep(RowsInSpans(input.columns[*time_], spec_.spans));

  Batch output = {.rows = input.rows};
  if (input.rows == 0) return output;
  for (const ExprPtr& expr : outputs_) output.columns.push_back(Evaluate(*expr, input, context));
  return output;
}

}  // namespace quern::internal
