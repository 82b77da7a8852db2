// A database in memory.
#pragma once

#include "store/store.h"

namespace quern::internal {

std::unique_ptr<Store> MakeMemoryStore();

}  // namespace quern::internal
