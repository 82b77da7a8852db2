// The two sorts that building a segment needs.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "simd/kernels.h"

namespace quern::internal {

struct SortColumn {
  simd::Codes codes;
  uint64_t greatest;
};

// Where each row goes in a stable sort by the columns; empty if they are in order already.
std::vector<uint32_t> PlacesOfRows(std::span<const SortColumn> columns, size_t rows);

// The positions of distinct strings, in the strings' order.
std::vector<uint32_t> OrderOfStrings(std::span<const std::string_view> strings);

}  // namespace quern::internal
