#include "exec/batch_spool.h"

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

std::function<SourcePtr()> BatchSpool::FinishForRereading() {
  const MutexLock lock(mutex_);
  std::ranges::stable_sort(entries_, {}, &Entry::piece);
  const auto entries = std::make_shared<const std::vector<Entry>>(std::exchange(entries_, {}));
  const auto read = [entries, file = file_,
                     memory = std::make_shared<Reservation>(std::move(memory_))](uint64_t i) {
    const auto& batch = (*entries)[i].batch;
    const Batch* held = std::get_if<Batch>(&batch);
    return held != nullptr ? *held : file->Read(std::get<SpilledBatch>(batch));
  };
  return [read, count = entries->size()] { return MakePieceSource(count, read); };
}

}  // namespace quern::internal
