// Drops rows that cannot be among the first few of their partition, before a window ranks them.
#pragma once

#include "exec/window.h"

namespace quern::internal {

// Keeps at least the rows that have fewer than spec.top others strictly before them. It streams, in
// bounded memory, and keeps the input's order. `spec` outlives it.
SourcePtr MakeTopFilter(SourcePtr input, const WindowSpec& spec);

}  // namespace quern::internal
