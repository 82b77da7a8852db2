#include "catalog/system_clock.h"

#include <chrono>

#include "base/os.h"

namespace quern::internal {
namespace {

class MachineClock final : public SystemClock {
 public:
  int64_t Now() const override {
    return std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  }
  int64_t Uptime() const override { return os::UptimeMicros(); }
  std::string BootId() const override { return os::BootId(); }
};

}  // namespace

std::shared_ptr<const SystemClock> MakeSystemClock() { return std::make_shared<MachineClock>(); }

}  // namespace quern::internal
