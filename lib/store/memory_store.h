// A database in memory.
#pragma once

#include "base/memory_budget.h"
#include "store/store.h"

namespace quern::internal {

// Messages name a file with `label` before it. With `memory`, the files count against it.
std::unique_ptr<Store> MakeMemoryStore(std::string label = ":memory:",
                                       MemoryBudget* memory = nullptr);

}  // namespace quern::internal
