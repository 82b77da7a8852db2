// The window functions that are not aggregates: those that rank rows, and those that pick one.
#pragma once

#include "exec/window/partitions.h"

namespace quern::internal {

// The call's value for each row.
Vector ComputeWindowFunction(const WindowCall& call, const WindowRows& rows,
                             const Context& context);

}  // namespace quern::internal
