// Locks on tables, held for long work such as a statement or a compaction. Validation keeps commits
// correct without them. They only spare the threads of one process from working in vain.
#pragma once

#include <list>
#include <thread>
#include <vector>

#include "base/context.h"
#include "base/mutex.h"
#include "store/store.h"

namespace quern::internal {

// Thread-safe. Requests for the same right to the same table are granted in the order of asking.
class TableLocks {
 public:
  // Bits. A thread asks for further rights only in this order.
  enum Rights : unsigned {
    kCompact = 1,                 // To compact the table.
    kCompactBacklog = 2,          // The same, for a writer that helps out.
    kSeal = 4,                    // To seal its tail.
    kReplace = 8,                 // To commit a compaction.
    kLoad = 16,                   // To commit segments of a transaction.
    kRewrite = kSeal | kReplace,  // No row moves while these are held.
  };

  // Throws kCancelled while it waits, and kInvalid if it could wait for a statement of this thread.
  Hold Acquire(std::vector<uint64_t> table_ids, unsigned rights, const Context& context);
  // Without `may_wait`, it is null if it would have to.
  Hold TryAcquire(uint64_t table_id, unsigned rights, bool may_wait, const Context& context);

 private:
  struct Request {
    std::vector<uint64_t> table_ids;  // In order.
    unsigned rights;
    std::thread::id thread = std::this_thread::get_id();
  };

  // The request is withdrawn when the result is destroyed.
  std::shared_ptr<const Request> Enqueue(Request request);
  bool IsGranted(const Request& request) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  CondVar released_;
  std::list<Request> requests_ ABSL_GUARDED_BY(mutex_);  // Granted and waiting alike.
};

}  // namespace quern::internal
