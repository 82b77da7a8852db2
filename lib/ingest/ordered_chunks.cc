#include "ingest/ordered_chunks.h"

#include <algorithm>

#include "base/mutex.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// A batch is *ready* once no lane can give one that comes before it.
class ChunkReader {
 public:
  ChunkReader(Source& source, ChunkLimits limits, const Context& context)
      : source_(source),
        limits_(limits),
        context_(context),
        cursors_(std::min(source.Start(context), context.threads())),
        pieces_(cursors_.size()),
        memory_(context.memory) {}

  // Reads until the source ends, or half a chunk or more is ready.
  std::vector<Batch> Next() {
    while (true) {
      context_.RunLanes(cursors_.size(), [this](size_t lane) { return Step(lane); });
      const MutexLock lock(mutex_);
      if (LeastPiece() == kEnded || IsEnoughReady()) return TakeReady();
    }
  }

  bool has_ended() {
    const MutexLock lock(mutex_);
    return LeastPiece() == kEnded;
  }

 private:
  static constexpr uint64_t kEnded = ~uint64_t{0};
  // Chunks get this large even if the memory budget is spent.
  static constexpr size_t kLeastBytes = size_t{256} << 10;

  struct Held {
    Batch batch;
    size_t bytes;
  };

  bool Step(size_t lane) {
    if (const MutexLock lock(mutex_); !MayRead(lane)) return false;
    if (cursors_[lane] == nullptr) cursors_[lane] = source_.Open();
    std::optional<Batch> batch = cursors_[lane]->Next();
    const size_t bytes = batch ? FlatBytes(*batch) + batch->rows * limits_.extra_row_bytes : 0;
    const MutexLock lock(mutex_);
    pieces_[lane] = batch ? batch->piece : kEnded;
    if (!batch) return false;
    rows_ += batch->rows;
    bytes_ += bytes;
    held_.push_back({*std::move(batch), bytes});
    const bool has_memory = memory_.TryResize(bytes_) || bytes_ < kLeastBytes;
    is_full_ |= !has_memory || rows_ >= limits_.rows || bytes_ >= limits_.bytes;
    return true;
  }

  // Once the chunk is full, only a lane that holds up the others' batches goes on.
  bool MayRead(size_t lane) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return pieces_[lane] != kEnded &&
           (!is_full_ || (pieces_[lane] == LeastPiece() && !IsEnoughReady()));
  }

  uint64_t LeastPiece() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return std::ranges::min(pieces_);
  }

  bool IsEnoughReady() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const uint64_t least = LeastPiece();
    size_t ready = 0;
    for (const Held& each : held_) ready += each.batch.piece <= least ? each.batch.rows : 0;
    return ready > 0 && 2 * ready >= rows_;
  }

  std::vector<Batch> TakeReady() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const uint64_t least = LeastPiece();
    std::vector<Batch> ready;
    for (Held& each : std::exchange(held_, {})) {
      if (each.batch.piece > least) {
        held_.push_back(std::move(each));
        continue;
      }
      rows_ -= each.batch.rows;
      bytes_ -= each.bytes;
      ready.push_back(std::move(each.batch));
    }
    is_full_ = false;
    SortByPiece(ready);
    return ready;
  }

  Source& source_;
  const ChunkLimits limits_;
  const Context& context_;
  std::vector<std::unique_ptr<Cursor>> cursors_;

  Mutex mutex_;
  std::vector<uint64_t> pieces_ ABSL_GUARDED_BY(mutex_);  // Of each lane's last batch.
  std::vector<Held> held_ ABSL_GUARDED_BY(mutex_);
  size_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_full_ ABSL_GUARDED_BY(mutex_) = false;
  Reservation memory_ ABSL_GUARDED_BY(mutex_);  // It covers a chunk until the next is read.
};

}  // namespace

void ReadInChunks(Source& source, ChunkLimits limits, const Context& context,
                  absl::FunctionRef<void(std::vector<Batch>, bool)> consume) {
  for (ChunkReader reader(source, limits, context); !reader.has_ended();) {
    std::vector<Batch> chunk = reader.Next();
    if (!chunk.empty()) consume(std::move(chunk), reader.has_ended());
  }
}

}  // namespace quern::internal
