// What a query does with the min(ts) and max(ts) that it asks of a table.
#pragma once

#include "plan/layouts/request.h"

namespace quern::internal {

// `path` leads from the query's root to an aggregate that stands on a table's node.
TimeUses FindTimeUses(std::span<Plan* const> path, std::span<const ColumnId> outputs);

}  // namespace quern::internal
