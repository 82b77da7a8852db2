#include "exec/aggregation/group_index.h"

#include <algorithm>

namespace quern::internal {

GroupIndex::GroupIndex(std::span<const Type> key_types, const Context& context,
                       KeyTable::Strings strings)
    : has_keys_(!key_types.empty()),
      strings_(strings),
      codes_(context.instruction_set),
      table_(key_types, strings) {}

Groups GroupIndex::Find(std::span<const Vector> keys, size_t rows) {
  rows_seen_ += rows;
  if (std::ranges::all_of(keys, &Vector::is_constant) || !codes_.Adopt(keys, rows_seen_)) {
    return FindByValue(keys, rows);
  }
  ids_.resize(rows);
  codes_.Find(keys, ids_.data(), [&](Rows added, uint32_t* ids) {
    LookUp(Batch{{keys.begin(), keys.end()}, rows}.Take(added).columns, ids, nullptr);
  });
  return {ids_.data(), rows};
}

Groups GroupIndex::FindByValue(std::span<const Vector> keys, size_t rows, const uint64_t* hashes) {
  Groups groups = {.rows = rows};
  if (!std::ranges::all_of(keys, &Vector::is_constant)) {
    ids_.resize(rows);
    groups.ids = ids_.data();
    LookUp(keys, ids_.data(), hashes);
  } else if (has_keys_) {
    LookUp(Batch{{keys.begin(), keys.end()}, rows}.Slice(0, 1).columns, &groups.only, nullptr);
  }
  return groups;
}

void GroupIndex::LookUp(std::span<const Vector> keys, uint32_t* ids, const uint64_t* hashes) {
  if (size() == 0) ChooseCoders(keys);
  std::vector<Vector> encoded;
  for (size_t k = 0; k < coders_.size(); ++k) {
    encoded.push_back(coders_[k] ? coders_[k]->Encode(keys[k]) : keys[k]);
  }
  const std::span<const Vector> coded = coders_.empty() ? keys : encoded;
  if (packed_) packed_->Reserve(expected_);
  if (packed_ && packed_->Insert(coded, ids)) return;
  if (packed_) EndPacking();
  if (hashes == nullptr) {
    hashes_.clear();
    hasher_.Append(keys, hashes_);
    hashes = hashes_.data();
  }
  table_.Reserve(expected_);
  table_.Insert(coded, hashes, ids);
}

void GroupIndex::EndPacking() {
  if (size() > 0) table_.Fill(packed_->Keys(0, size()), HashKeys(Keys(0, size())));
  packed_.reset();
}

// Only beside a key that may have many values are there enough groups for a coder to pay.
void GroupIndex::ChooseCoders(std::span<const Vector> first_keys) {
  const auto may_have_many = [](const Vector& key) {
    return key.is_flat() || (key.is_dictionary() && key.dictionary()->size() > TextCoder::kFew);
  };
  if (std::ranges::none_of(first_keys, TextCoder::Suits) ||
      std::ranges::none_of(first_keys, may_have_many)) {
    return;
  }
  std::vector<Type> types;
  coders_.resize(first_keys.size());
  for (size_t k = 0; k < first_keys.size(); ++k) {
    if (TextCoder::Suits(first_keys[k])) coders_[k].emplace(first_keys[k].type());
    types.push_back(coders_[k] ? TypeId::kBigInt : first_keys[k].type());
  }
  table_ = KeyTable(types, strings_);
}

std::vector<Vector> GroupIndex::Keys(size_t first, size_t count) {
  const bool are_packed = packed_ && packed_->size() > 0;
  std::vector<Vector> keys =
      are_packed ? packed_->Keys(first, count) : Batch{table_.Keys()}.Slice(first, count).columns;
  for (size_t k = 0; k < coders_.size(); ++k) {
    if (coders_[k]) keys[k] = coders_[k]->Decode(keys[k]);
  }
  return keys;
}

size_t GroupIndex::Bytes() const {
  size_t bytes = codes_.Bytes() + (packed_ ? packed_->Bytes() : table_.Bytes());
  for (const std::optional<TextCoder>& coder : coders_) bytes += coder ? coder->Bytes() : 0;
  return bytes;
}

}  // namespace quern::internal
