// Computes a window over whole partitions that are in memory.
#pragma once

#include "exec/window.h"

namespace quern::internal {

// Roughly the memory that this takes for a batch, the batch included.
size_t WindowBytesOf(const Batch& batch, const WindowSpec& spec);

enum class WindowOutput : uint8_t {
  kSorted,    // By the keys of the partitions, and then in the window's order.
  kAnyOrder,  // Which spares moving the columns that the window does not read.
};

// Gives the rows of at least one batch, with one more column for each call. `spec` and `context`
// outlive the cursor.
std::unique_ptr<Cursor> ComputeWindow(std::vector<Batch> batches, const WindowSpec& spec,
                                      WindowOutput output, const Context& context);

}  // namespace quern::internal
