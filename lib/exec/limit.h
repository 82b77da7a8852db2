// LIMIT and OFFSET.
#pragma once

#include "column/source.h"

namespace quern::internal {

// Counts rows in the input's order, and reads no more of it than it needs.
SourcePtr MakeLimit(SourcePtr input, std::optional<uint64_t> limit, uint64_t offset);

}  // namespace quern::internal
