#include "function/scalars/map_rows.h"

#include <algorithm>
#include <cstring>

namespace quern::internal {

RowMapping::RowMapping(Type type, std::span<const Vector> given, size_t rows)
    : args(given), result(Vector::Flat(type, rows)) {
  if (std::ranges::any_of(given, &Vector::is_dictionary)) {
    flattened.reserve(given.size());
    for (const Vector& arg : given) flattened.push_back(arg.is_constant() ? arg : arg.Flatten());
    args = flattened;
  }
  for (const Vector& arg : args) {
    if (PhysicalOf(type) == Physical::kBytes && PhysicalOf(arg.type()) == Physical::kBytes) {
      result.Retain(arg);
    }
    const uint8_t* from = arg.nulls();
    if (from == nullptr || (arg.is_constant() && from[0] == 0)) continue;
    uint8_t* nulls = result.mutable_nulls();
    if (arg.is_constant()) {
      std::memset(nulls, 1, rows);
      continue;
    }
    size_t r = 0;
    for (; r + sizeof(uint64_t) <= rows; r += sizeof(uint64_t)) {
      const uint64_t word = LoadUnaligned<uint64_t>(nulls + r) | LoadUnaligned<uint64_t>(from + r);
      std::memcpy(nulls + r, &word, sizeof(word));
    }
    for (; r < rows; ++r) nulls[r] |= from[r];
  }
  if (result.nulls() != nullptr)
    std::memset(result.mutable_values<char>(), 0, rows * WidthOf(type));
}

RowMapping::~RowMapping() = default;

}  // namespace quern::internal
