#include "session/temporary_engines.h"

#include <algorithm>

namespace quern::internal {

Engine& TemporaryEngines::Add(uint64_t connection, const Engine& stored, MemoryBudget& memory) {
  // Its caches and tails get a small share, since queries cannot take that memory back.
  constexpr size_t kShares = 4;
  const size_t limit = std::min(memory.limit(), stored.context().memory->limit());
  const EngineOptions options = {.memory_limit = limit / kShares,
                                 .instruction_set = stored.context().instruction_set,
                                 .clock = [&stored] { return stored.Now(); },
                                 .parent_memory = &memory};
  const MutexLock lock(mutex_);
  return engines_.try_emplace(connection, ":memory:", options).first->second;
}

void TemporaryEngines::Remove(uint64_t connection) {
  const MutexLock lock(mutex_);
  engines_.erase(connection);
}

void TemporaryEngines::Clear() {
  const MutexLock lock(mutex_);
  engines_.clear();
}

}  // namespace quern::internal
