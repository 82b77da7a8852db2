#include "exec/aggregation/code_map.h"

#include <algorithm>

namespace quern::internal {

void CodeMap::Clear() {
  for (const uint32_t slot : filled_) ids_[slot] = kUnknown;
  filled_.clear();
  key_slots_.Clear();
}

void CodeMap::Reset(std::span<const Vector> keys) {
  Clear();
  key_slots_.Reset(keys);
  ids_.resize(std::max(ids_.size(), *KeySlots::CountFor(keys)), kUnknown);
}

void CodeMap::Find(std::span<const Vector> keys, uint32_t* ids,
                   absl::FunctionRef<void(Rows rows, uint32_t* ids)> add) {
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
