// What the manifest records of a segment: enough to plan and prune without opening it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time_grain.h"
#include "function/expr.h"

namespace quern::internal {

inline constexpr size_t kMaxSegmentRows = size_t{1} << 24;

struct SegmentInfo {
  std::string file;
  uint64_t file_bytes = 0;
  uint64_t footer_bytes = 0;
  uint64_t footer_checksum = 0;  // The footer holds the checksums of all the rest.
  uint64_t rows = 0;
  TimeSpan time;  // The least span that holds its rows; all time if they have none.
  std::vector<ColumnId> sort_key;  // Its rows are in this order.
  // For a key segment, the hashes that it is for: a 1 bit, and then their leading bits. 0 for a
  // segment of columns.
  uint64_t key_range = 0;
};

// A column as a layout has it today.
struct StoredColumn {
  ColumnId id;
  Type type;     // A segment that was written with a narrower type is converted as it is read.
  Datum absent;  // Its value in segments written before it was added.
};

}  // namespace quern::internal
