#include "ingest/pending_rows.h"

#include <algorithm>

#include "base/mutex.h"
#include "catalog/coverage.h"
#include "ingest/event_checks.h"
#include "ingest/key_writer.h"

namespace quern::internal {
namespace {

// A small write is never turned into a segment only because memory is short.
constexpr size_t kUncountedBytes = size_t{256} << 10;
// The queue is short, so that rows are still in the processor's cache when their turn comes.
constexpr size_t kQueuedRowsPerThread = 2 * kPartRows;

// The size of the events in the log and the tail, which keep a value for each row however often it
// repeats.
size_t SpelledOutBytes(const Batch& events) {
  size_t bytes = 0;
  for (const Vector& column : events.columns) {
    bytes += events.rows * WidthOf(column.type());
    if (PhysicalOf(column.type()) != Physical::kBytes) continue;
    for (size_t row = 0; row < events.rows; ++row) bytes += column.At<std::string_view>(row).size();
  }
  return bytes;
}

}  // namespace

WriteCount& WriteCount::operator+=(const WriteCount& other) {
  return *this = {rows + other.rows, expired + other.expired, duplicates + other.duplicates,
                  replaced + other.replaced};
}

WriteCount& WriteCount::operator-=(const WriteCount& other) {
  return *this = {rows - other.rows, expired - other.expired, duplicates - other.duplicates,
                  replaced - other.replaced};
}

PendingRows::PendingRows(Storage& storage, std::shared_ptr<const Table> table)
    : storage_(storage), table_(std::move(table)), held_memory_(&storage.memory) {}

void PendingRows::Keep(Batch events) {
  held_rows_ += events.rows;
  if (!is_load())
    held_bytes_ += events.columns.size() * kVectorOverheadBytes + SpelledOutBytes(events);
  held_.push_back(std::move(events));
}

bool PendingRows::IsFull() {
  return is_load() || held_rows_ >= storage_.options.sizes.load_rows ||
         held_bytes_ >= storage_.Target().memory / 8 ||
         (held_bytes_ > kUncountedBytes && !held_memory_.TryResize(held_bytes_));
}

bool PendingRows::HoldsWholeChunk() {
  const ChunkLimits limits = KeyChunkLimits(storage_.Target());
  const size_t bytes = held_bytes_ + held_rows_ * limits.extra_row_bytes;
  return held_rows_ >= limits.rows || bytes >= limits.bytes ||
         (bytes > kUncountedBytes && !held_memory_.TryResize(bytes));
}

bool PendingRows::IsDueForSegments() { return wants_segments_ || IsFull(); }

void PendingRows::StartLoad() {
  wants_segments_ = true;
  if (table_->key) return;
  held_memory_.TryResize(0);
  // Not the statement's context, since a load may go on over several.
  if (load_ == nullptr) {
    load_ = std::make_unique<TableWriter>(storage_.Target(), table_, Grouping::kByKeys,
                                          storage_.context);
  }
}

WriteCount PendingRows::Hold(Batch events, const Context& context) {
  const size_t rows = events.rows;
  AcceptedEvents accepted = AcceptEvents(*table_, std::move(events));
  const WriteCount count = {rows, rows - accepted.events.rows};
  if (accepted.events.rows == 0) return count;
  ValidateForRollups(*table_, {&accepted.events, 1}, context);
  AddEventTimes(times_, accepted.times);
  accepted_rows_ += accepted.events.rows;
  Keep(std::move(accepted.events));
  return count;
}

void PendingRows::MoveOnIfFull(const Context& context) {
  if (!IsFull()) return;
  StartLoad();
  QueueHeld(context);
}

void PendingRows::QueueHeld(const Context& context) {
  if (queue_ == nullptr) {
    const LoadQueue::Limits limits = {std::min(storage_.options.sizes.load_rows,
                                               kQueuedRowsPerThread * storage_.context.threads()),
                                      storage_.Target().memory / 16};
    queue_ = std::make_unique<LoadQueue>(*load_, limits, storage_.pool, context.priority);
  }
  held_rows_ = held_bytes_ = 0;
  for (Batch& part : CutIntoParts(std::exchange(held_, {}))) {
    part.piece = next_piece_++;
    queue_->Push(std::move(part), context);
  }
}

void PendingRows::LoadHeld(const Context& context) {
  if (!held_.empty()) QueueHeld(context);
  if (queue_ != nullptr) std::exchange(queue_, nullptr)->Drain(context);
}

WriteCount PendingRows::Add(Source& events, const Context& context) {
  if (is_load()) LoadHeld(context);
  const size_t held_before = held_.size();
  for (Batch& batch : held_) batch.piece = 0;
  const uint64_t first_piece = next_piece_ + 1;
  WriteCount count;
  Mutex mutex;
  Drain(events, context, [&](size_t lane, Batch batch) {
    const size_t rows = batch.rows;
    const uint64_t piece = first_piece + batch.piece;
    AcceptedEvents accepted = AcceptEvents(*table_, std::move(batch));
    accepted.events.piece = piece;
    std::vector<Batch> to_load;
    {
      const MutexLock lock(mutex);
      count.rows += rows;
      count.expired += rows - accepted.events.rows;
      if (accepted.events.rows == 0) return;
      AddEventTimes(times_, accepted.times);
      accepted_rows_ += accepted.events.rows;
      next_piece_ = std::max(next_piece_, piece + 1);
      if (is_load()) {
        to_load.push_back(std::move(accepted.events));
      } else {
        Keep(std::move(accepted.events));
        if (!IsFull()) return;
        StartLoad();
        to_load.swap(held_);
        held_rows_ = held_bytes_ = 0;
      }
    }
    for (Batch& each : to_load) load_->Consume(lane, std::exchange(each, {}));
  });
  if (!is_load()) {
    const std::span<Batch> added = std::span(held_).subspan(held_before);
    std::ranges::stable_sort(added, {}, &Batch::piece);
    ValidateForRollups(*table_, added, context);
  }
  return count;
}

TableEdit PendingRows::Finish(const Context& context) {
  StartLoad();
  LoadHeld(context);
  TableEdit edit = load_->Finish();
  edit.loaded_rows = accepted_rows_;
  return edit;
}

}  // namespace quern::internal
