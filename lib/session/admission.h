// Admission control: makes a burst of large queries take turns. A query's need for memory is not
// known beforehand, so all start at once. One that runs out of memory then queues to run again.
#pragma once

#include <vector>

#include "base/context.h"
#include "base/mutex.h"

namespace quern::internal {

// Thread-safe.
class Admission {
 public:
  // Held by one query while it runs.
  class Ticket {
   public:
    // The query takes its memory from `budget` through memory().
    Ticket(Admission& admission, MemoryBudget& budget);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    MemoryBudget& memory() { return memory_; }

    // Call it once the query has run out of memory and released what it held. Returns false if
    // running it again would not help. Otherwise waits until it is this query's turn and the others
    // hold little memory.
    bool AwaitTurn(const Context& context);

   private:
    // Returns whether this ticket has the turn now, and the other queries hold little memory.
    bool TryTakeTurn();

    Admission& admission_;
    MemoryBudget memory_;
    // Whether another query ran meanwhile. Guarded by the Admission's mutex.
    bool had_company_ = false;
    int retries_ = 0;
  };

 private:
  Mutex mutex_;
  std::vector<Ticket*> tickets_ ABSL_GUARDED_BY(mutex_);
  // The ticket whose query is being run again, if any. It has its turn until it is destroyed.
  const Ticket* retrying_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace quern::internal
