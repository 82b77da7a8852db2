#include "catalog/tail.h"

#include <algorithm>
#include <numeric>

#include "base/mutex.h"
#include "catalog/tail_keys.h"
#include "column/vector_builder.h"

namespace quern::internal {

// Grows in place, so that a small commit copies only its own rows. Whichever copy of the tail holds
// all of it may add to it.
struct Tail::OpenChunk {
  explicit OpenChunk(const Batch& shape) {
    columns.reserve(shape.columns.size());
    for (const Vector& column : shape.columns) columns.emplace_back(column.type());
  }

  void Add(const Batch& chunk) {
    // Counted first: if an append fails and leaves the columns uneven, no tail has this many rows,
    // so none adds to this chunk again.
    rows += chunk.rows;
    for (size_t i = 0; i < columns.size(); ++i) columns[i].Append(chunk.columns[i]);
  }

  Batch View(size_t first, size_t end) const {
    Batch view{.rows = end - first};
    view.columns.reserve(columns.size());
    for (const VectorBuilder& column : columns) {
      view.columns.push_back(column.View().Slice(first, view.rows));
    }
    return view;
  }

  // Held around every use, unless the chunk is new and so not shared yet.
  Mutex mutex;
  std::vector<VectorBuilder> columns;
  size_t rows = 0;
  const std::shared_ptr<TailChunkKeys> keys = std::make_shared<TailChunkKeys>();
};

std::vector<Batch> Tail::ChunksFrom(size_t first_row) const {
  std::vector<Batch> chunks;
  if (first_row < rows_ - open_rows_) {
    for (const Batch& chunk : *closed_) {
      if (first_row < chunk.rows) chunks.push_back(chunk.Slice(first_row, chunk.rows - first_row));
      first_row -= std::min(first_row, chunk.rows);
    }
  } else {
    first_row -= rows_ - open_rows_;
  }
  if (first_row < open_rows_) {
    const MutexLock lock(open_->mutex);
    chunks.push_back(open_->View(first_row, open_rows_));
  }
  return chunks;
}

std::vector<Batch> Tail::BatchesFrom(size_t first_row) const {
  std::vector<Batch> batches = ChunksFrom(first_row);
  for (Batch& batch : batches) batch.columns.pop_back();
  return batches;
}

std::vector<Batch> Tail::BatchesOf(std::span<const size_t> columns) const {
  std::vector<Batch> batches;
  const auto add = [&](size_t rows, auto column_at) {
    Batch& batch = batches.emplace_back(Batch{.rows = rows});
    batch.columns.reserve(columns.size());
    for (const size_t c : columns) batch.columns.push_back(column_at(c));
  };
  for (size_t i = 0; closed_ != nullptr && i < closed_->size(); ++i) {
    add((*closed_)[i].rows, [&](size_t c) { return (*closed_)[i].columns[c]; });
  }
  if (open_rows_ > 0) {
    const MutexLock lock(open_->mutex);
    add(open_rows_, [&](size_t c) { return open_->columns[c].View().Slice(0, open_rows_); });
  }
  return batches;
}

void Tail::ForEachChunk(absl::FunctionRef<void(const Batch&, TailChunkKeys&)> visit) const {
  if (closed_ != nullptr) {
    for (const ClosedChunk& chunk : *closed_) visit(chunk, *chunk.keys);
  }
  if (open_rows_ > 0) visit(ChunksFrom(rows_ - open_rows_).front(), *open_->keys);
}

TimeSpan Tail::SpanOf(size_t column) const {
  const auto range = std::ranges::find(time_ranges_, column, &TimeRange::column);
  if (range == time_ranges_.end()) return {kEndOfTime, kStartOfTime};
  return {range->least * range->unit, range->greatest * range->unit + 1};
}

std::vector<int64_t> Tail::Serials() const {
  std::vector<int64_t> serials;
  serials.reserve(rows_);
  for (const Batch& chunk : ChunksFrom(0)) {
    const auto* values = chunk.columns.back().values<int64_t>();
    serials.insert(serials.end(), values, values + chunk.rows);
  }
  return serials;
}

std::vector<int64_t> Tail::SerialsAt(Rows positions) const {
  if (positions.empty()) return {};
  std::vector<int64_t> serials = Serials();
  for (size_t i = 0; i < positions.size(); ++i) serials[i] = serials[positions[i]];
  serials.resize(positions.size());
  return serials;
}

void Tail::Append(const Batch& batch) {
  Batch chunk = batch;
  auto* serials = chunk.columns.emplace_back(Vector::Flat(TypeId::kBigInt, batch.rows))
                      .mutable_values<int64_t>();
  std::iota(serials, serials + batch.rows, next_serial_);
  next_serial_ += static_cast<int64_t>(batch.rows);
  AppendChunk(chunk);
}

void Tail::AppendChunk(const Batch& chunk) {
  for (size_t done = 0; done < chunk.rows;) {
    const size_t count = std::min(chunk.rows - done, kTailChunkRows - open_rows_);
    if (open_ == nullptr) open_ = std::make_shared<OpenChunk>(chunk);
    const std::shared_ptr<OpenChunk> shared = open_;
    const MutexLock lock(shared->mutex);
    if (shared->rows != open_rows_) {
      open_ = std::make_shared<OpenChunk>(chunk);
      open_->Add(shared->View(0, open_rows_));
    }
    open_->Add(count == chunk.rows ? chunk : chunk.Slice(done, count));
    Count(open_->View(open_rows_, open_rows_ + count));
    open_rows_ += count;
    done += count;
    if (open_rows_ == kTailChunkRows) Close({open_->View(0, open_rows_), open_->keys});
  }
}

void Tail::Count(const Batch& added) {
  for (size_t c = 0; rows_ == 0 && c < added.columns.size(); ++c) {
    const Type type = added.columns[c].type();
    if (IsTime(type)) time_ranges_.push_back({c, type == TypeId::kDate ? kMicrosPerDay : 1});
  }
  for (TimeRange& range : time_ranges_) {
    for (const int64_t time :
         std::span(added.columns[range.column].values<int64_t>(), added.rows)) {
      range.least = std::min(range.least, time);
      range.greatest = std::max(range.greatest, time);
    }
  }
  rows_ += added.rows;
  bytes_ += added.Bytes();
}

void Tail::Close(ClosedChunk chunk) {
  auto closed = closed_ == nullptr ? std::make_shared<std::vector<ClosedChunk>>()
                                   : std::make_shared<std::vector<ClosedChunk>>(*closed_);
  closed->push_back(std::move(chunk));
  closed_ = std::move(closed);
  open_ = nullptr;
  open_rows_ = 0;
}

void Tail::Clear() {
  closed_ = nullptr;
  open_ = nullptr;
  open_rows_ = rows_ = bytes_ = 0;
  time_ranges_.clear();
}

void Tail::RemoveAll() {
  Clear();
  ++removals_;
}

void Tail::Remove(Rows positions) {
  if (positions.empty()) return;
  const std::vector<Batch> chunks = ChunksFrom(0);
  const std::shared_ptr<const std::vector<ClosedChunk>> closed = closed_;
  RemoveAll();
  auto next = positions.begin();
  uint32_t position = 0;
  std::vector<uint32_t> kept;
  for (const Batch& chunk : chunks) {
    kept.clear();
    for (uint32_t row = 0; row < chunk.rows; ++row, ++position) {
      if (next != positions.end() && *next == position) {
        ++next;
      } else {
        kept.push_back(row);
      }
    }
    if (kept.empty()) continue;
    if (&chunk == &chunks.back()) return AppendChunk(chunk.Take(kept));
    ClosedChunk rest = kept.size() == chunk.rows
                           ? (*closed)[&chunk - chunks.data()]
                           : ClosedChunk{chunk.Take(kept), std::make_shared<TailChunkKeys>()};
    Count(rest);
    Close(std::move(rest));
  }
}

void Tail::Convert(absl::FunctionRef<Batch(const Batch&)> convert) {
  std::vector<Batch> chunks = ChunksFrom(0);
  Clear();
  for (Batch& chunk : chunks) {
    Vector serials = std::move(chunk.columns.back());
    chunk.columns.pop_back();
    Batch converted = convert(chunk);
    converted.columns.push_back(std::move(serials));
    AppendChunk(converted);
  }
}

std::vector<uint32_t> Tail::RemovedSince(const Tail& earlier) const {
  std::vector<uint32_t> removed;
  if (removals_ == earlier.removals_ || earlier.rows_ == 0) return removed;
  const std::vector<int64_t> before = earlier.Serials();
  const std::vector<int64_t> after = Serials();
  size_t matched = 0;
  for (uint32_t position = 0; position < before.size(); ++position) {
    if (matched < after.size() && after[matched] == before[position]) {
      ++matched;
    } else {
      removed.push_back(position);
    }
  }
  return removed;
}

std::optional<std::vector<uint32_t>> Tail::Find(std::span<const int64_t> serials) const {
  std::vector<uint32_t> found;
  if (serials.empty()) return found;
  found.reserve(serials.size());
  uint32_t position = 0;
  for (const Batch& chunk : ChunksFrom(0)) {
    for (const int64_t serial : std::span(chunk.columns.back().values<int64_t>(), chunk.rows)) {
      if (serial == serials[found.size()]) found.push_back(position);
      if (found.size() == serials.size()) return found;
      ++position;
    }
  }
  return std::nullopt;
}

}  // namespace quern::internal
