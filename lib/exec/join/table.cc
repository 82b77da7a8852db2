#include "exec/join/table.h"

#include <algorithm>

#include "column/batch.h"
#include "simd/vectorized.h"

namespace quern::internal {

size_t JoinTable::BytesPerRow(std::span<const ExprPtr> keys) {
  constexpr size_t kOfSlotsAndChains = 40;
  size_t bytes = kOfSlotsAndChains;
  for (const ExprPtr& key : keys) bytes += WidthOf(key->type) + 1;
  return bytes;
}

JoinTable::JoinTable(const std::vector<Vector>& keys, size_t size, Rows rows,
                     const Context& context)
    : size_(size) {
  if (keys.empty()) {
    firsts_ = {kNoRow};
    for (size_t i = rows.size(); i-- > 0;) Prepend(rows[i], firsts_[0]);
  } else if (keys.size() > 1 || !TryIndexDirectly(keys[0], rows, context)) {
    IndexByHash(keys, rows, context);
  }
}

inline void JoinTable::Prepend(uint32_t row, uint32_t& first) {
  const uint32_t second = std::exchange(first, row);
  if (next_.empty()) {
    if (second == kNoRow) return;
    next_.assign(size_, kNoRow);
  }
  next_[row] = second;
}

bool JoinTable::TryIndexDirectly(const Vector& key, Rows rows, const Context& context) {
  if (rows.empty() || PhysicalOf(key.type()) != Physical::kInt) return false;
  const int64_t* values = key.values<int64_t>();
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  if (rows.size() == size_ && key.nulls() == nullptr) {
    std::tie(least, most) = simd::ExtremesOf(context.instruction_set, values, size_);
  } else {
    for (const uint32_t row : rows) {
      if (key.IsNull(row)) return false;
      least = std::min(least, values[row]);
      most = std::max(most, values[row]);
    }
  }
  constexpr size_t kSpareSlots = 1 << 18;
  const uint64_t span = static_cast<uint64_t>(most) - least;
  if (span > std::min(256 * rows.size(), 8 * rows.size() + kSpareSlots)) return false;

  least_ = least;
  firsts_.assign(span + 2, kNoRow);
  for (size_t i = rows.size(); i-- > 0;) Prepend(rows[i], firsts_[values[rows[i]] - least]);
  return true;
}

void JoinTable::IndexByHash(const std::vector<Vector>& keys, Rows rows, const Context& context) {
  std::vector<Type> types;
  for (const Vector& key : keys) types.push_back(key.type());
  numbers_.emplace(types, KeyTable::Strings::kBorrowed).Reserve(rows.size());
  std::vector<uint32_t> ids(kBatchRows);
  // From the last row to the first, which leaves each chain in order.
  while (!rows.empty()) {
    context.CheckCancelled();
    const Rows last = rows.last(std::min(kBatchRows, rows.size()));
    rows = rows.first(rows.size() - last.size());
    const std::vector<Vector> own = Batch{keys, size_}.Take(last).columns;
    numbers_->Insert(own, HashKeys(own).data(), ids.data());
    firsts_.resize(numbers_->size(), kNoRow);
    for (size_t i = last.size(); i-- > 0;) Prepend(last[i], firsts_[ids[i]]);
  }
  firsts_.push_back(kNoRow);
}

void JoinTable::Find(std::span<const Vector> keys, size_t count, uint32_t* first) const {
  if (keys.empty()) {
    std::fill_n(first, count, firsts_[0]);
  } else if (!numbers_) {
    FindDirectly(keys[0].Flatten(), first);
  } else {
    numbers_->LookUp(keys, HashKeys(keys).data(), first);
    const auto absent = static_cast<uint32_t>(firsts_.size() - 1);
    for (size_t row = 0; row < count; ++row) first[row] = firsts_[std::min(first[row], absent)];
  }
}

void JoinTable::FindDirectly(const Vector& key, uint32_t* first) const {
  const int64_t* values = key.values<int64_t>();
  const uint32_t* firsts = firsts_.data();
  const uint64_t least = least_;
  const uint64_t outside = firsts_.size() - 1;
  const size_t rows = key.size();
#pragma GCC unroll 4
  for (size_t row = 0; row < rows; ++row)
    first[row] = firsts[std::min(values[row] - least, outside)];
  if (const uint8_t* nulls = key.nulls()) {
    for (size_t row = 0; row < rows; ++row) first[row] = nulls[row] != 0 ? kNoRow : first[row];
  }
}

std::vector<uint32_t> JoinTable::FirstRows() const {
  std::vector<uint32_t> rows(firsts_.begin(), firsts_.end());
  std::erase(rows, kNoRow);
  return rows;
}

bool JoinTable::HasShortChains() const {
  constexpr uint8_t kLongChain = 32;
  // A row's successor comes after it, so one pass backwards finds how far each is from its end.
  std::vector<uint8_t> steps_left(next_.size() + 1);
  for (size_t row = next_.size(); row-- > 0;) {
    steps_left[row] = 1 + steps_left[std::min<size_t>(next_[row], next_.size())];
    if (steps_left[row] == kLongChain) return false;
  }
  return true;
}

}  // namespace quern::internal
