#include "exec/batch_store.h"

#include "exec/project.h"
#include "exec/stream.h"

namespace quern::internal {

void BatchStore::Add(Batch batch) {
  // Several stores are in use at once, beside the operators that read them.
  constexpr size_t kStoresInShare = 4;
  if (GrowWithinShare(memory_, FlatBytes(batch), kStoresInShare, context_)) {
    batches_.emplace_back(std::move(batch));
  } else {
    batches_.emplace_back(file_.Write(batch));
  }
}

SourcePtr BatchStore::Read(std::vector<size_t> positions) const {
  const auto read = [store = shared_from_this()](uint64_t i) {
    const auto* spilled = std::get_if<SpilledBatch>(&store->batches_[i]);
    return spilled != nullptr ? store->file_.Read(*spilled) : std::get<Batch>(store->batches_[i]);
  };
  return PickColumns(MakePieceSource(batches_.size(), read), std::move(positions));
}

}  // namespace quern::internal
