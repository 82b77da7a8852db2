// The operating system's clocks.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace quern::internal {

// Thread-safe. Times are in microseconds.
class SystemClock {
 public:
  virtual ~SystemClock() = default;

  // Since 1970. It can be set, and so can be wrong by any amount.
  virtual int64_t Now() const = 0;
  // Since the machine booted. It cannot be set, but may stand still while a virtual machine does.
  virtual int64_t Uptime() const = 0;
  // Differs from boot to boot. Empty if the system does not tell.
  virtual std::string BootId() const = 0;
};

std::shared_ptr<const SystemClock> MakeSystemClock();

}  // namespace quern::internal
