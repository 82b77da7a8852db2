// The shapes that most operators have, so that each need only say what it does to a batch.
#pragma once

#include <functional>

#include "column/source.h"

namespace quern::internal {

// Gives make(i), which has rows, as piece i. It is called from several threads at once.
SourcePtr MakePieceSource(uint64_t pieces, std::function<Batch(uint64_t)> make);

// Gives what `transform` makes of each batch, unless that has no rows. It is called from several
// threads at once. `origin` tells which input column, if any, an output column is a copy of, so
// that the result can be partitioned as its input can.
using ColumnOrigin = std::function<std::optional<size_t>(size_t output)>;
SourcePtr MakeTransform(SourcePtr input, std::function<Batch(Batch, const Context&)> transform,
                        ColumnOrigin origin = nullptr);

// For work that only one thread can do: the first cursor is `cursor`, and any others are empty.
SourcePtr MakeSerialSource(std::unique_ptr<Cursor> cursor);

// An operator that does its work in Start, and then stands for the source that the work gave.
class BlockingSource : public Source {
 public:
  size_t Start(const Context& context) final {
    result_ = Prepare(context);
    return result_->Start(context);
  }
  std::unique_ptr<Cursor> Open() final { return result_->Open(); }
  uint64_t PieceLimit() const final { return result_->PieceLimit(); }

 private:
  virtual SourcePtr Prepare(const Context& context) = 0;

  SourcePtr result_;
};

// An operator whose pieces are those of its input.
class StreamingSource : public Source {
 public:
  explicit StreamingSource(SourcePtr input) : input_(std::move(input)) {}

  size_t Start(const Context& context) override {
    context_ = &context;
    return input_->Start(context);
  }
  uint64_t PieceLimit() const override { return input_->PieceLimit(); }

 protected:
  Source& input() { return *input_; }
  std::unique_ptr<Cursor> OpenInput() { return input_->Open(); }
  const Context& context() const { return *context_; }

 private:
  SourcePtr input_;
  const Context* context_ = nullptr;
};

// The rows of at least one batch as flat columns, which share the batches' strings.
Batch Concatenate(std::vector<Batch> batches);
// The same, with the columns of a large result copied side by side.
Batch Concatenate(std::vector<Batch> batches, const Context& context);

// Roughly the memory that a batch takes once it is flat.
size_t FlatBytes(const Batch& batch);

// Puts batches that several cursors gave back in their source's order.
void SortByPiece(std::vector<Batch>& batches);

}  // namespace quern::internal
