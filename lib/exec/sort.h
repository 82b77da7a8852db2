// ORDER BY. Rows that tie stay in the input's order.
#pragma once

#include "column/source.h"

namespace quern::internal {

struct SortKey {
  size_t column;  // A position in the input.
  bool descending = false;
  bool nulls_first = false;
};

SourcePtr MakeSort(SourcePtr input, std::vector<SortKey> keys);

// The first `count` rows of the same, holding few more than that at a time.
SourcePtr MakeTopN(SourcePtr input, std::vector<SortKey> keys, uint64_t count);

}  // namespace quern::internal
