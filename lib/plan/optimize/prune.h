// Not computing or reading what nothing uses.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

void PruneColumns(Query& query);

}  // namespace quern::internal
