// How much of the machine this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace quern::internal {

// The tightest limits of the process's control groups and of their ancestors, in version 1 or 2.
struct CgroupLimits {
  // What cannot be read sets no limit. `root` stands before /proc and /sys, for tests.
  static CgroupLimits Read(const std::string& root = "");

  std::optional<uint64_t> memory_bytes;
  std::optional<uint64_t> cores;  // The CPU quota, rounded up.
};

struct ResourceLimits {
  // The machine's memory and the cores in the calling thread's affinity, within `cgroup`.
  static ResourceLimits Within(const CgroupLimits& cgroup);

  uint64_t memory_bytes;
  uint64_t cores;
};

}  // namespace quern::internal
