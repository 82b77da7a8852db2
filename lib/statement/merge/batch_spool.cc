#include "statement/merge/batch_spool.h"

#include <algorithm>

#include "exec/stream.h"

namespace quern::internal {

void BatchSpool::Add(Batch batch) {
  if (batch.rows == 0) return;
  const size_t bytes = FlatBytes(batch);
  Entry entry = {batch.piece, std::move(batch)};
  const Batch& added = std::get<Batch>(entry.batch);
  const MutexLock lock(mutex_);
  rows_ += added.rows;
  bytes_ += bytes;
  if (memory_.bytes() + bytes > most_bytes_ || !memory_.TryResize(memory_.bytes() + bytes)) {
    const MutexUnlock unlock(mutex_);
    entry.batch = file_->Write(added);
  }
  entries_.push_back(std::move(entry));
}

uint64_t BatchSpool::rows() const {
  const MutexLock lock(mutex_);
  return rows_;
}

uint64_t BatchSpool::bytes() const {
  const MutexLock lock(mutex_);
  return bytes_;
}

SourcePtr BatchSpool::Finish() {
  const MutexLock lock(mutex_);
  std::ranges::stable_sort(entries_, {}, &Entry::piece);
  const size_t count = entries_.size();
  return MakePieceSource(
      count, [entries = std::exchange(entries_, {}), file = file_,
              memory = std::make_shared<Reservation>(std::move(memory_))](uint64_t i) {
        const Batch* held = std::get_if<Batch>(&entries[i].batch);
        return held != nullptr ? *held : file->Read(std::get<SpilledBatch>(entries[i].batch));
      });
}

}  // namespace quern::internal
