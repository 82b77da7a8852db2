#include "ingest/load_queue.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace quern::internal {
namespace {

constexpr size_t kTurnRows = 8 * kBatchRows;

}  // namespace

std::vector<LoadQueue::Reader> LoadQueue::ReadersFor(const TableWriter& writer) {
  std::vector<Reader> readers(writer.layouts());
  for (size_t layout = 0; layout < readers.size(); ++layout) {
    std::vector<size_t>& lanes = readers[layout].free_lanes;
    lanes.resize(writer.LanesWorthUsing(layout));
    std::iota(lanes.rbegin(), lanes.rend(), 0);
  }
  return readers;
}

LoadQueue::LoadQueue(TableWriter& writer, Limits limits, WorkerPool& pool, int priority)
    : writer_(writer),
      limits_(limits),
      threads_(pool.threads()),
      readers_(ReadersFor(writer)),
      helpers_(pool, priority, [this](size_t /*lane*/) {
        const MutexLock lock(mutex_);
        return TakeTurn();
      }) {}

void LoadQueue::Push(Batch batch, const Context& context) {
  const size_t bytes = batch.Bytes() + batch.columns.size() * kVectorOverheadBytes;
  {
    const MutexLock lock(mutex_);
    const size_t rows = batch.rows;
    waiting_.push_back({std::move(batch), bytes});
    rows_ += rows;
    bytes_ += bytes;
  }
  WorkUntil(
      [this] {
        mutex_.AssertHeld();
        return rows_ < limits_.rows && bytes_ < limits_.bytes;
      },
      context);
}

void LoadQueue::Drain(const Context& context) {
  const auto is_idle = [](const Reader& reader) { return reader.running == 0; };
  WorkUntil(
      [&] {
        mutex_.AssertHeld();
        return waiting_.empty() && std::ranges::all_of(readers_, is_idle);
      },
      context);
}

void LoadQueue::WorkUntil(absl::FunctionRef<bool()> is_done, const Context& context) {
  while (true) {
    context.CheckCancelled();
    helpers_.Resume();
    const MutexLock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (is_done()) return;
    if (!TakeTurn()) turn_ended_.Wait(mutex_);
  }
}

// The layout with the fewest threads on it, since those contend; of such, the one furthest behind.
LoadQueue::Reader* LoadQueue::MostUrgent() {
  Reader* best = nullptr;
  for (Reader& reader : readers_) {
    if (reader.next == waiting_.size() || reader.free_lanes.empty()) continue;
    if (best == nullptr ||
        std::tie(reader.running, reader.next) < std::tie(best->running, best->next)) {
      best = &reader;
    }
  }
  return best;
}

bool LoadQueue::TakeTurn() {
  Reader* const reader = failure_ ? nullptr : MostUrgent();
  if (reader == nullptr) return false;
  std::vector<Batch> turn = Advance(*reader);
  const size_t lane = reader->free_lanes.back();
  reader->free_lanes.pop_back();
  ++reader->running;
  const size_t layout = reader - readers_.data();
  std::exception_ptr failure;
  try {
    const MutexUnlock unlock(mutex_);
    for (Batch& batch : turn) writer_.Consume(layout, lane, std::exchange(batch, {}));
  } catch (...) {
    failure = std::current_exception();
  }
  if (!failure_) failure_ = failure;
  reader->free_lanes.push_back(lane);
  --reader->running;
  turn_ended_.NotifyOne();
  return true;
}

std::vector<Batch> LoadQueue::Advance(Reader& reader) {
  std::vector<Batch> turn;
  // A batch of events may fill a segment, and those behind it must not wait while that is written.
  const size_t most_rows = &reader == readers_.data() ? 1 : kTurnRows;
  const size_t most_bytes = limits_.bytes / threads_;
  for (size_t i = reader.next, rows = 0, bytes = 0;
       i < waiting_.size() && rows < most_rows && bytes <= most_bytes; ++i) {
    rows += turn.emplace_back(waiting_[i].batch).rows;
    bytes += waiting_[i].bytes;
  }
  reader.next += turn.size();
  const size_t passed = std::ranges::min_element(readers_, {}, &Reader::next)->next;
  for (Reader& each : readers_) each.next -= passed;
  for (size_t i = 0; i < passed; ++i, waiting_.pop_front()) {
    rows_ -= waiting_.front().batch.rows;
    bytes_ -= waiting_.front().bytes;
  }
  return turn;
}

}  // namespace quern::internal
