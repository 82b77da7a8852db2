// Chooses how to cut a window's input into pieces of whole partitions, which threads then compute
// side by side, each within the processor's cache.
#include "exec/window.h"

#include "base/text.h"
#include "exec/aggregation/key_hasher.h"
#include "exec/hash_partitions.h"
#include "exec/partitionwise.h"
#include "exec/sort/sort_buffer.h"
#include "exec/strategy.h"
#include "exec/stream.h"
#include "exec/window/in_memory.h"
#include "exec/window/sorted_input.h"
#include "exec/window/top_filter.h"

namespace quern::internal {
namespace {

constexpr size_t kRowsPerWindowPiece = 1 << 15;

class WindowInMemory final : public BlockingSource {
 public:
  WindowInMemory(std::vector<Batch> batches, const WindowSpec& spec, WindowOutput output)
      : batches_(std::move(batches)), spec_(spec), output_(output) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    if (batches_.empty()) return MakeBatchSource({});
    return MakeSerialSource(ComputeWindow(std::move(batches_), spec_, output_, context));
  }

  std::vector<Batch> batches_;
  const WindowSpec& spec_;
  const WindowOutput output_;
};

// Scatters the rows by the hash of their partition's keys, keeping their order.
Partitions PartitionByHash(std::vector<Batch> batches, size_t rows, const WindowSpec& spec,
                           const Context& context) {
  std::vector<std::vector<Batch>> inputs(1);
  for (size_t in_last = 0; Batch & batch : batches) {
    if (in_last >= 2 * kRowsPerWindowPiece) {
      inputs.emplace_back();
      in_last = 0;
    }
    in_last += batch.rows;
    inputs.back().push_back(std::move(batch));
  }
  auto runs = std::make_shared<std::vector<std::optional<HashPartitions>>>(inputs.size());
  context.ForEach(inputs.size(), [&](size_t i) {
    const std::vector<Batch> parts = std::move(inputs[i]);
    KeyHasher hasher;
    std::vector<uint64_t> hashes;
    for (const Batch& part : parts) {
      std::vector<Vector> keys;
      for (const SortKey& key : spec.partition_by) keys.push_back(part.columns[key.column]);
      hasher.Append(keys, hashes);
    }
    (*runs)[i].emplace(parts, hashes, /*keeps_hashes=*/false, context.slabs);
  });

  const size_t count = std::min(std::bit_ceil(rows / kRowsPerWindowPiece), HashPartitions::kCount);
  return {count, [runs, width = HashPartitions::kCount / count, &spec](size_t number) {
            std::vector<Batch> own;
            for (const std::optional<HashPartitions>& run : *runs) {
              run->Read(number * width, (number + 1) * width,
                        [&](Batch batch) { own.push_back(std::move(batch)); });
            }
            return std::make_unique<WindowInMemory>(std::move(own), spec, WindowOutput::kAnyOrder);
          }};
}

class Window final : public BlockingSource, public ReportsStrategy {
 public:
  // A window over one key range of a larger input is not cut any further.
  Window(SourcePtr input, std::shared_ptr<const WindowSpec> spec, bool is_key_range)
      : input_(std::move(input)), spec_(std::move(spec)), is_key_range_(is_key_range) {}

  std::string Strategy() const override {
    return Concat(spec_->top ? Concat("top ", *spec_->top, " of each partition, ") : "", strategy_);
  }

 private:
  SourcePtr Prepare(const Context& context) override {
    if (std::optional<Partitions> ranges = TryKeyRanges(context)) {
      strategy_ = Concat("in ", ranges->count, " key ranges");
      return MakePartitionwise(MapPartitions(*std::move(ranges), [spec = spec_](SourcePtr range) {
        return std::make_unique<Window>(std::move(range), spec, /*is_key_range=*/true);
      }));
    }

    if (spec_->top) input_ = MakeTopFilter(std::move(input_), *spec_);
    std::vector<SortKey> keys = spec_->partition_by;
    keys.insert(keys.end(), spec_->order_by.begin(), spec_->order_by.end());
    auto [batches, sorted] = buffer_.Fill(
        *input_, keys, [&](const Batch& batch) { return WindowBytesOf(batch, *spec_); }, context);
    input_ = nullptr;
    if (sorted != nullptr) {
      strategy_ = "sorted on disk";
      return MakeWindowOverSorted(std::move(sorted), *spec_, context);
    }

    size_t rows = 0;
    for (const Batch& batch : batches) rows += batch.rows;
    if (!is_key_range_ && !spec_->partition_by.empty() && rows >= 4 * kRowsPerWindowPiece) {
      Partitions partitions = PartitionByHash(std::move(batches), rows, *spec_, context);
      strategy_ = Concat("in ", partitions.count, " radix partitions");
      return MakePartitionwise(std::move(partitions));
    }
    strategy_ = "in one piece";
    return std::make_unique<WindowInMemory>(
        std::move(batches), *spec_,
        is_key_range_ ? WindowOutput::kAnyOrder : WindowOutput::kSorted);
  }

  std::optional<Partitions> TryKeyRanges(const Context& context) {
    if (is_key_range_) return std::nullopt;
    PartitionRequest request;
    for (const SortKey& key : spec_->partition_by) request.keys.push_back(key.column);
    return TryPartition(*input_, request, context);
  }

  SourcePtr input_;
  const std::shared_ptr<const WindowSpec> spec_;
  const bool is_key_range_;
  SortBuffer buffer_;
  std::string strategy_;
};

}  // namespace

SourcePtr MakeWindow(SourcePtr input, WindowSpec spec) {
  return std::make_unique<Window>(std::move(input),
                                  std::make_shared<const WindowSpec>(std::move(spec)), false);
}

}  // namespace quern::internal
