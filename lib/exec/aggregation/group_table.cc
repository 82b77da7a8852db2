#include "exec/aggregation/group_table.h"

#include <algorithm>

namespace quern::internal {
namespace {

// Which of two equal floats a group meets first depends on the plan, so results have only one zero
// and one NaN.
Vector WithCanonicalFloats(const Vector& floats) {
  Vector canonical = Vector::Flat(floats.type(), floats.size());
  for (size_t row = 0; row < floats.size(); ++row) {
    canonical.mutable_values<double>()[row] =
        FromOrderedBits(OrderedBits(floats.At<double>(row) + 0.0));
    if (floats.IsNull(row)) canonical.SetNull(row);
  }
  return canonical;
}

}  // namespace

bool GroupShape::HasObjects() const {
  return std::ranges::any_of(
      states, [](const State& state) { return PhysicalOf(state.type()) == Physical::kBytes; });
}

GroupStates::GroupStates(const GroupShape& shape, const Context& context) {
  columns_.reserve(shape.states.size());
  for (const State& state : shape.states) columns_.emplace_back(state, context);
}

void GroupStates::Resize(size_t group_count) {
  for (StateColumn& column : columns_) column.Resize(group_count);
}

void GroupStates::Take(const KeyedRows& rows, Groups groups, size_t group_count) {
  Resize(group_count);
  for (size_t s = 0; s < columns_.size(); ++s) {
    if (rows.exported) {
      columns_[s].Merge(groups, rows.values.columns[s]);
    } else {
      columns_[s].Consume(groups, rows.values);
    }
  }
}

Batch GroupStates::Export(size_t group_count) {
  Batch states = {.rows = group_count};
  for (StateColumn& column : columns_) states.columns.push_back(column.Export(0, group_count));
  return states;
}

void GroupStates::Finish(size_t first, size_t count, std::vector<Vector>& out) {
  for (StateColumn& column : columns_) out.push_back(column.Finish(first, count));
}

size_t GroupStates::Bytes() const {
  size_t bytes = 0;
  for (const StateColumn& column : columns_) bytes += column.Bytes();
  return bytes;
}

GroupTable::GroupTable(const GroupShape& shape, const Context& context, KeyTable::Strings strings)
    : has_keys_(!shape.key_types.empty()),
      strings_(strings),
      keys_(shape.key_types, strings),
      states_(shape, context) {
  if (!has_keys_) states_.Resize(1);
}

void GroupTable::Find(std::span<const Vector> keys, uint32_t* ids, const uint64_t* hashes) {
  if (size() == 0) ChooseCoders(keys);
  std::vector<Vector> encoded;
  for (size_t k = 0; k < coders_.size(); ++k) {
    encoded.push_back(coders_[k] ? coders_[k]->Encode(keys[k]) : keys[k]);
  }
  const std::span<const Vector> coded = coders_.empty() ? keys : encoded;
  if (packed_ && packed_->Find(coded, ids)) return;
  if (packed_) EndPacking();
  keys_.Reserve(expected_);
  keys_.Find(coded, hashes != nullptr ? hashes : HashKeys(keys).data(), ids);
}

void GroupTable::EndPacking() {
  if (size() > 0) keys_.Fill(packed_->Keys(0, size()), HashKeys(Keys(0, size())));
  packed_.reset();
}

// Only beside a key that may have many values are there enough groups for it to pay.
void GroupTable::ChooseCoders(std::span<const Vector> first_keys) {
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
  keys_ = KeyTable(types, strings_);
}

std::vector<Vector> GroupTable::Keys(size_t first, size_t count) {
  const bool are_packed = packed_ && packed_->size() > 0;
  std::vector<Vector> keys =
      are_packed ? packed_->Keys(first, count) : Batch{keys_.Keys()}.Slice(first, count).columns;
  for (size_t k = 0; k < coders_.size(); ++k) {
    if (coders_[k]) keys[k] = coders_[k]->Decode(keys[k]);
  }
  return keys;
}

size_t GroupTable::Bytes() const {
  size_t bytes = (packed_ ? packed_->Bytes() : keys_.Bytes()) + states_.Bytes();
  for (const std::optional<TextCoder>& coder : coders_) bytes += coder ? coder->Bytes() : 0;
  return bytes;
}

void GroupTable::Take(const KeyedRows& rows, const uint64_t* hashes) {
  Groups groups = {.rows = rows.values.rows};
  if (!std::all_of(rows.keys.begin(), rows.keys.end(), std::mem_fn(&Vector::is_constant))) {
    ids_.resize(groups.rows);
    groups.ids = ids_.data();
    Find(rows.keys, ids_.data(), hashes);
  } else if (has_keys_) {
    std::vector<Vector> first;
    first.reserve(rows.keys.size());
    for (const Vector& key : rows.keys) first.push_back(key.Slice(0, 1));
    Find(first, &groups.only);
  }
  TakeFound(rows, groups);
}

KeyedRows GroupTable::Export() {
  return {Keys(0, size()), states_.Export(size()), /*exported=*/true};
}

Batch GroupTable::Finish(size_t first, size_t count) {
  Batch batch = {Keys(first, count), count};
  states_.Finish(first, count, batch.columns);
  for (Vector& column : batch.columns) {
    if (IsFloat(column.type())) column = WithCanonicalFloats(column);
  }
  return batch;
}

}  // namespace quern::internal
