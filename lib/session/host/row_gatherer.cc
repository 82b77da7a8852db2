#include "session/host/row_gatherer.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "column/refused_row.h"
#include "session/host/host_values.h"

namespace quern::internal {
namespace {

constexpr size_t kMostKeptBytes = 64 << 10;

ColumnView SliceOf(const ColumnView& column, size_t first, size_t count) {
  const std::span<const uint8_t> nulls = column.nulls();
  return std::visit(
      [&](auto values) {
        return ColumnView(values.subspan(first, count),
                          nulls.empty() ? nulls : nulls.subspan(first, count));
      },
      column.values());
}

}  // namespace

RowGatherer::RowGatherer(std::vector<ColumnDefinition> columns)
    : columns_(std::move(columns)), repeated_(columns_.size()) {
  for (const ColumnDefinition& column : columns_) pending_.emplace_back(column.type);
}

void RowGatherer::AddRow(std::span<const Value> row) {
  CheckWidth(row.size(), "values");
  for (const Value& value : row) {
    if (const auto* text = std::get_if<std::string_view>(&value.variant())) {
      __builtin_prefetch(text->data());
    }
  }
  if (TryAddSingleRow(row)) return;
  MoveSingleRowToPending();
  const size_t size = pending_[0].size();
  try {
    for (size_t c = 0; c < row.size(); ++c) {
      NamingColumnIn(columns_[c].name, [&] { AddValue(row[c], pending_[c]); });
      if (columns_[c].not_null && pending_[c].IsNull(size)) RefuseNullIn(columns_[c].name);
    }
  } catch (...) {
    for (VectorBuilder& column : pending_) column.Truncate(size);
    throw;
  }
  ++rows_;
}

void RowGatherer::AddColumns(std::span<const ColumnView> columns) {
  CheckWidth(columns.size(), "arrays");
  Batch batch = {.rows = SizeOf(columns[0])};
  for (size_t c = 0; c < columns.size(); ++c) {
    const ColumnDefinition& column = columns_[c];
    if (SizeOf(columns[c]) != batch.rows) {
      Fail(ErrorCode::kInvalid, "column ", Quoted(column.name), " has ", SizeOf(columns[c]),
           " values and ", Quoted(columns_[0].name), " has ", batch.rows,
           "; all must be of one length");
    }
    NamingColumnIn(column.name, [&] { CheckNullMarks(columns[c]); });
    batch.columns.push_back(NamingRowIn(batch.rows, 0, [&](size_t first, size_t count) {
      return Convert(c, SliceOf(columns[c], first, count));
    }));
  }
  if (batch.rows == 0) return;
  FinishPendingRows();
  rows_ += batch.rows;
  batches_.push_back(std::move(batch));
}

Vector RowGatherer::Convert(size_t c, const ColumnView& values) {
  const ColumnDefinition& column = columns_[c];
  if (column.not_null && std::ranges::any_of(values.nulls(), std::identity())) {
    RefuseNullIn(column.name);
  }
  return NamingColumnIn(column.name, [&] {
    const auto coded = column.type == TypeId::kVarchar ? repeated_[c].Code(values) : std::nullopt;
    return coded ? *coded : ToVector(values, column.type, {});
  });
}

void RowGatherer::AddBatches(std::span<const Batch> batches) {
  for (const Batch& batch : batches) {
    for (size_t c = 0; c < columns_.size(); ++c) {
      if (columns_[c].not_null) RequireNoNulls(batch.columns[c], columns_[c].name);
    }
  }
  MoveSingleRowToPending();
  for (const Batch& batch : batches) {
    for (size_t c = 0; c < columns_.size(); ++c) pending_[c].Append(batch.columns[c]);
    rows_ += batch.rows;
  }
}

bool RowGatherer::IsFull() const {
  constexpr size_t kFullBytes = 4 << 20;
  if (has_single_row_) return false;
  return rows_ >= kBatchRows || PendingBytes() >= kFullBytes || !batches_.empty();
}

size_t RowGatherer::PendingBytes() const {
  size_t bytes = 0;
  for (const VectorBuilder& column : pending_) bytes += column.Bytes();
  return bytes;
}

std::vector<Batch> RowGatherer::Take() {
  FinishPendingRows();
  rows_ = 0;
  return std::exchange(batches_, {});
}

void RowGatherer::Clear() noexcept {
  const auto has_more = [this](const VectorBuilder& column) { return column.size() > given_; };
  if (std::ranges::any_of(pending_, has_more)) DropPendingRows();
  batches_.clear();
  has_single_row_ = false;
  rows_ = 0;
}

void RowGatherer::DropPendingRows() noexcept {
  for (VectorBuilder& column : pending_) column = VectorBuilder(column.type());
  given_ = 0;
}

void RowGatherer::CheckWidth(size_t width, std::string_view of_what) const {
  if (width == columns_.size()) return;
  std::vector<std::string> names;
  for (const ColumnDefinition& column : columns_) names.push_back(Quoted(column.name));
  Fail(ErrorCode::kInvalid, width, " ", of_what, " were given for the ", names.size(), " columns ",
       Join(names, ", "));
}

bool RowGatherer::TryAddSingleRow(std::span<const Value> row) {
  if (rows_ > 0 || !expects_single_row_) return false;
  if (single_row_ == nullptr) single_row_ = std::make_unique<SingleRowBuffer>(columns_);
  has_single_row_ = single_row_->TrySet(row);
  rows_ = has_single_row_;
  return has_single_row_;
}

void RowGatherer::MoveSingleRowToPending() {
  if (!has_single_row_) return;
  // Built on the side, so that running out of memory half way changes nothing.
  std::vector<VectorBuilder> pending;
  for (const Vector& cell : single_row_->batch().columns)
    pending.emplace_back(cell.type()).Append(cell);
  pending_ = std::move(pending);
  given_ = 0;
  has_single_row_ = expects_single_row_ = false;
}

void RowGatherer::FinishPendingRows() {
  MoveSingleRowToPending();
  if (pending_[0].size() == given_) return;
  Batch& batch = batches_.emplace_back(Batch{.rows = pending_[0].size() - given_});
  batch.columns.reserve(pending_.size());
  for (const VectorBuilder& column : pending_) batch.columns.push_back(column.View(given_));
  given_ += batch.rows;
  if (PendingBytes() > kMostKeptBytes) DropPendingRows();
}

bool RowGatherer::OfferFewRows(absl::FunctionRef<bool(const Batch&)> copy) {
  constexpr size_t kFewRows = 64;
  if (rows_ == 0 || rows_ > kFewRows || !batches_.empty()) return false;
  if (has_single_row_) {
    if (!copy(single_row_->batch())) return false;
    has_single_row_ = false;
    rows_ = 0;
    return true;
  }
  lent_.rows = rows_;
  lent_.columns.resize(pending_.size());
  for (size_t c = 0; c < pending_.size(); ++c) pending_[c].Lend(given_, lent_.columns[c]);
  if (!copy(lent_)) return false;
  expects_single_row_ = rows_ == 1;
  if (given_ > 0) DropPendingRows();
  for (VectorBuilder& column : pending_) {
    column.Truncate(0);
    if (column.Bytes() > kMostKeptBytes) column = VectorBuilder(column.type());
  }
  rows_ = 0;
  return true;
}

}  // namespace quern::internal
