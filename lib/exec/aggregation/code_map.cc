#include "exec/aggregation/code_map.h"

#include <algorithm>

namespace quern::internal {
namespace {

// Whether the codes fit a word, and hashing them would spare hashing strings.
bool SuitsSparseMap(std::span<const Vector> keys) {
  int bits = 0;
  bool has_strings = false;
  for (const Vector& key : keys) {
    if (key.is_flat()) return false;
    if (key.is_constant()) continue;
    bits += std::bit_width(key.dictionary()->size());
    has_strings |= PhysicalOf(key.type()) == Physical::kBytes;
  }
  return has_strings && bits <= 64;
}

}  // namespace

bool CodeMap::Adopt(std::span<const Vector> keys, size_t rows_seen) {
  // Comparing a dictionary's entry costs a fraction of looking a key up.
  if (key_slots_.Holds(keys, 4 * (filled_.size() + sparse_ids_.size()))) return true;

  // Clearing a slot costs a small fraction of hashing a row.
  const std::optional<size_t> slots = KeySlots::CountFor(keys);
  const bool fits_array = slots && *slots <= std::max(ids_.size(), 32 * rows_seen);
  if (!fits_array && (slots || !SuitsSparseMap(keys))) return false;

  for (const uint32_t slot : filled_) ids_[slot] = kUnknown;
  filled_.clear();
  sparse_ids_.clear();
  sparse_.reset();
  key_slots_.Reset(keys);
  if (fits_array) {
    ids_.resize(std::max(ids_.size(), *slots), kUnknown);
  } else {
    sparse_.emplace();
  }
  return true;
}

void CodeMap::Find(std::span<const Vector> keys, uint32_t* ids, AddKeys add) {
  sparse_ ? FindSparse(keys, ids, add) : FindInArray(keys, ids, add);
}

void CodeMap::FindSparse(std::span<const Vector> keys, uint32_t* ids, AddKeys add) {
  words_.assign(keys[0].size(), 0);
  for (const Vector& key : keys) {
    if (key.is_constant()) continue;
    const int bits = std::bit_width(key.dictionary()->size());
    const uint32_t* codes = key.codes();
    for (size_t row = 0; row < words_.size(); ++row) words_[row] = words_[row] << bits | codes[row];
  }
  const Rows new_rows = sparse_->Insert(words_, ids);
  sparse_ids_.resize(sparse_->size());
  if (!new_rows.empty()) add(new_rows, sparse_ids_.data() + sparse_ids_.size() - new_rows.size());
  for (size_t row = 0; row < words_.size(); ++row) ids[row] = sparse_ids_[ids[row]];
}

void CodeMap::FindInArray(std::span<const Vector> keys, uint32_t* ids, AddKeys add) {
  const size_t rows = keys[0].size();
  const uint32_t* slots = key_slots_.Of(keys);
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

}  // namespace quern::internal
