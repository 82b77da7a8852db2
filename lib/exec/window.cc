#include "exec/window.h"

#include <algorithm>
#include <mutex>

#include "exec/sort/row_order.h"
#include "exec/stream.h"
#include "exec/window/frame_states.h"
#include "exec/window/functions.h"

namespace quern::internal {
namespace {

// Whole partitions, being computed by one cursor.
class WindowPiece {
 public:
  WindowPiece(std::vector<Batch> batches, Reservation memory, uint64_t number,
              const WindowSpec& spec, const Context& context)
      : memory_(std::move(memory)), number_(number), rows_(Concatenate(std::move(batches)), spec) {
    for (const WindowCall& call : spec.calls) {
      Column& column = columns_.emplace_back();
      if (call.state) {
        column.states = std::make_unique<FrameStates>(call, rows_, context);
      } else {
        column.values = ComputeWindowFunction(call, rows_, context);
      }
    }
  }

  bool done() const { return at_ == rows_.batch.rows; }

  Batch Next() {
    size_t count = std::min(kBatchRows, rows_.batch.rows - at_);
    for (const Column& column : columns_) {
      if (column.states != nullptr) count = column.states->RowsThatFit(at_, count);
    }
    Batch out = rows_.batch.Slice(at_, count);
    for (Column& column : columns_) {
      out.columns.push_back(column.states != nullptr ? column.states->Compute(at_, count)
                                                     : column.values.Slice(at_, count));
    }
    out.piece = number_;
    at_ += count;
    return out;
  }

 private:
  // States may be large, so they are made a batch at a time.
  struct Column {
    Vector values;
    std::unique_ptr<FrameStates> states;
  };

  const Reservation memory_;
  const uint64_t number_;
  const WindowRows rows_;
  std::vector<Column> columns_;
  size_t at_ = 0;
};

class Window final : public Source {
 public:
  Window(SourcePtr sorted, WindowSpec spec) : sorted_(std::move(sorted)), spec_(std::move(spec)) {}

  size_t Start(const Context& context) override {
    context_ = &context;
    const size_t cursors = sorted_->Start(context);
    input_ = sorted_->Open();
    return spec_.partition_by.empty() ? 1 : cursors;
  }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }

 private:
  struct Reader final : Cursor {
    explicit Reader(Window& window) : window(window) {}

    std::optional<Batch> Next() override {
      if (piece != nullptr && piece->done()) piece = nullptr;
      if (piece == nullptr) piece = window.TakePiece();
      if (piece == nullptr) return std::nullopt;
      return piece->Next();
    }

    Window& window;
    std::unique_ptr<WindowPiece> piece;
  };

  // Reads on until a batch has the start of another partition.
  std::unique_ptr<WindowPiece> TakePiece() {
    constexpr size_t kBytesPerRowAndCall = 32;
    std::vector<Batch> batches;
    Reservation memory(context_->memory);
    const auto hold = [&](Batch batch) {
      const size_t working = batch.rows * (1 + spec_.calls.size()) * kBytesPerRowAndCall;
      memory.Resize(memory.bytes() + FlatBytes(batch) + working, "a window's partition");
      batches.push_back(std::move(batch));
    };
    std::unique_lock lock(mutex_);
    if (left_over_) hold(*std::exchange(left_over_, std::nullopt));
    while (input_ != nullptr && !left_over_) {
      context_->CheckCancelled();
      std::optional<Batch> batch = input_->Next();
      if (!batch) {
        input_ = nullptr;
      } else if (batches.empty() || EndTogether(batches.back(), batches.back().rows - 1, *batch)) {
        hold(*std::move(batch));
      } else {
        size_t cut = batch->rows - 1;
        while (cut > 0 && EndTogether(*batch, cut - 1, *batch)) --cut;
        if (cut > 0) hold(batch->Slice(0, cut));
        left_over_ = batch->Slice(cut, batch->rows - cut);
      }
    }
    if (batches.empty()) return nullptr;
    const uint64_t number = pieces_++;
    lock.unlock();
    return std::make_unique<WindowPiece>(std::move(batches), std::move(memory), number, spec_,
                                         *context_);
  }

  // Whether `row` of `a` is in the partition that `b` ends in.
  bool EndTogether(const Batch& a, size_t row, const Batch& b) const {
    return CompareByKeys(spec_.partition_by, a, row, b, b.rows - 1) == 0;
  }

  const SourcePtr sorted_;
  const WindowSpec spec_;
  const Context* context_ = nullptr;
  std::mutex mutex_;
  std::unique_ptr<Cursor> input_;
  std::optional<Batch> left_over_;
  uint64_t pieces_ = 0;
};

}  // namespace

SourcePtr MakeWindow(SourcePtr input, WindowSpec spec) {
  std::vector<SortKey> keys = spec.partition_by;
  keys.insert(keys.end(), spec.order_by.begin(), spec.order_by.end());
  return std::make_unique<Window>(MakeSort(std::move(input), std::move(keys)), std::move(spec));
}

}  // namespace quern::internal
