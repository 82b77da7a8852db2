// Puts rows that are in memory in the order of a window: by partition, and then by its order keys.
#pragma once

#include "exec/window.h"

namespace quern::internal {

struct WindowOrder {
  // The rows in order, numbered through all batches. Empty if they are in order as they stand.
  std::vector<uint32_t> rows;
  // Where each partition starts in that order, and then the number of rows.
  std::vector<uint32_t> partition_starts;
};

// Events mostly arrive in time order, so it groups the rows by partition without changing their
// order, and sorts only the partitions that are then out of order. Rows that tie stay as they are.
// `order_keys` has the flat columns that the window is ordered by, at their usual positions. With
// `sorts_partitions`, the partitions come in the order of their keys.
WindowOrder OrderForWindow(std::span<const Batch> batches, const Batch& order_keys,
                           const WindowSpec& spec, bool sorts_partitions, const Context& context);

}  // namespace quern::internal
