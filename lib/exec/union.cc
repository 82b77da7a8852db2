#include "exec/union.h"

#include "base/error.h"

namespace quern::internal {
namespace {

class Union final : public Source {
 public:
  explicit Union(std::vector<SourcePtr> inputs) : inputs_(std::move(inputs)) {}

  size_t Start(const Context& context) override {
    size_t cursors = 1;
    for (const SourcePtr& input : inputs_) {
      cursors += input->Start(context) - 1;
      first_pieces_.push_back(piece_limit_);
      if (__builtin_add_overflow(piece_limit_, input->PieceLimit(), &piece_limit_)) {
        Fail(ErrorCode::kLimit, "a UNION has at most 65,535 inputs");
      }
    }
    return cursors;
  }
  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }
  uint64_t PieceLimit() const override { return piece_limit_; }

 private:
  struct Reader final : Cursor {
    explicit Reader(Union& source) : source(source) {}

    std::optional<Batch> Next() override {
      for (; at < source.inputs_.size(); ++at) {
        if (input == nullptr) input = source.inputs_[at]->Open();
        if (std::optional<Batch> batch = input->Next()) {
          batch->piece += source.first_pieces_[at];
          return batch;
        }
        input = nullptr;
      }
      return std::nullopt;
    }

    Union& source;
    size_t at = 0;
    std::unique_ptr<Cursor> input;
  };

  std::vector<SourcePtr> inputs_;
  std::vector<uint64_t> first_pieces_;
  uint64_t piece_limit_ = 0;
};

}  // namespace

SourcePtr MakeUnion(std::vector<SourcePtr> inputs) {
  if (inputs.size() == 1) return std::move(inputs[0]);
  return std::make_unique<Union>(std::move(inputs));
}

}  // namespace quern::internal
