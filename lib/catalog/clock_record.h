// What a database remembers of the system clock from one run to the next. ClockGuard keeps it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace quern::internal {

// Its times are where each reading of the clock would stand at `uptime`, had it run on evenly.
struct ClockRecord {
  struct Jump {
    int64_t time = 0;  // What the clock was set to.
    int64_t age = 0;   // For how long it has not gone back on that.
  };

  std::string boot_id;  // Of the boot that `uptime` counts from; empty if that is unknown.
  int64_t uptime = 0;
  int64_t confirmed = 0;    // The time by the last setting of the clock that has proved to last.
  std::vector<Jump> jumps;  // Later settings, oldest first. Their times go up.
};

}  // namespace quern::internal
