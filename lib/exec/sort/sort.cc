#include "exec/sort/sort.h"

#include <algorithm>

#include "exec/sort/row_order.h"
#include "exec/sort/sort_buffer.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

class Sort final : public BlockingSource {
 public:
  Sort(SourcePtr input, std::vector<SortKey> keys)
      : input_(std::move(input)), keys_(std::move(keys)) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    const auto bytes_of = [](const Batch& batch) {
      return 2 * FlatBytes(batch) + batch.rows * kOrderBytesPerRow;
    };
    auto [batches, sorted] = buffer_.Fill(*input_, keys_, bytes_of, context);
    input_ = nullptr;
    if (sorted != nullptr) return std::move(sorted);
    if (batches.empty()) return MakeBatchSource({});

    Batch all = Concatenate(std::move(batches), context);
    std::vector<uint32_t> order = OrderRows(all, keys_, context);
    const size_t pieces = CeilDiv(all.rows, kBatchRows);
    return MakePieceSource(pieces, [all = std::move(all), order = std::move(order)](uint64_t i) {
      const Rows rest = Rows(order).subspan(i * kBatchRows);
      return all.Take(rest.first(std::min(rest.size(), kBatchRows)));
    });
  }

  SourcePtr input_;
  const std::vector<SortKey> keys_;
  SortBuffer buffer_;
};

}  // namespace

SourcePtr MakeSort(SourcePtr input, std::vector<SortKey> keys) {
  if (keys.empty()) return input;
  return std::make_unique<Sort>(std::move(input), std::move(keys));
}

}  // namespace quern::internal
