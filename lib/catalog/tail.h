// Events that are committed, or written by the reading transaction, but not in any layout's
// segments yet. They are here even if the table keeps no events.
#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/time_grain.h"
#include "column/batch.h"

namespace quern::internal {

class TailChunkKeys;

// A value whose copies are cheap, and share rows. Each row has a serial number, by which a change
// that was worked out on one copy finds its rows in a later one. Serials are not stored.
class Tail {
 public:
  size_t rows() const { return rows_; }
  size_t bytes() const { return bytes_; }

  // With the table's columns as they are today, in order.
  std::vector<Batch> Batches() const { return BatchesFrom(0); }
  std::vector<Batch> BatchesFrom(size_t first_row) const;
  // With only the columns at these positions.
  std::vector<Batch> BatchesOf(std::span<const size_t> columns) const;
  // Calls `visit` with each chunk of rows, which may have more columns after the table's, and the
  // index of its keys. Copies of the tail share those indexes.
  void ForEachChunk(absl::FunctionRef<void(const Batch&, TailChunkKeys&)> visit) const;
  // These go up from row to row.
  std::vector<int64_t> Serials() const;
  std::vector<int64_t> SerialsAt(Rows positions) const;
  // The least span that holds a DATE or TIMESTAMP column that is never NULL.
  TimeSpan SpanOf(size_t column) const;

  // Copies the rows.
  void Append(const Batch& batch);
  // `positions` go up.
  void Remove(Rows positions);
  void RemoveAll();
  // Gives every row other columns.
  void Convert(absl::FunctionRef<Batch(const Batch&)> convert);

  // Where those of `earlier`'s rows that this tail lacks are in `earlier`. This tail was made from
  // it, so the others are its first rows.
  std::vector<uint32_t> RemovedSince(const Tail& earlier) const;
  // Where the rows with these serials are, which go up. Nothing unless all are still here.
  std::optional<std::vector<uint32_t>> Find(std::span<const int64_t> serials) const;

 private:
  struct OpenChunk;
  struct ClosedChunk : Batch {
    std::shared_ptr<TailChunkKeys> keys;
  };
  struct TimeRange {
    size_t column;
    int64_t unit;  // Of the two values, in microseconds.
    int64_t least = kEndOfTime;
    int64_t greatest = kStartOfTime;
  };

  // Chunks have the serials as one more column.
  std::vector<Batch> ChunksFrom(size_t first_row) const;
  void AppendChunk(const Batch& chunk);
  void Count(const Batch& added);
  void Close(ClosedChunk chunk);
  void Clear();

  std::shared_ptr<const std::vector<ClosedChunk>> closed_;
  std::shared_ptr<OpenChunk> open_;
  size_t open_rows_ = 0;  // This copy's part of `open_`, to which later copies may have added.
  size_t rows_ = 0;
  size_t bytes_ = 0;
  absl::InlinedVector<TimeRange, 1> time_ranges_;
  uint64_t removals_ = 0;
  int64_t next_serial_ = 0;
};

}  // namespace quern::internal
