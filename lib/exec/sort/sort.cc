#include "exec/sort/sort.h"

#include <algorithm>

#include "exec/sort/row_order.h"
#include "exec/sort/sorted_runs.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

class Sort final : public BlockingSource {
 public:
  Sort(SourcePtr input, std::vector<SortKey> keys)
      : input_(std::move(input)), keys_(std::move(keys)) {}

 private:
  struct Lane {
    std::vector<Batch> batches;
    Reservation memory;
  };

  SourcePtr Prepare(const Context& context) override {
    lanes_.reserve(context.threads());
    while (lanes_.size() < context.threads()) lanes_.push_back({{}, Reservation(context.memory)});
    SortedRuns runs(keys_, context);
    const auto spill = [&](Lane& lane) {
      if (!lane.batches.empty()) runs.Add(std::exchange(lane.batches, {}));
      lane.memory.TryResize(0);
    };
    Drain(*input_, context, [&](size_t number, Batch batch) {
      Lane& lane = lanes_[number];
      const size_t bytes = 2 * FlatBytes(batch) + batch.rows * kOrderBytesPerRow;
      lane.batches.push_back(std::move(batch));
      if (!GrowWithinShare(lane.memory, bytes, lanes_.size(), context)) spill(lane);
    });
    input_ = nullptr;
    if (runs.empty()) return SortInMemory(context);
    context.ForEach(lanes_.size(), [&](size_t number) { spill(lanes_[number]); });
    return runs.Merge();
  }

  SourcePtr SortInMemory(const Context& context) {
    std::vector<Batch> batches = std::move(lanes_[0].batches);
    for (Lane& lane : std::span(lanes_).subspan(1)) {
      std::ranges::move(lane.batches, std::back_inserter(batches));
    }
    if (batches.empty()) return MakeBatchSource({});
    SortByPiece(batches);
    Batch all = Concatenate(std::move(batches));
    std::vector<uint32_t> order = OrderRows(all, keys_, context);
    const size_t pieces = CeilDiv(all.rows, kBatchRows);
    return MakePieceSource(pieces, [all = std::move(all), order = std::move(order)](uint64_t i) {
      const Rows rest = Rows(order).subspan(i * kBatchRows);
      return all.Take(rest.first(std::min(rest.size(), kBatchRows)));
    });
  }

  SourcePtr input_;
  const std::vector<SortKey> keys_;
  std::vector<Lane> lanes_;
};

}  // namespace

SourcePtr MakeSort(SourcePtr input, std::vector<SortKey> keys) {
  if (keys.empty()) return input;
  return std::make_unique<Sort>(std::move(input), std::move(keys));
}

}  // namespace quern::internal
