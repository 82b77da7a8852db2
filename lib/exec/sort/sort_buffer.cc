#include "exec/sort/sort_buffer.h"

#include <algorithm>

#include "exec/sort/sorted_runs.h"
#include "exec/stream.h"

namespace quern::internal {

SortBuffer::Rows SortBuffer::Fill(Source& input, std::span<const SortKey> keys,
                                  absl::FunctionRef<size_t(const Batch&)> bytes_of,
                                  const Context& context) {
  std::vector<std::vector<Batch>> lanes(context.threads());
  memory_.reserve(lanes.size());
  while (memory_.size() < lanes.size()) memory_.emplace_back(context.memory);
  SortedRuns runs(keys, context);
  const auto spill = [&](size_t lane) {
    if (!lanes[lane].empty()) runs.Add(std::exchange(lanes[lane], {}));
    memory_[lane].TryResize(0);
  };
  Drain(input, context, [&](size_t lane, Batch batch) {
    const size_t bytes = bytes_of(batch);
    lanes[lane].push_back(std::move(batch));
    if (!GrowWithinShare(memory_[lane], bytes, lanes.size(), context)) spill(lane);
  });
  if (!runs.empty()) {
    context.ForEach(lanes.size(), spill);
    return {.sorted = runs.Merge()};
  }
  std::vector<Batch> batches = std::move(lanes[0]);
  for (std::vector<Batch>& lane : std::span(lanes).subspan(1)) {
    std::ranges::move(lane, std::back_inserter(batches));
  }
  SortByPiece(batches);
  return {.batches = std::move(batches)};
}

}  // namespace quern::internal
