// UNION ALL.
#pragma once

#include "column/source.h"

namespace quern::internal {

// The rows of each input in turn. All have the same columns.
SourcePtr MakeUnion(std::vector<SourcePtr> inputs);

}  // namespace quern::internal
