// Each partition has a heap of the best words that its first order key has had. A row whose word is
// worse than all of a full heap is out. Rows wait in a buffer, since later ones may beat them.
#include "exec/window/top_filter.h"

#include <algorithm>
#include <deque>

#include "exec/aggregation/group_index.h"
#include "exec/sort/row_order.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

class TopFilterCursor final : public Cursor {
 public:
  TopFilterCursor(std::unique_ptr<Cursor> input, const WindowSpec& spec, const Context& context)
      : input_(std::move(input)),
        spec_(spec),
        top_(*spec.top),
        context_(context),
        memory_(context.memory) {}

  std::optional<Batch> Next() override {
    while (true) {
      while (!waiting_.empty()) {
        Waiting rows = std::move(waiting_.front());
        waiting_.pop_front();
        KeepContenders(rows);
        rows_kept_ += rows.batch.rows;
        if (rows.batch.rows > 0) return std::move(rows.batch);
      }
      if (input_ == nullptr) return std::nullopt;
      // Where nearly every row is among the first of its partition, filtering only costs time.
      if (rows_kept_ > rows_seen_ / 4 * 3 + kBatchRows) return input_->Next();
      FillBuffer();
    }
  }

 private:
  static constexpr size_t kMostBufferBytes = 8 << 20;

  struct Waiting {
    Batch batch;
    std::vector<uint32_t> partitions;
    std::vector<uint64_t> words;
  };

  size_t TableBytes() const { return index_->Bytes() + heaps_.size() * sizeof(uint64_t); }

  void FillBuffer() {
    if (index_ && TableBytes() > kMostBufferBytes / 2) {
      index_.reset();
      heaps_.clear();
    }
    for (size_t bytes = 0; !index_ || bytes + TableBytes() < kMostBufferBytes;) {
      context_.CheckCancelled();
      std::optional<Batch> batch = input_->Next();
      if (!batch) {
        input_ = nullptr;
        return;
      }
      rows_seen_ += batch->rows;
      Waiting rows = Offer(*std::move(batch));
      // Copying the rows that are left pays only if they are few.
      if (heaps_.size() < rows_seen_ / 16) KeepContenders(rows);
      if (rows.batch.rows == 0) continue;
      // A row keeps alive all the strings of the batch that it came from.
      bytes += FlatBytes(rows.batch) + rows.batch.rows * 12 + kBatchRows * 16;
      waiting_.push_back(std::move(rows));
      if (!memory_.TryResize(std::max(memory_.bytes(), bytes + TableBytes()))) return;
    }
  }

  Waiting Offer(Batch batch) {
    std::vector<Vector> keys;
    for (const SortKey& key : spec_.partition_by) keys.push_back(batch.columns[key.column]);
    if (!index_) {
      std::vector<Type> types;
      for (const Vector& key : keys) types.push_back(key.type());
      index_.emplace(types, context_);
    }
    const Groups groups = index_->Find(keys, batch.rows);
    heaps_.resize(index_->size() * top_, UINT64_MAX);

    Waiting rows = {.words =
                        LeadingWords(batch.columns[spec_.order_by[0].column], spec_.order_by[0])};
    if (groups.ids != nullptr) rows.partitions.assign(groups.ids, groups.ids + batch.rows);
    rows.partitions.resize(batch.rows, groups.only);
    // Keys mostly rise with the rows, and starting with the best leaves the heaps least to do.
    const bool backwards = spec_.order_by[0].descending;
    for (size_t i = 0; i < batch.rows; ++i) {
      const size_t row = backwards ? batch.rows - 1 - i : i;
      uint64_t* heap = &heaps_[rows.partitions[row] * top_];
      if (top_ == 1) {
        *heap = std::min(*heap, rows.words[row]);
      } else if (rows.words[row] < *heap) {
        std::pop_heap(heap, heap + top_);
        heap[top_ - 1] = rows.words[row];
        std::push_heap(heap, heap + top_);
      }
    }
    rows.batch = std::move(batch);
    return rows;
  }

  void KeepContenders(Waiting& rows) {
    kept_.resize(rows.batch.rows);
    size_t count = 0;
    for (uint32_t row = 0; row < rows.batch.rows; ++row) {
      kept_[count] = row;
      count += rows.words[row] <= heaps_[rows.partitions[row] * top_] ? 1 : 0;
    }
    if (count == rows.batch.rows) return;
    for (size_t i = 0; i < count; ++i) {
      rows.partitions[i] = rows.partitions[kept_[i]];
      rows.words[i] = rows.words[kept_[i]];
    }
    rows.partitions = std::vector(rows.partitions.data(), rows.partitions.data() + count);
    rows.words = std::vector(rows.words.data(), rows.words.data() + count);
    rows.batch = rows.batch.Take(Rows(kept_).first(count));
  }

  std::unique_ptr<Cursor> input_;
  const WindowSpec& spec_;
  const size_t top_;
  const Context& context_;
  Reservation memory_;
  std::optional<GroupIndex> index_;
  std::vector<uint64_t> heaps_;  // `top_` words for each partition, the worst first.
  std::deque<Waiting> waiting_;
  size_t rows_seen_ = 0;
  size_t rows_kept_ = 0;
  std::vector<uint32_t> kept_;  // A member, so that its capacity is reused between batches.
};

class TopFilter final : public StreamingSource {
 public:
  TopFilter(SourcePtr input, const WindowSpec& spec)
      : StreamingSource(std::move(input)), spec_(spec) {}

  std::unique_ptr<Cursor> Open() override {
    return std::make_unique<TopFilterCursor>(OpenInput(), spec_, context());
  }

 private:
  const WindowSpec& spec_;
};

}  // namespace

SourcePtr MakeTopFilter(SourcePtr input, const WindowSpec& spec) {
  return std::make_unique<TopFilter>(std::move(input), spec);
}

}  // namespace quern::internal
