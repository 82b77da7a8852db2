#include "base/resource_limits.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "base/os.h"
#include "base/text.h"

namespace quern::internal {
namespace {

// Empty if it cannot be read. Files of /proc and /sys do not tell their size.
std::string ReadKernelFile(const std::string& path) {
  const os::BufferedFile file = os::OpenBuffered(path, 'r');
  std::string text;
  std::array<char, 4096> buffer;
  while (file != nullptr && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  }
  return text;
}

std::vector<std::string> SplitAt(char separator, const std::string& text) {
  return absl::StrSplit(text, separator);
}

// Nothing for "max" and "-1", which mean no limit.
std::optional<uint64_t> ParseCgroupLimit(const std::string& text) {
  uint64_t limit = 0;
  return absl::SimpleAtoi(text, &limit) && limit > 0 ? std::optional(limit) : std::nullopt;
}

void Tighten(std::optional<uint64_t>& limit, std::optional<uint64_t> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

bool HasController(std::string_view list, std::string_view controller) {
  return Concat(',', list, ',').find(Concat(',', controller, ',')) != std::string::npos;
}

// The hierarchies that a process is in. Version 2 has one, which is asked for as the controller "".
class CgroupTree {
 public:
  explicit CgroupTree(std::string root) : root_(std::move(root)) {
    // A line is: id parent device group mount-point options [tags] - type source controllers
    for (const std::string& line : SplitAt('\n', ReadKernelFile(root_ + "/proc/self/mountinfo"))) {
      const size_t dash = line.find(" - cgroup");
      if (dash == line.npos) continue;
      const std::vector<std::string> fields = SplitAt(' ', line.substr(0, dash));
      if (fields.size() < 5) continue;
      const bool is_version_2 = line.substr(dash).starts_with(" - cgroup2 ");
      Mount mount{.controllers = is_version_2 ? "" : line.substr(line.rfind(' ') + 1)};
      if (absl::CUnescape(fields[3], &mount.group) && absl::CUnescape(fields[4], &mount.point)) {
        mounts_.push_back(std::move(mount));
      }
    }
  }

  // The folders of the process's group and of the ancestors that are mounted, each with a slash.
  std::vector<std::string> Folders(std::string_view controller) const {
    std::vector<std::string> folders;
    const std::optional<std::string> group = GroupOf(controller);
    for (const Mount& mount : mounts_) {
      if (!group || !HasController(mount.controllers, controller)) continue;
      // A container's mount shows only the part of the hierarchy below `top`.
      const std::string top = WithSlash(mount.group);
      if (!group->starts_with(top)) continue;
      const std::string_view below = std::string_view(*group).substr(top.size() - 1);
      if (below.starts_with("/../")) continue;
      for (size_t end = 0; end != below.npos; end = below.find('/', end + 1)) {
        folders.push_back(Concat(root_, mount.point, below.substr(0, end + 1)));
      }
    }
    return folders;
  }

 private:
  struct Mount {
    std::string controllers;
    std::string group;
    std::string point;
  };

  static std::string WithSlash(const std::string& group) {
    return group.ends_with('/') ? group : group + '/';
  }

  std::optional<std::string> GroupOf(std::string_view controller) const {
    // A line is: id:controllers:group
    for (const std::string& line : groups_) {
      const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
      if (fields.size() == 3 && HasController(fields[1], controller)) return WithSlash(fields[2]);
    }
    return std::nullopt;
  }

  const std::string root_;
  const std::vector<std::string> groups_ =
      SplitAt('\n', ReadKernelFile(root_ + "/proc/self/cgroup"));
  std::vector<Mount> mounts_;
};

std::optional<uint64_t> CoresOfQuota(const std::string& quota, const std::string& period) {
  const std::optional<uint64_t> time = ParseCgroupLimit(quota);
  const std::optional<uint64_t> per = ParseCgroupLimit(period);
  return time && per ? std::optional((*time - 1) / *per + 1) : std::nullopt;
}

// Version 1 also tells the limit of ancestors that a container cannot see.
std::optional<uint64_t> InheritedMemoryLimit(const std::string& folder) {
  for (const std::string& line : SplitAt('\n', ReadKernelFile(folder + "memory.stat"))) {
    constexpr std::string_view kKey = "hierarchical_memory_limit ";
    if (line.starts_with(kKey)) return ParseCgroupLimit(line.substr(kKey.size()));
  }
  return std::nullopt;
}

}  // namespace

CgroupLimits CgroupLimits::Read(const std::string& root) {
  const CgroupTree tree(root);
  CgroupLimits limits;
  for (const std::string& folder : tree.Folders("")) {
    // Past memory.high a process is not killed, but it is all but stopped.
    for (const char* file : {"memory.max", "memory.high"}) {
      Tighten(limits.memory_bytes, ParseCgroupLimit(ReadKernelFile(folder + file)));
    }
    const std::pair<std::string, std::string> quota =
        absl::StrSplit(ReadKernelFile(folder + "cpu.max"), ' ');
    Tighten(limits.cores, CoresOfQuota(quota.first, quota.second));
  }
  const std::vector<std::string> memory_folders = tree.Folders("memory");
  for (const std::string& folder : memory_folders) {
    Tighten(limits.memory_bytes,
            ParseCgroupLimit(ReadKernelFile(folder + "memory.limit_in_bytes")));
  }
  if (!memory_folders.empty()) {
    Tighten(limits.memory_bytes, InheritedMemoryLimit(memory_folders.back()));
  }
  for (const std::string& folder : tree.Folders("cpu")) {
    Tighten(limits.cores, CoresOfQuota(ReadKernelFile(folder + "cpu.cfs_quota_us"),
                                       ReadKernelFile(folder + "cpu.cfs_period_us")));
  }
  return limits;
}

ResourceLimits ResourceLimits::Within(const CgroupLimits& cgroup) {
  const uint64_t memory = os::PhysicalMemoryBytes();
  const uint64_t cores = os::UsableCores();
  return {.memory_bytes = std::min(memory, cgroup.memory_bytes.value_or(memory)),
          .cores = std::min(cores, cgroup.cores.value_or(cores))};
}

}  // namespace quern::internal
