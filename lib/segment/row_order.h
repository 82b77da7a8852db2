// The two sorts that building a segment needs.
#pragma once

#include <span>
#include <vector>

#include "segment/string_interner.h"
#include "simd/kernels.h"

namespace quern::internal {

struct SortColumn {
  simd::Codes codes;
  uint64_t greatest;
};

// Where each row goes in a stable sort by the columns; empty if they are in order already.
std::vector<uint32_t> PlacesOfRows(std::span<const SortColumn> columns, size_t rows);

// The ids of the strings, sorted by string.
std::vector<uint32_t> OrderOfStrings(const StringInterner& strings);

}  // namespace quern::internal
