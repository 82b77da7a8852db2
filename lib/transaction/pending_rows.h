// The events that a transaction has appended to one table.
#pragma once

#include "ingest/load_queue.h"
#include "transaction/engine_parts.h"

namespace quern::internal {

// Holds a few as they are, bound for the log and the tail. Many, it writes into segments.
class PendingRows {
 public:
  PendingRows(EngineParts& engine, std::shared_ptr<const Table> table);

  const std::shared_ptr<const Table>& table() const { return table_; }
  bool is_load() const { return load_ != nullptr; }
  const TimeSpans& times() const { return times_; }
  // All of the events, unless it is a load.
  const std::vector<Batch>& held() const { return held_; }
  size_t held_rows() const { return held_rows_; }
  size_t held_bytes() const { return held_bytes_; }

  // Takes a batch in two steps, of which only the second can leave anything half done.
  WriteCount Hold(Batch events, const Context& context);
  void MoveOnIfFull(const Context& context);

  WriteCount Add(Source& events, const Context& context);

  // These two make it a load, however few the rows.
  void StartLoad();
  TableEdit Finish(const Context& context);

 private:
  void Keep(Batch events);
  bool IsFull() const;
  void QueueHeld(const Context& context);
  void LoadHeld(const Context& context);
  void ValidateForRollups(std::span<const Batch> events, const Context& context) const;

  EngineParts& engine_;
  const std::shared_ptr<const Table> table_;
  TimeSpans times_;  // That hold the events.
  uint64_t next_piece_ = 0;
  std::vector<Batch> held_;
  size_t held_rows_ = 0;
  size_t held_bytes_ = 0;
  std::unique_ptr<TableWriter> load_;
  std::unique_ptr<LoadQueue> queue_;
};

}  // namespace quern::internal
