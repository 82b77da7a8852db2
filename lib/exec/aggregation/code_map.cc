#include "exec/aggregation/code_map.h"

#include <algorithm>

#include "exec/runs.h"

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

void CodeMap::AddSlots(const uint32_t* slots, std::span<uint32_t> rows, AddKeys add) {
  uint32_t* known = ids_.data();
  size_t count = 0;
  for (const uint32_t row : rows) {
    rows[count] = row;
    // Until its group is known, an unknown slot holds any other number, so it is taken only once.
    const uint32_t id = known[slots[row]];
    known[slots[row]] = std::min(id, kUnknown - 1);
    count += id == kUnknown ? 1 : 0;
  }
  if (count == 0) return;
  for (const uint32_t row : rows.first(count)) filled_.push_back(slots[row]);
  new_ids_.resize(count);
  add(rows.first(count), new_ids_.data());
  for (size_t i = 0; i < count; ++i) known[slots[rows[i]]] = new_ids_[i];
}

void CodeMap::FindInArray(std::span<const Vector> keys, uint32_t* ids, AddKeys add) {
  constexpr size_t kLeastRunRows = 32;
  const size_t rows = keys[0].size();
  const uint32_t* slots = key_slots_.Of(keys);
  if (FindLongRuns({slots, rows}, kLeastRunRows, instruction_set_, run_ends_)) {
    new_rows_.assign(1, 0);
    new_rows_.insert(new_rows_.end(), run_ends_.begin(), run_ends_.end() - 1);
    AddSlots(slots, new_rows_, add);
    for (uint32_t begin = 0; const uint32_t end : run_ends_) {
      std::fill(ids + begin, ids + end, ids_[slots[begin]]);
      begin = end;
    }
    return;
  }
  if (kernels_.look_up(slots, rows, ids_.data(), ids) != kUnknown) return;

  new_rows_.resize(rows);
  size_t misses = 0;
  for (uint32_t row = 0; row < rows; ++row) {
    new_rows_[misses] = row;
    misses += ids[row] == kUnknown ? 1 : 0;
  }
  AddSlots(slots, std::span(new_rows_).first(misses), add);
  kernels_.look_up(slots, rows, ids_.data(), ids);
}

}  // namespace quern::internal
