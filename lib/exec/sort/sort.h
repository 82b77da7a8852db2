// ORDER BY. Rows that tie stay in the input's order.
#pragma once

#include "column/source.h"

namespace quern::internal {

class TopBound;

struct SortKey {
  size_t column;  // A position in the input.
  bool descending = false;
  bool nulls_first = false;
};

SourcePtr MakeSort(SourcePtr input, std::vector<SortKey> keys);

// More rows than this are better sorted in full, which can spill.
inline constexpr uint64_t kMostInTopN = 100'000;

// The first `count` rows of the same, holding few more than that at a time. `bound`, which is only
// for a count from 1 to kMostInTopN, is told how far the first key has come.
SourcePtr MakeTopN(SourcePtr input, std::vector<SortKey> keys, uint64_t count,
                   std::shared_ptr<TopBound> bound = nullptr);

}  // namespace quern::internal
