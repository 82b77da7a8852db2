#include "exec/aggregation/packed_key_table.h"

namespace quern::internal {

bool PackedKeyTable::Insert(std::span<const Vector> keys, uint32_t* ids) {
  const size_t rows = keys[0].size();
  credit_ += rows;
  words_.resize(rows);
  const auto pack = [&] { return packing_ && packing_->Pack(keys, words_); };
  if (!pack() && !(Repack(keys) && pack())) return false;
  table_.Reserve(expected_);
  table_.Insert(words_, ids);
  return true;
}

bool PackedKeyTable::Repack(std::span<const Vector> keys) {
  if (size() / 2 > credit_) return false;
  credit_ -= size() / 2;
  const std::vector<Vector> known = packing_ ? Keys(0, size()) : std::vector<Vector>();
  std::optional<KeyPacking> wider = KeyPacking::For(keys, known);
  if (!wider) return false;
  packing_ = std::move(wider);
  std::vector<uint64_t> words(size());
  packing_->Pack(known, words);
  table_.Assign(words);
  return true;
}

std::vector<Vector> PackedKeyTable::Keys(size_t first, size_t count) const {
  return packing_->Unpack(table_.words().subspan(first, count));
}

}  // namespace quern::internal
