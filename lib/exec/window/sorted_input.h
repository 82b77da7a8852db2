// Computes a window over rows that come sorted from disk, a few partitions at a time.
#pragma once

#include "exec/window.h"

namespace quern::internal {

// `sorted` is in the order of the window's partitions and order keys. The other arguments outlive
// the result.
SourcePtr MakeWindowOverSorted(SourcePtr sorted, const WindowSpec& spec, const Context& context);

}  // namespace quern::internal
