#include "exec/aggregation/value_chunks.h"

#include "simd/vectorized.h"

namespace quern::internal {
namespace {

constexpr size_t kValueChunkBytes = ValueChunks::kValues * sizeof(int64_t);

}  // namespace

uint32_t ValueChunks::Add(std::shared_ptr<void> values, const Context& context) {
  // The aggregation's tables take the other half of an operator's share.
  constexpr size_t kShares = 2;
  const auto [least, greatest] =
      simd::ExtremesOf(context.instruction_set, static_cast<const int64_t*>(values.get()), kValues);
  Chunk chunk = {.values = std::move(values), .least = least, .greatest = greatest};

  const MutexLock lock(mutex_);
  if (!memory_) memory_.emplace(context.memory);
  if (!GrowWithinShare(*memory_, kValueChunkBytes, kShares, context)) {
    const MutexUnlock unlock(mutex_);
    const Vector column =
        Vector::Adopt(TypeId::kBigInt, kValues, std::move(chunk.values), nullptr, nullptr);
    chunk.values = nullptr;
    chunk.spilled = file_.Write({{column}, kValues});
  }
  chunks_.push_back(std::move(chunk));
  return chunks_.size() - 1;
}

ValueChunks::Chunk ValueChunks::Take(uint32_t number) {
  const MutexLock lock(mutex_);
  if (chunks_[number].values != nullptr) memory_->TryResize(memory_->bytes() - kValueChunkBytes);
  return std::move(chunks_[number]);
}

void ValueChunks::Read(const Chunk& chunk,
                       absl::FunctionRef<void(std::span<const int64_t>)> visit) const {
  if (chunk.values != nullptr) return visit({static_cast<int64_t*>(chunk.values.get()), kValues});
  visit({file_.Read(chunk.spilled).columns[0].values<int64_t>(), kValues});
}

}  // namespace quern::internal
