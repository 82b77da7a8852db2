// The events that a transaction has appended to one table.
#pragma once

#include "ingest/load_queue.h"
#include "log/storage.h"

namespace quern::internal {

struct WriteCount {
  uint64_t rows = 0;
  uint64_t expired = 0;  // Those of `rows` whose time no layout covers.
  // For a table with a key: those of `rows` that were left out, and that replaced another row.
  uint64_t duplicates = 0;
  uint64_t replaced = 0;

  WriteCount& operator+=(const WriteCount& other);
  WriteCount& operator-=(const WriteCount& other);
};

// Rows come in by one of two routes. A few are held as they are, for the log and the tail. Many
// make a *load*, which writes them straight into segments. Those of a table with a key are
// only held here, until change/keyed_append.h takes them.
class PendingRows {
 public:
  PendingRows(Storage& storage, std::shared_ptr<const Table> table);

  const std::shared_ptr<const Table>& table() const { return table_; }
  bool is_load() const { return load_ != nullptr; }
  const TimeSpans& times() const { return times_; }
  // All of the events, unless it is a load.
  const std::vector<Batch>& held() const { return held_; }
  size_t held_rows() const { return held_rows_; }
  size_t held_bytes() const { return held_bytes_; }

  // A batch is taken by calling both. If Hold throws, nothing has changed, but if MoveOnIfFull
  // does, some of the rows may be lost.
  WriteCount Hold(Batch events, const Context& context);
  void MoveOnIfFull(const Context& context);

  WriteCount Add(Source& events, const Context& context);

  // For a table with a key: whether it holds as many rows as are settled at once, and whether they
  // are to be written into segments.
  bool HoldsWholeChunk();
  bool IsDueForSegments();
  std::vector<Batch> TakeHeld() { return std::exchange(held_, {}); }

  // These two make it a load, however few the rows.
  void StartLoad();
  TableEdit Finish(const Context& context);

 private:
  void Keep(Batch events);
  bool IsFull();
  void QueueHeld(const Context& context);
  void LoadHeld(const Context& context);

  Storage& storage_;
  const std::shared_ptr<const Table> table_;
  TimeSpans times_;  // These hold all of the events.
  uint64_t next_piece_ = 0;
  uint64_t accepted_rows_ = 0;
  std::vector<Batch> held_;
  size_t held_rows_ = 0;
  size_t held_bytes_ = 0;
  bool wants_segments_ = false;
  Reservation held_memory_;
  std::unique_ptr<TableWriter> load_;
  std::unique_ptr<LoadQueue> queue_;
};

}  // namespace quern::internal
