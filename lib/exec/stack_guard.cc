#include "exec/stack_guard.h"

#include "base/stack.h"

namespace quern::internal {
namespace {

class GuardedCursor final : public Cursor {
 public:
  explicit GuardedCursor(std::unique_ptr<Cursor> input) : input_(std::move(input)) {}
  ~GuardedCursor() override { DestroyIfStackIsFull(input_); }

  std::optional<Batch> Next() override {
    CheckStack();
    return input_->Next();
  }

 private:
  std::unique_ptr<Cursor> input_;
};

class GuardedSource final : public Source {
 public:
  explicit GuardedSource(SourcePtr input) : input_(std::move(input)) {}
  ~GuardedSource() override { DestroyIfStackIsFull(input_); }

  size_t Start(const Context& context) override {
    CheckStack();
    return input_->Start(context);
  }
  std::unique_ptr<Cursor> Open() override {
    CheckStack();
    return std::make_unique<GuardedCursor>(input_->Open());
  }
  uint64_t PieceLimit() const override {
    CheckStack();
    return input_->PieceLimit();
  }

 private:
  SourcePtr input_;
};

}  // namespace

SourcePtr GuardStack(SourcePtr input) { return std::make_unique<GuardedSource>(std::move(input)); }

}  // namespace quern::internal
