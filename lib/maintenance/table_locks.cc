#include "maintenance/table_locks.h"

#include <algorithm>

#include "base/error.h"

namespace quern::internal {

std::shared_ptr<const TableLocks::Request> TableLocks::Enqueue(Request request) {
  std::list<Request>::iterator place;
  {
    const MutexLock lock(mutex_);
    place = requests_.insert(requests_.end(), std::move(request));
  }
  return {&*place, [this, place](const Request*) {
            const MutexLock lock(mutex_);
            requests_.erase(place);
            released_.NotifyAll();
          }};
}

bool TableLocks::IsGranted(const Request& request) const {
  const auto is_wanted = [&](uint64_t id) {
    return std::ranges::binary_search(request.table_ids, id);
  };
  for (auto earlier = requests_.begin(); &*earlier != &request; ++earlier) {
    if ((earlier->rights & request.rights) == 0) continue;
    if (std::ranges::any_of(earlier->table_ids, is_wanted)) return false;
  }
  return true;
}

Hold TableLocks::Acquire(std::vector<uint64_t> table_ids, unsigned rights, const Context& context) {
  const std::shared_ptr<const Request> request = Enqueue({std::move(table_ids), rights});
  const auto is_calling_statement = [&](const Request& other) {
    return &other != request.get() && other.thread == request->thread && other.rights == kRewrite;
  };
  while (true) {
    {
      const MutexLock lock(mutex_);
      if (IsGranted(*request)) return request;
      if (rights != kLoad && std::ranges::any_of(requests_, is_calling_statement)) {
        Fail(ErrorCode::kInvalid,
             "this would wait for the statement that called it; a callback may "
             "not change the database");
      }
      released_.WaitFor(mutex_, std::chrono::milliseconds(5));
    }
    context.CheckCancelled();
  }
}

Hold TableLocks::TryAcquire(uint64_t table_id, unsigned rights, bool may_wait,
                            const Context& context) {
  if (may_wait) return Acquire({table_id}, rights, context);
  const std::shared_ptr<const Request> request = Enqueue({{table_id}, rights});
  const MutexLock lock(mutex_);
  return IsGranted(*request) ? request : nullptr;
}

}  // namespace quern::internal
