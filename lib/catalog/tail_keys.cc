#include "catalog/tail_keys.h"

#include <algorithm>

#include "catalog/key_codec.h"

namespace quern::internal {
namespace {

constexpr int kTailFilterBits = 18;
constexpr int kTailRowBits = 13;
constexpr uint32_t kTailSlots = uint32_t{1} << kTailRowBits;
static_assert(kTailSlots == 2 * kTailChunkRows);

// Searches come in the order of their hashes, and so read the filter from start to end.
size_t TailFilterBitOf(uint64_t hash) { return hash >> (64 - kTailFilterBits); }
uint32_t TailSlotOf(uint64_t hash) { return hash % kTailSlots; }
uint32_t TailTagOf(uint64_t hash) { return static_cast<uint32_t>(hash) & ~(kTailSlots - 1); }

}  // namespace

void TailChunkKeys::CatchUp(const Batch& chunk, std::span<const size_t> columns) {
  if (!std::ranges::equal(columns, columns_)) {
    columns_.clear();
    rows_ = 0;
    filter_.assign((size_t{1} << kTailFilterBits) / 64, 0);
    slots_.assign(kTailSlots, 0);
    columns_.assign(columns.begin(), columns.end());
  }
  if (rows_ >= chunk.rows) return;
  for (KeyEncoder encoder(chunk, columns); rows_ < chunk.rows; ++rows_) {
    const uint64_t hash = HashOfKey(encoder.Encode(rows_));
    filter_[TailFilterBitOf(hash) / 64] |= uint64_t{1} << TailFilterBitOf(hash) % 64;
    uint32_t slot = TailSlotOf(hash);
    while (slots_[slot] != 0) slot = (slot + 1) % kTailSlots;
    slots_[slot] = TailTagOf(hash) | static_cast<uint32_t>(rows_ + 1);
  }
}

void TailChunkKeys::Search(const Batch& chunk, std::span<const size_t> columns,
                           std::span<const uint64_t> hashes,
                           absl::FunctionRef<void(size_t, uint32_t)> found) {
  const MutexLock lock(mutex_);
  CatchUp(chunk, columns);
  const uint64_t* const filter = filter_.data();
  for (size_t i = 0; i < hashes.size(); ++i) {
    const uint64_t hash = hashes[i];
    if ((filter[TailFilterBitOf(hash) / 64] >> TailFilterBitOf(hash) % 64 & 1) == 0) continue;
    for (uint32_t slot = TailSlotOf(hash); slots_[slot] != 0; slot = (slot + 1) % kTailSlots) {
      // A later copy of the tail may have added rows that this one lacks.
      const uint32_t row = slots_[slot] % kTailSlots - 1;
      if (TailTagOf(slots_[slot]) == TailTagOf(hash) && row < chunk.rows) found(i, row);
    }
  }
}

}  // namespace quern::internal
