#include "segment/element_index.h"

#include <absl/container/flat_hash_map.h>

#include "column/list.h"

namespace quern::internal {

ElementIndex::ElementIndex(const Vector& lists, uint64_t lowest_code, simd::Codes codes,
                           size_t rows)
    : next_rows_(rows) {
  // Sized up front, because Abseil's tables are left broken if an allocation fails while they grow.
  absl::flat_hash_map<uint64_t, uint16_t> last_rows(2 * rows);
  for (size_t row = 0; row < rows; ++row) {
    const uint64_t code =
        lowest_code + simd::WithCodes(codes, [row](const auto* all) { return uint64_t{all[row]}; });
    const auto position = static_cast<uint16_t>(row);
    const auto [last, is_new] = last_rows.try_emplace(code, position);
    if (!is_new) next_rows_[std::exchange(last->second, position)] = position;
    if (!is_new || lists.IsNull(code)) continue;
    for (ListReader list(lists.At<std::string_view>(code), lists.type().element()); list.Next();) {
      if (list.is_null()) continue;
      holders_[std::string(list.encoded())].first_rows.push_back(position);
    }
  }

  constexpr size_t kBitmapFromOneIn = 64;
  bytes_ = 2 * rows + holders_.size() * (sizeof(std::string) + sizeof(Holders) + 4 * sizeof(void*));
  for (auto& [element, holders] : holders_) {
    if (holders.first_rows.size() > rows / kBitmapFromOneIn) {
      Holders common = {.bitmap = std::vector<uint64_t>(CeilDiv(rows, 64))};
      Mark(holders, common.bitmap.data());
      holders = std::move(common);
    }
    bytes_ += element.capacity() + 2 * holders.first_rows.capacity() + 8 * holders.bitmap.size();
  }
}

void ElementIndex::Mark(std::string_view element, uint64_t* mask) const {
  const auto found = holders_.find(std::string(element));
  if (found != holders_.end()) Mark(found->second, mask);
}

void ElementIndex::Mark(const Holders& holders, uint64_t* mask) const {
  for (size_t word = 0; word < holders.bitmap.size(); ++word) mask[word] |= holders.bitmap[word];
  for (uint16_t row : holders.first_rows) {
    do {
      mask[row / 64] |= uint64_t{1} << (row % 64);
    } while ((row = next_rows_[row]) != 0);
  }
}

}  // namespace quern::internal
