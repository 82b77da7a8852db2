// Computes a window over one partition that does not fit in memory.
#pragma once

#include "exec/spill.h"
#include "exec/window/partitions.h"

namespace quern::internal {

// The partition's rows go to a temporary file, in pages. Each call is then computed for a few pages
// at a time, together with as many of their neighbours as its bounded frame edges reach. What lies
// beyond an unbounded edge is summed up: as one state for an aggregate, and as its first and last
// rows for first_value and its kin. Only calls that keep every value, such as a median or DISTINCT,
// need the whole of their frame in memory. For one thread.
class LargePartition final : public Cursor {
 public:
  // The arguments outlive it.
  LargePartition(const WindowSpec& spec, const Context& context);
  ~LargePartition() override;

  // Call it with all of the partition's rows, in order, before Next.
  void Add(const Batch& rows);

  std::optional<Batch> Next() override;

 private:
  class CallReader;

  struct Page {
    SpilledBatch spilled;
    int64_t rows_before;
    int64_t peer_group;  // The number of its first row's peer group, from 0.
  };

  // The pages [first, end) as one flat batch.
  Batch Load(size_t first, size_t end, Reservation& memory) const;
  int64_t RowsBefore(size_t page) const {
    return page == pages_.size() ? rows_ : pages_[page].rows_before;
  }

  const WindowSpec& spec_;
  const Context& context_;
  SpillFile file_;
  std::vector<Page> pages_;
  int64_t rows_ = 0;
  int64_t last_peer_group_ = 0;
  Batch last_row_;

  std::vector<std::unique_ptr<CallReader>> readers_;
  size_t next_page_ = 0;
  Batch unread_;  // The last rows of the page before that one, which Next has yet to give.
};

}  // namespace quern::internal
