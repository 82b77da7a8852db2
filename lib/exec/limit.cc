#include "exec/limit.h"

#include <algorithm>

#include "exec/stream.h"

namespace quern::internal {
namespace {

class LimitCursor final : public Cursor {
 public:
  LimitCursor(SourcePtr source, uint64_t limit, uint64_t offset, const Context& context)
      : source_(std::move(source)), wanted_(limit), to_skip_(offset), context_(context) {
    source_->Start(context);
    input_ = source_->Open();
  }

  std::optional<Batch> Next() override {
    while (wanted_ > 0) {
      std::optional<Batch> batch = input_->Next();
      if (!batch) break;
      const uint64_t skipped = std::min<uint64_t>(to_skip_, batch->rows);
      const uint64_t taken = std::min<uint64_t>(wanted_, batch->rows - skipped);
      to_skip_ -= skipped;
      wanted_ -= taken;
      if (taken == batch->rows) return batch;
      if (taken > 0) return batch->Slice(skipped, taken);
      context_.CheckCancelled();
    }
    return std::nullopt;
  }

 private:
  SourcePtr source_;
  std::unique_ptr<Cursor> input_;
  uint64_t wanted_;
  uint64_t to_skip_;
  const Context& context_;
};

class Limit final : public BlockingSource {
 public:
  Limit(SourcePtr input, uint64_t limit, uint64_t offset)
      : input_(std::move(input)), limit_(limit), offset_(offset) {}

 private:
  SourcePtr Prepare(const Context& context) override {
    return MakeSerialSource(
        std::make_unique<LimitCursor>(std::move(input_), limit_, offset_, context));
  }

  SourcePtr input_;
  const uint64_t limit_;
  const uint64_t offset_;
};

}  // namespace

SourcePtr MakeLimit(SourcePtr input, std::optional<uint64_t> limit, uint64_t offset) {
  if (limit == 0) return MakeBatchSource({});
  return std::make_unique<Limit>(std::move(input), limit.value_or(UINT64_MAX), offset);
}

}  // namespace quern::internal
