#include "column/key_index.h"

#include <algorithm>

#include "base/integer.h"
#include "column/key_table.h"

namespace quern::internal {

KeyIndex::KeyIndex(std::vector<Vector> keys)
    : keys_(std::move(keys)), slots_(2 * size_t{size()} + 1, {size(), 0}) {
  const std::vector<uint64_t> hashes = HashKeys(keys_);
  for (uint32_t row = 0; row < size(); ++row) {
    Slot& slot = slots_[SlotOf(keys_, row, hashes[row])];
    if (slot.row == size()) slot = {row, static_cast<uint32_t>(hashes[row])};
  }
}

std::vector<uint32_t> KeyIndex::Find(std::span<const Vector> wanted) const {
  const std::vector<uint64_t> hashes = HashKeys(wanted);
  std::vector<uint32_t> found(hashes.size());
  for (size_t row = 0; row < found.size(); ++row) {
    found[row] = slots_[SlotOf(wanted, row, hashes[row])].row;
  }
  return found;
}

size_t KeyIndex::SlotOf(std::span<const Vector> wanted, size_t row, uint64_t hash) const {
  // The multiplication maps the hash onto the slots without a division.
  for (auto at = static_cast<size_t>(UInt128{hash} * slots_.size() >> 64);;) {
    const Slot slot = slots_[at];
    const auto is_equal = [&](const Vector& own, const Vector& other) {
      return CompareRows(own, slot.row, other, row) == 0;
    };
    if (slot.row == size()) return at;
    if (slot.tag == static_cast<uint32_t>(hash) && std::ranges::equal(keys_, wanted, is_equal)) {
      return at;
    }
    if (++at == slots_.size()) at = 0;
  }
}

}  // namespace quern::internal
