#include "exec/aggregation/packed_key_table.h"

#include <algorithm>
#include <bit>

#include "base/hash.h"
#include "column/batch.h"

namespace quern::internal {
namespace {

uint32_t HomeOfWord(uint64_t word, size_t last_slot) {
  return FoldedProduct(word, 0x9e3779b97f4a7c15) >> 24 & last_slot;
}

}  // namespace

bool PackedKeyTable::Find(std::span<const Vector> keys, uint32_t* ids) {
  const size_t rows = keys[0].size();
  if (size() + rows >= size_t{1} << kIdBits) return false;
  credit_ += rows;
  words_.resize(rows);
  const auto pack = [&] { return packing_ && packing_->Pack(keys, words_); };
  if (!pack() && !(Repack(keys) && pack())) return false;
  for (size_t first = 0; first < rows; first += kBatchRows) {
    const size_t count = std::min(kBatchRows, rows - first);
    Reserve(size() + count);
    Number({words_.data() + first, count}, ids + first);
  }
  return true;
}

bool PackedKeyTable::Repack(std::span<const Vector> keys) {
  if (size() / 2 > credit_) return false;
  credit_ -= size() / 2;
  const std::vector<Vector> known = packing_ ? packing_->Unpack(known_) : std::vector<Vector>();
  std::optional<KeyPacking> wider = KeyPacking::For(keys, known);
  if (!wider) return false;
  packing_ = std::move(wider);
  packing_->Pack(known, known_);
  slots_.clear();
  return true;
}

std::vector<Vector> PackedKeyTable::Keys(size_t first, size_t count) const {
  return packing_->Unpack(std::span(known_).subspan(first, count));
}

void PackedKeyTable::Reserve(size_t keys) {
  // Sparse, since a second probe is a mispredicted branch.
  if (3 * keys <= slots_.size()) return;
  slots_.assign(std::bit_ceil(3 * keys), kEmpty);
  const size_t last_slot = slots_.size() - 1;
  for (size_t id = 0; id < size(); ++id) {
    size_t at = HomeOfWord(known_[id], last_slot);
    while (slots_[at] != kEmpty) at = (at + 1) & last_slot;
    slots_[at] = known_[id] << kIdBits | id;
  }
}

void PackedKeyTable::Number(std::span<uint64_t> words, uint32_t* ids) {
  constexpr size_t kAhead = 48;
  const size_t last_slot = slots_.size() - 1;
  uint64_t* const slots = slots_.data();
  std::ranges::transform(words, ids, [=](uint64_t word) { return HomeOfWord(word, last_slot); });

  // New words move to the front. Whether one is new takes no branch.
  const size_t first_new = size();
  size_t added = 0;
  for (size_t row = 0; row < words.size(); ++row) {
    if (row + kAhead < words.size()) __builtin_prefetch(slots + ids[row + kAhead]);
    const uint64_t word = words[row];
    size_t at = ids[row];
    while (std::min(~slots[at], (slots[at] >> kIdBits) ^ word) != 0) at = (at + 1) & last_slot;
    const uint64_t is_new = slots[at] == kEmpty;
    slots[at] &= (word << kIdBits | (first_new + added)) | (is_new - 1);
    ids[row] = slots[at] & ((uint64_t{1} << kIdBits) - 1);
    words[added] = word;
    added += is_new;
  }
  known_.insert(known_.end(), words.data(), words.data() + added);
}

}  // namespace quern::internal
