#include "exec/aggregation/code_map.h"

#include <algorithm>

namespace quern::internal {
namespace {

bool HaveSameEntries(const Vector& a, const Vector& b) {
  if (a.size() != b.size()) return false;
  return WithPhysical(a.type(), [&]<typename T>(T) {
    for (size_t i = 0; i < a.size(); ++i) {
      if (a.IsNull(i) != b.IsNull(i) || !Equal(a.values<T>()[i], b.values<T>()[i])) return false;
    }
    return true;
  });
}

}  // namespace

std::optional<size_t> CodeMap::SlotsFor(std::span<const Vector> keys) {
  constexpr size_t kMostSlots = size_t{1} << 22;
  size_t slots = 1;
  for (const Vector& key : keys) {
    if (key.is_flat()) return std::nullopt;
    if (key.is_dictionary()) slots *= key.dictionary()->size();
    if (slots > kMostSlots) return std::nullopt;
  }
  return slots;
}

bool CodeMap::Holds(std::span<const Vector> keys) {
  if (keys_.empty()) return false;
  for (size_t k = 0; k < keys.size(); ++k) {
    const Vector& key = keys[k];
    if (key.form() != keys_[k].form()) return false;
    if (key.is_constant() && CompareRows(key, 0, keys_[k], 0) != 0) return false;
    if (key.dictionary() == keys_[k].dictionary()) continue;
    // Segments often have equal dictionaries. Comparing an entry costs a fraction of a lookup.
    if (key.dictionary()->size() > 4 * filled_.size() ||
        !HaveSameEntries(*key.dictionary(), *keys_[k].dictionary())) {
      return false;
    }
    keys_[k] = key;
  }
  return true;
}

void CodeMap::Clear() {
  for (const uint32_t slot : filled_) ids_[slot] = kUnknown;
  filled_.clear();
  keys_.clear();
}

void CodeMap::Reset(std::span<const Vector> keys) {
  Clear();
  keys_.assign(keys.begin(), keys.end());
  ids_.resize(std::max(ids_.size(), *SlotsFor(keys)), kUnknown);
}

const uint32_t* CodeMap::SlotsOf(std::span<const Vector> keys) {
  const size_t rows = keys[0].size();
  const uint32_t* slots = nullptr;
  for (const Vector& key : keys) {
    if (key.is_constant()) continue;
    if (slots == nullptr) {
      slots = key.codes();
      continue;
    }
    if (slots != slots_.data()) slots_.assign(slots, slots + rows);
    slots = slots_.data();
    kernels_.add_digit(key.codes(), rows, static_cast<uint32_t>(key.dictionary()->size()),
                       slots_.data());
  }
  return slots;
}

void CodeMap::Find(std::span<const Vector> keys, uint32_t* ids,
                   absl::FunctionRef<void(Rows rows, uint32_t* ids)> add) {
  const size_t rows = keys[0].size();
  const uint32_t* slots = SlotsOf(keys);
  uint32_t* known = ids_.data();
  if (kernels_.look_up(slots, rows, known, ids) != kUnknown) return;

  // The rows that missed, and then the first of them for each slot. Neither loop branches.
  new_rows_.resize(2 * rows);
  uint32_t* missed = new_rows_.data() + rows;
  size_t miss_count = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    missed[miss_count] = row;
    miss_count += ids[row] == kUnknown;
  }
  size_t new_count = 0;
  for (const uint32_t row : Rows(missed, miss_count)) {
    new_rows_[new_count] = row;
    new_count += std::exchange(known[slots[row]], 0) == kUnknown;
  }

  const size_t first_new = filled_.size();
  filled_.resize(first_new + new_count);
  for (size_t i = 0; i < new_count; ++i) filled_[first_new + i] = slots[new_rows_[i]];
  new_ids_.resize(new_count);
  add({new_rows_.data(), new_count}, new_ids_.data());
  for (size_t i = 0; i < new_count; ++i) known[filled_[first_new + i]] = new_ids_[i];
  for (const uint32_t row : Rows(missed, miss_count)) ids[row] = known[slots[row]];
}

std::vector<Vector> CodeMap::Keys() const {
  std::vector<Vector> keys(keys_.size());
  std::vector<uint32_t> rest = filled_;
  for (size_t k = keys.size(); k-- > 0;) {
    if (keys_[k].is_constant()) {
      keys[k] = keys_[k].Slice(0, rest.size());
      continue;
    }
    const auto radix = static_cast<uint32_t>(keys_[k].dictionary()->size());
    keys[k] = Vector::Dictionary(keys_[k].dictionary(), rest.size());
    uint32_t* codes = keys[k].mutable_codes();
    for (size_t i = 0; i < rest.size(); ++i) {
      codes[i] = rest[i] % radix;
      rest[i] /= radix;
    }
  }
  return keys;
}

}  // namespace quern::internal
