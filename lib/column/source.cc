#include "column/source.h"

#include <algorithm>
#include <atomic>

namespace quern::internal {
namespace {

class BatchSource final : public Source {
 public:
  explicit BatchSource(std::vector<Batch> batches) : batches_(std::move(batches)) {}

  size_t Start(const Context& /*context*/) override {
    constexpr size_t kRowsPerCursor = 8 * kBatchRows;
    size_t rows = 0;
    for (const Batch& batch : batches_) rows += batch.rows;
    return 1 + rows / kRowsPerCursor;
  }

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(BatchSource& source) : source(source) {}

    std::optional<Batch> Next() override {
      for (size_t i = source.next_++; i < source.batches_.size(); i = source.next_++) {
        source.batches_[i].piece = i;
        if (source.batches_[i].rows > 0) return std::move(source.batches_[i]);
      }
      return std::nullopt;
    }

    BatchSource& source;
  };

  std::vector<Batch> batches_;
  std::atomic<size_t> next_ = 0;
};

}  // namespace

void Drain(Source& source, const Context& context,
           absl::FunctionRef<void(size_t lane, Batch batch)> consume) {
  std::vector<std::unique_ptr<Cursor>> cursors(std::min(source.Start(context), context.threads()));
  context.RunLanes(cursors.size(), [&](size_t lane) {
    if (cursors[lane] == nullptr) cursors[lane] = source.Open();
    std::optional<Batch> batch = cursors[lane]->Next();
    if (!batch) return false;
    consume(lane, *std::move(batch));
    return true;
  });
}

std::vector<Batch> Collect(Source& source, const Context& context) {
  std::vector<std::vector<Batch>> lanes(context.threads());
  Drain(source, context,
        [&](size_t lane, Batch batch) { lanes[lane].push_back(std::move(batch)); });
  std::vector<Batch> all = std::move(lanes[0]);
  for (size_t lane = 1; lane < lanes.size(); ++lane) {
    const auto middle = static_cast<ptrdiff_t>(all.size());
    std::move(lanes[lane].begin(), lanes[lane].end(), std::back_inserter(all));
    std::inplace_merge(all.begin(), all.begin() + middle, all.end(),
                       [](const Batch& a, const Batch& b) { return a.piece < b.piece; });
  }
  return all;
}

SourcePtr MakeBatchSource(std::vector<Batch> batches) {
  return std::make_unique<BatchSource>(std::move(batches));
}

}  // namespace quern::internal
