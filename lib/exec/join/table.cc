#include "exec/join/table.h"

#include <algorithm>
#include <bit>

#include "column/key_table.h"

namespace quern::internal {

JoinTable::JoinTable(std::vector<Vector> keys, size_t size, Rows rows, const Context& context)
    : keys_(std::move(keys)), next_(size, kNoRow) {
  if (keys_.empty()) {
    direct_ = {rows.empty() ? kNoRow : rows[0]};
    for (size_t i = 1; i < rows.size(); ++i) next_[rows[i - 1]] = rows[i];
  } else if (!TryIndexDirectly(rows)) {
    IndexByHash(rows, context);
  }
  if (std::ranges::all_of(next_, [](uint32_t row) { return row == kNoRow; })) {
    next_ = std::vector<uint32_t>();
  }
}

bool JoinTable::TryIndexDirectly(Rows rows) {
  const Vector& key = keys_[0];
  if (keys_.size() > 1 || rows.empty() || PhysicalOf(key.type()) != Physical::kInt) return false;
  const int64_t* values = key.values<int64_t>();
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;
  for (const uint32_t row : rows) {
    if (key.IsNull(row)) return false;
    least = std::min(least, values[row]);
    most = std::max(most, values[row]);
  }
  constexpr size_t kSpareSlots = 1 << 18;
  const uint64_t span = static_cast<uint64_t>(most) - least;
  if (span > std::min(256 * rows.size(), 8 * rows.size() + kSpareSlots)) return false;
  least_ = least;
  direct_.assign(span + 2, kNoRow);
  for (size_t i = rows.size(); i-- > 0;) {
    next_[rows[i]] = std::exchange(direct_[values[rows[i]] - least], rows[i]);
  }
  return true;
}

void JoinTable::IndexByHash(Rows rows, const Context& context) {
  constexpr size_t kRowsPerStep = 1 << 15;
  constexpr size_t kMostPartitions = 256;
  const size_t size = next_.size();
  std::vector<uint64_t> hashes(size);
  context.ForEach(CeilDiv(size, kRowsPerStep), [&](size_t step) {
    const size_t first = step * kRowsPerStep;
    for (size_t k = 0; k < keys_.size(); ++k) {
      HashRows(keys_[k].Slice(first, std::min(kRowsPerStep, size - first)), k > 0, &hashes[first]);
    }
  });

  partitions_.resize(std::min(std::bit_ceil(1 + rows.size() / kRowsPerStep), kMostPartitions));
  std::vector<std::vector<uint32_t>> members(partitions_.size());
  for (const uint32_t row : rows) members[PartitionOf(hashes[row])].push_back(row);
  context.ForEach(partitions_.size(), [&](size_t p) {
    Partition& slots = partitions_[p];
    slots.resize(std::bit_ceil(2 * members[p].size() + 1));
    for (size_t i = members[p].size(); i-- > 0;) {
      const uint32_t row = members[p][i];
      Slot& slot = slots[SlotOf(keys_, row, hashes[row])];
      next_[row] = std::exchange(slot, {row, TagOf(hashes[row])}).row;
    }
  });
}

size_t JoinTable::SlotOf(std::span<const Vector> keys, size_t row, uint64_t hash) const {
  const auto has_keys = [&](Slot slot) {
    for (size_t k = 0; k < keys.size(); ++k) {
      if (CompareRows(keys[k], row, keys_[k], slot.row) != 0) return false;
    }
    return true;
  };
  const Partition& slots = partitions_[PartitionOf(hash)];
  size_t at = HomeOf(hash, slots);
  while (slots[at].row != kNoRow && (slots[at].tag != TagOf(hash) || !has_keys(slots[at]))) {
    at = (at + 1) & (slots.size() - 1);
  }
  return at;
}

void JoinTable::Find(std::span<const Vector> keys, size_t count, uint32_t* first) const {
  if (keys.empty()) {
    std::fill_n(first, count, direct_[0]);
  } else if (!direct_.empty()) {
    FindDirectly(keys[0].Flatten(), first);
  } else {
    FindByHash(keys, count, first);
  }
}

std::vector<uint32_t> JoinTable::FirstRows() const {
  std::vector<uint32_t> rows = direct_;
  for (const Partition& slots : partitions_) {
    for (const Slot slot : slots) rows.push_back(slot.row);
  }
  std::erase(rows, kNoRow);
  return rows;
}

void JoinTable::FindDirectly(const Vector& key, uint32_t* first) const {
  const int64_t* values = key.values<int64_t>();
  const uint64_t outside = direct_.size() - 1;
  for (size_t row = 0; row < key.size(); ++row) {
    first[row] = direct_[std::min(static_cast<uint64_t>(values[row]) - least_, outside)];
  }
  if (const uint8_t* nulls = key.nulls()) {
    for (size_t row = 0; row < key.size(); ++row)
      first[row] = nulls[row] != 0 ? kNoRow : first[row];
  }
}

// Takes the first slot with the right tag on trust, and checks the keys column by column
// afterwards.
void JoinTable::FindByHash(std::span<const Vector> keys, size_t count, uint32_t* first) const {
  constexpr size_t kPrefetchAhead = 16;
  const std::vector<uint64_t> hashes = HashKeys(keys);
  std::vector<uint32_t> found(count);
  size_t found_count = 0;
  for (uint32_t row = 0; row < count; ++row) {
    const uint64_t ahead = hashes[std::min(row + kPrefetchAhead, count - 1)];
    const Partition& slots_ahead = partitions_[PartitionOf(ahead)];
    __builtin_prefetch(&slots_ahead[HomeOf(ahead, slots_ahead)]);
    const Partition& slots = partitions_[PartitionOf(hashes[row])];
    size_t at = HomeOf(hashes[row], slots);
    while (slots[at].row != kNoRow && slots[at].tag != TagOf(hashes[row])) {
      at = (at + 1) & (slots.size() - 1);
    }
    first[row] = slots[at].row;
    found[found_count] = row;
    found_count += slots[at].row != kNoRow ? 1 : 0;
  }

  std::vector<uint32_t> differing;
  for (size_t k = 0; k < keys.size(); ++k) {
    WithPhysical(keys[k].type(), [&]<typename T>(T) {
      const Vector key = keys[k].Flatten();
      const T* values = key.values<T>();
      const T* known = keys_[k].values<T>();
      const bool has_nulls = key.nulls() != nullptr || keys_[k].nulls() != nullptr;
      for (const uint32_t row : Rows(found).first(found_count)) {
        if (!Equal(values[row], known[first[row]]) ||
            (has_nulls && key.IsNull(row) != keys_[k].IsNull(first[row]))) {
          differing.push_back(row);
        }
      }
    });
  }
  for (const uint32_t row : differing) {
    first[row] = partitions_[PartitionOf(hashes[row])][SlotOf(keys, row, hashes[row])].row;
  }
}

}  // namespace quern::internal
