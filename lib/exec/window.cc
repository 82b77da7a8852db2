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
constexpr size_t kLeastRowsToCut = 4 * kRowsPerWindowPiece;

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
  return {count, [runs, width = HashPartitions::kCount / count](size_t number) {
            std::vector<Batch> own;
            for (const std::optional<HashPartitions>& run : *runs) {
              run->Read(number * width, (number + 1) * width,
                        [&](Batch batch) { own.push_back(std::move(batch)); });
            }
            return MakeBatchSource(std::move(own));
          }};
}

class Window final : public BlockingSource, public ReportsStrategy {
 public:
  // A window over one piece of a larger input is not cut any further.
  Window(SourcePtr input, std::shared_ptr<const WindowSpec> spec, bool is_piece)
      : input_(std::move(input)), spec_(std::move(spec)), is_piece_(is_piece) {}

  std::string Strategy() const override {
    return Concat(spec_->top ? Concat("top ", *spec_->top, " of each partition, ") : "", strategy_);
  }

 private:
  SourcePtr Prepare(const Context& context) override {
    if (std::optional<Partitions> ranges = TryKeyRanges(context)) {
      strategy_ = Concat("in ", ranges->count, " key ranges");
      return ComputePieces(*std::move(ranges));
    }

    if (spec_->top) input_ = MakeTopFilter(std::move(input_), *spec_);
    std::vector<SortKey> keys = spec_->partition_by;
    keys.insert(keys.end(), spec_->order_by.begin(), spec_->order_by.end());
    // Rows that will be cut into pieces need room to be computed only when their piece's turn
    // comes.
    const bool can_cut = !is_piece_ && !spec_->partition_by.empty();
    std::atomic<size_t> rows = 0;
    const auto bytes_of = [&](const Batch& batch) {
      const bool will_cut = (rows += batch.rows) >= kLeastRowsToCut && can_cut;
      return will_cut ? 2 * FlatBytes(batch) : WindowBytesOf(batch, *spec_);
    };
    auto [batches, sorted] = buffer_.Fill(*input_, keys, bytes_of, context);
    input_ = nullptr;
    if (sorted != nullptr) {
      strategy_ = "sorted on disk";
      return MakeWindowOverSorted(std::move(sorted), *spec_, context);
    }

    if (can_cut && rows >= kLeastRowsToCut) {
      Partitions partitions = PartitionByHash(std::move(batches), rows, *spec_, context);
      strategy_ = Concat("in ", partitions.count, " radix partitions");
      return ComputePieces(std::move(partitions));
    }
    strategy_ = "in one piece";
    return std::make_unique<WindowInMemory>(
        std::move(batches), *spec_, is_piece_ ? WindowOutput::kAnyOrder : WindowOutput::kSorted);
  }

  SourcePtr ComputePieces(Partitions pieces) const {
    return MakePartitionwise(MapPartitions(std::move(pieces), [spec = spec_](SourcePtr piece) {
      return std::make_unique<Window>(std::move(piece), spec, /*is_piece=*/true);
    }));
  }

  std::optional<Partitions> TryKeyRanges(const Context& context) {
    if (is_piece_) return std::nullopt;
    PartitionRequest request;
    for (const SortKey& key : spec_->partition_by) request.keys.push_back(key.column);
    return TryPartition(*input_, request, context);
  }

  SourcePtr input_;
  const std::shared_ptr<const WindowSpec> spec_;
  const bool is_piece_;
  SortBuffer buffer_;
  std::string strategy_;
};

}  // namespace

SourcePtr MakeWindow(SourcePtr input, WindowSpec spec) {
  return std::make_unique<Window>(std::move(input),
                                  std::make_shared<const WindowSpec>(std::move(spec)), false);
}

}  // namespace quern::internal
