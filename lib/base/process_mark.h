// Tells the process that made an object from a child that inherited it through fork.
#pragma once

#include <sys/types.h>

namespace quern::internal {

// Thread-safe. Every call of the API asks, so in the first process the answer takes no system call.
class ProcessMark {
 public:
  ProcessMark();
  ProcessMark(const ProcessMark&) = delete;
  ProcessMark& operator=(const ProcessMark&) = delete;
  ~ProcessMark();

  bool IsInherited() const;

 private:
  const pid_t process_;
  bool* is_original_;  // On a page that a child finds zeroed.
};

}  // namespace quern::internal
