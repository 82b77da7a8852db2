#include "catalog/system_clock.h"

#include <ctime>
#include <fstream>

#include "base/time_grain.h"

namespace quern::internal {
namespace {

class LinuxClock final : public SystemClock {
 public:
  int64_t Now() const override { return Read(CLOCK_REALTIME); }
  int64_t Uptime() const override { return Read(CLOCK_BOOTTIME); }

  std::string BootId() const override {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
  }

 private:
  static int64_t Read(clockid_t clock) {
    timespec time{};
    ::clock_gettime(clock, &time);
    return time.tv_sec * kMicrosPerSecond + time.tv_nsec / 1000;
  }
};

}  // namespace

std::shared_ptr<const SystemClock> MakeSystemClock() { return std::make_shared<LinuxClock>(); }

}  // namespace quern::internal
