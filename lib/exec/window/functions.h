// The calls of a window: those that rank rows, those that pick one, and aggregates.
#pragma once

#include "exec/window/partitions.h"

namespace quern::internal {

// Whether the call gives a list or a sketch for each row, which are best not all held at once.
bool HasLargeStates(const WindowCall& call);

// The call's value for each row.
Vector ComputeWindowCall(const WindowCall& call, const WindowRows& rows, const Context& context);

}  // namespace quern::internal
