// Numbers the groups of a stream of keys.
#pragma once

#include <optional>

#include "exec/aggregation/code_map.h"
#include "exec/aggregation/key_hasher.h"
#include "exec/aggregation/packed_key_table.h"
#include "exec/aggregation/text_coder.h"

namespace quern::internal {

// A key is looked up as cheaply as its form allows: once for the batch if it is constant, once for
// each combination of dictionary codes, and otherwise in a hash table. That table packs a row's
// keys into one word for as long as they fit. With no keys there is one group. For one thread.
class GroupIndex {
 public:
  GroupIndex(std::span<const Type> key_types, const Context& context,
             KeyTable::Strings strings = KeyTable::Strings::kCopied);

  // The group of each row, valid until the next call.
  Groups Find(std::span<const Vector> keys, size_t rows);
  // The same for rows that seldom share codes, such as groups from elsewhere. `hashes` are
  // HashKeys', or null to have them computed.
  Groups FindByValue(std::span<const Vector> keys, size_t rows, const uint64_t* hashes = nullptr);

  size_t size() const { return !has_keys_ ? 1 : packed_ ? packed_->size() : table_.size(); }
  bool is_packed() const { return packed_.has_value(); }
  std::vector<Vector> Keys(size_t first, size_t count);

  void Reserve(size_t groups) { expected_ = groups; }
  size_t Bytes() const;

 private:
  void LookUp(std::span<const Vector> keys, uint32_t* ids, const uint64_t* hashes);
  void ChooseCoders(std::span<const Vector> first_keys);
  void EndPacking();

  bool has_keys_;
  KeyTable::Strings strings_;
  size_t expected_ = 0;
  size_t rows_seen_ = 0;
  CodeMap codes_;
  std::vector<std::optional<TextCoder>> coders_;  // For each key, if any has one.
  std::optional<PackedKeyTable> packed_{std::in_place};
  KeyTable table_;  // Empty until packing ends.
  KeyHasher hasher_;

  // Members, so that their capacity is reused between batches.
  std::vector<uint32_t> ids_;
  std::vector<uint64_t> hashes_;
};

}  // namespace quern::internal
