// Groups and their states, for one thread.
#pragma once

#include "exec/aggregation/packed_key_table.h"
#include "exec/aggregation/text_coder.h"
#include "function/state_column.h"

namespace quern::internal {

// The shape of an aggregation, with its states reading a batch of just their inputs.
struct GroupShape {
  // Whether some state is a sketch, a list or the like, rather than a number.
  bool HasObjects() const;

  std::vector<Type> key_types;
  std::vector<State> states;
};

// Keys and, row for row, either the states' inputs or states that were exported.
struct KeyedRows {
  std::vector<Vector> keys;
  Batch values;
  bool exported = false;
};

// All of a shape's states, for groups that are numbered by someone else.
class GroupStates {
 public:
  GroupStates(const GroupShape& shape, const Context& context);

  // There are now `group_count` groups.
  void Take(const KeyedRows& rows, Groups groups, size_t group_count);
  void Resize(size_t group_count);
  Batch Export(size_t group_count);
  void Finish(size_t first, size_t count, std::vector<Vector>& out);
  size_t Bytes() const;

 private:
  std::vector<StateColumn> columns_;
};

// Numbers groups by hashing their keys, packed into a word for as long as they fit one. With no
// keys it has one group from the start.
class GroupTable {
 public:
  // `shape` and `context` outlive it.
  GroupTable(const GroupShape& shape, const Context& context,
             KeyTable::Strings strings = KeyTable::Strings::kCopied);

  size_t size() const { return !has_keys_ ? 1 : packed_ ? packed_->size() : keys_.size(); }
  // If so, it has no use for hashes.
  bool is_packed() const { return packed_.has_value(); }
  size_t Bytes() const;
  void Reserve(size_t groups) { expected_ = groups; }

  // `hashes` are HashKeys', or null to have them computed.
  void Take(const KeyedRows& rows, const uint64_t* hashes = nullptr);
  // The two halves of that, for those who can skip some of the first.
  void Find(std::span<const Vector> keys, uint32_t* ids, const uint64_t* hashes = nullptr);
  void TakeFound(const KeyedRows& rows, Groups groups) { states_.Take(rows, groups, size()); }

  KeyedRows Export();
  // The keys, then the finished states.
  Batch Finish(size_t first, size_t count);

 private:
  void ChooseCoders(std::span<const Vector> first_keys);
  void EndPacking();
  std::vector<Vector> Keys(size_t first, size_t count);

  const bool has_keys_;
  const KeyTable::Strings strings_;
  size_t expected_ = 0;
  std::vector<std::optional<TextCoder>> coders_;  // For each key, if any has one.
  std::optional<PackedKeyTable> packed_{std::in_place};
  KeyTable keys_;  // Empty until packing ends.
  GroupStates states_;
  std::vector<uint32_t> ids_;
};

}  // namespace quern::internal
