// The databases in memory that hold each connection's temporary tables, views and macros.
#pragma once

#include <map>

#include "base/mutex.h"
#include "transaction/engine.h"

namespace quern::internal {

// Thread-safe. The database owns them, because they take from its memory budget and so must not
// outlast its closing, which a connection may.
class TemporaryEngines {
 public:
  // All that the engine holds counts against `memory`. It goes by the clock of `stored`.
  Engine& Add(uint64_t connection, const Engine& stored, MemoryBudget& memory);
  void Remove(uint64_t connection);
  void Clear();

 private:
  Mutex mutex_;
  std::map<uint64_t, Engine> engines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
