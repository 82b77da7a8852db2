// Detects that an object was inherited through fork, rather than made by this process.
#pragma once

#include <cstdint>

namespace quern::internal {

// Thread-safe. Every API call checks it, so in the original process the check makes no system call.
class ProcessMark {
 public:
  ProcessMark();
  ProcessMark(const ProcessMark&) = delete;
  ProcessMark& operator=(const ProcessMark&) = delete;
  ~ProcessMark();

  bool IsInherited() const;

 private:
  const int64_t process_;
  bool* const is_original_;  // Points into a page that fork zeroes in the child.
};

}  // namespace quern::internal
