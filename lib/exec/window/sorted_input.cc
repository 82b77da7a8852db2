#include "exec/window/sorted_input.h"

#include "exec/sort/row_order.h"
#include "exec/stream.h"
#include "exec/window/in_memory.h"
#include "exec/window/large_partition.h"

namespace quern::internal {
namespace {

class SortedInputCursor final : public Cursor {
 public:
  SortedInputCursor(SourcePtr sorted, const WindowSpec& spec, const Context& context)
      : sorted_(std::move(sorted)), spec_(spec), context_(context), memory_(context.memory) {
    sorted_->Start(context);
    input_ = sorted_->Open();
    ahead_ = input_->Next();
  }

  std::optional<Batch> Next() override {
    while (true) {
      if (output_ != nullptr) {
        if (std::optional<Batch> batch = output_->Next()) return batch;
      }
      output_ = nullptr;
      memory_.TryResize(0);
      if (!ahead_) return std::nullopt;
      output_ = ComputeNextPartitions();
    }
  }

 private:
  // Takes the partitions that end within the batch at hand or, if none does, one partition.
  std::unique_ptr<Cursor> ComputeNextPartitions() {
    // An operator above may hold half of the memory already.
    constexpr size_t kShares = 2;
    std::vector<Batch> batches;
    const Batch last = ahead_->Slice(ahead_->rows - 1, 1);
    if (const size_t whole = CountWhile(last, /*in_partition=*/false); whole > 0) {
      batches.push_back(TakeRows(whole));
      return ComputeWindow(std::move(batches), spec_, WindowOutput::kAnyOrder, context_);
    }
    std::unique_ptr<LargePartition> large;
    while (const size_t count = ahead_ ? CountWhile(last, /*in_partition=*/true) : 0) {
      batches.push_back(TakeRows(count));
      const size_t bytes = WindowBytesOf(batches.back(), spec_);
      if (large == nullptr && GrowWithinShare(memory_, bytes, kShares, context_)) continue;
      if (large == nullptr) large = std::make_unique<LargePartition>(spec_, context_);
      for (const Batch& batch : std::exchange(batches, {})) large->Add(batch);
      memory_.TryResize(0);
    }
    if (large != nullptr) return large;
    return ComputeWindow(std::move(batches), spec_, WindowOutput::kAnyOrder, context_);
  }

  // How many rows at the start of `ahead_` are, or are not, in the partition of `row`.
  size_t CountWhile(const Batch& row, bool in_partition) const {
    size_t low = 0;
    for (size_t high = ahead_->rows; low < high;) {
      const size_t middle = (low + high) / 2;
      if ((CompareByKeys(spec_.partition_by, *ahead_, middle, row, 0) == 0) == in_partition) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  Batch TakeRows(size_t count) {
    context_.CheckCancelled();
    Batch taken = ahead_->Slice(0, count);
    ahead_ = count < ahead_->rows ? ahead_->Slice(count, ahead_->rows - count) : input_->Next();
    return taken;
  }

  const SourcePtr sorted_;
  const WindowSpec& spec_;
  const Context& context_;
  Reservation memory_;
  std::unique_ptr<Cursor> input_;
  std::optional<Batch> ahead_;  // The next rows of the input.
  std::unique_ptr<Cursor> output_;
};

}  // namespace

SourcePtr MakeWindowOverSorted(SourcePtr sorted, const WindowSpec& spec, const Context& context) {
  return MakeSerialSource(std::make_unique<SortedInputCursor>(std::move(sorted), spec, context));
}

}  // namespace quern::internal
