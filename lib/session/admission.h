// Makes a burst of large queries take turns. How much memory a query needs is not known beforehand,
// so all start at once, and one that is crowded out queues to run again.
#pragma once

#include <vector>

#include "base/context.h"
#include "base/mutex.h"

namespace quern::internal {

// Thread-safe.
class Admission {
 public:
  // One query, for as long as its caller waits for it.
  class Ticket {
   public:
    // The query takes its memory from `budget` through memory().
    Ticket(Admission& admission, MemoryBudget& budget);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    MemoryBudget& memory() { return memory_; }

    // For a query that ran out of memory, and has let go of its own. Returns false if running it
    // again would not help. Otherwise waits for its turn, and until others hold little.
    bool AwaitTurn(const Context& context);

   private:
    // Returns whether this ticket has the turn now, and the other queries hold little memory.
    bool TryTakeTurn();

    Admission& admission_;
    MemoryBudget memory_;
    bool had_company_ = false;  // Under the admission's mutex.
    int retries_ = 0;
  };

 private:
  Mutex mutex_;
  std::vector<Ticket*> tickets_ ABSL_GUARDED_BY(mutex_);
  // The ticket whose query is being run again, if any. It has its turn until it is destroyed.
  const Ticket* retrying_ ABSL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace quern::internal
