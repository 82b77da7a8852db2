// A database in memory.
#pragma once

#include "store/store.h"

namespace quern::internal {

// Messages name a file with `label` before it.
std::unique_ptr<Store> MakeMemoryStore(std::string label = ":memory:");

}  // namespace quern::internal
