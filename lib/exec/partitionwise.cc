#include "exec/partitionwise.h"

#include <atomic>

namespace quern::internal {
namespace {

class Partitionwise final : public Source {
 public:
  explicit Partitionwise(Partitions partitions) : partitions_(std::move(partitions)) {}

  size_t Start(const Context& context) override {
    one_thread_ = context;
    one_thread_.pool = nullptr;
    return std::max<size_t>(partitions_.count, 1);
  }

  std::unique_ptr<Cursor> Open() override { return std::make_unique<Reader>(*this); }
  uint64_t PieceLimit() const override { return partitions_.count; }

 private:
  class Reader final : public Cursor {
   public:
    explicit Reader(Partitionwise& all) : all_(all) {}

    std::optional<Batch> Next() override {
      while (cursor_ != nullptr || OpenNextPartition()) {
        if (std::optional<Batch> batch = cursor_->Next()) {
          batch->piece = number_;
          return batch;
        }
        cursor_ = nullptr;
        partition_ = nullptr;
      }
      return std::nullopt;
    }

   private:
    bool OpenNextPartition() {
      number_ = all_.next_++;
      if (number_ >= all_.partitions_.count) return false;
      all_.one_thread_.CheckCancelled();
      partition_ = all_.partitions_.open(number_);
      partition_->Start(all_.one_thread_);
      cursor_ = partition_->Open();
      return true;
    }

    Partitionwise& all_;
    size_t number_ = 0;
    SourcePtr partition_;
    std::unique_ptr<Cursor> cursor_;
  };

  const Partitions partitions_;
  Context one_thread_;
  std::atomic<size_t> next_ = 0;
};

}  // namespace

std::optional<Partitions> TryPartition(Source& source, const PartitionRequest& request,
                                       const Context& context) {
  auto* partitionable = request.keys.empty() ? nullptr : dynamic_cast<Partitionable*>(&source);
  return partitionable != nullptr ? partitionable->Partition(request, context) : std::nullopt;
}

Partitions MapPartitions(Partitions partitions, std::function<SourcePtr(SourcePtr)> make_operator) {
  return {partitions.count, [open = std::move(partitions.open),
                             make = std::move(make_operator)](size_t i) { return make(open(i)); }};
}

SourcePtr MakePartitionwise(Partitions partitions) {
  return std::make_unique<Partitionwise>(std::move(partitions));
}

}  // namespace quern::internal
