#include "base/resource_limits.h"

#include <gmock/gmock.h>
#include <sched.h>

#include <fstream>
#include <thread>

#include "support/scratch_folder.h"

namespace quern::internal {
namespace {

using ::testing::FieldsAre;

// A made-up /proc and /sys in a scratch folder.
class CgroupTest : public ::testing::Test {
 protected:
  static void Put(const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  static void Describe(const std::string& groups, const std::string& mounts) {
    Put("proc/self/cgroup", groups);
    Put("proc/self/mountinfo", "21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts);
  }

  static CgroupLimits Read() { return CgroupLimits::Read("."); }

  const testing::ScratchFolder folder_;
};

TEST_F(CgroupTest, Version2TakesTheTightestOfAllAncestors) {
  Describe("0::/pods/one:two/app", "30 21 0:26 / /sys/cg rw shared:4 - cgroup2 cgroup2 rw");
  Put("sys/cg/pods/one:two/app/memory.max", "max");
  Put("sys/cg/pods/one:two/app/cpu.max", "max 100000");
  Put("sys/cg/pods/other/memory.max", "1000");
  EXPECT_THAT(Read(), FieldsAre(std::nullopt, std::nullopt));
  Put("sys/cg/pods/one:two/memory.max", "9000000000");
  Put("sys/cg/pods/one:two/cpu.max", "250000 100000");
  EXPECT_THAT(Read(), FieldsAre(9'000'000'000, 3));
  Put("sys/cg/pods/memory.max", "5000000000");
  Put("sys/cg/pods/cpu.max", "400000 50000");
  EXPECT_THAT(Read(), FieldsAre(5'000'000'000, 3));
  Put("sys/cg/pods/one:two/app/memory.high", "4096000");
  Put("sys/cg/pods/one:two/app/cpu.max", "1000 100000");
  EXPECT_THAT(Read(), FieldsAre(4'096'000, 1));
}

TEST_F(CgroupTest, ANamespaceShowsItsOwnGroupAsTheRoot) {
  const std::string mount = R"(30 21 0:26 / /sys/my\040groups rw - cgroup2 none rw)";
  Put("sys/my groups/memory.max", "7000000");
  Put("sys/my groups/cpu.max", "200000 100000");
  Describe("0::/", mount);
  EXPECT_THAT(Read(), FieldsAre(7'000'000, 2));
  Describe("0::/../elsewhere", mount);
  EXPECT_THAT(Read(), FieldsAre(std::nullopt, std::nullopt));
}

TEST_F(CgroupTest, Version1HasAHierarchyForEachController) {
  Describe("5:cpuset:/\n4:memory:/docker/abc/job\n3:cpu,cpuacct:/batch/job\n0::/",
           "31 21 0:27 / /sys/cpuset rw - cgroup cgroup rw,cpuset\n"
           "32 21 0:28 /docker/ab /sys/sibling rw - cgroup cgroup rw,memory\n"
           "33 21 0:28 /docker/abc /sys/memory rw - cgroup cgroup rw,memory\n"
           "34 21 0:29 / /sys/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
           "35 21 0:30 / /sys/unified rw - cgroup2 cgroup2 rw");
  Put("sys/sibling/memory.limit_in_bytes", "1000");
  Put("sys/memory/job/memory.limit_in_bytes", "9223372036854771712");
  Put("sys/memory/memory.limit_in_bytes", "8000000");
  Put("sys/cpu,cpuacct/batch/job/cpu.cfs_quota_us", "-1");
  Put("sys/cpu,cpuacct/batch/job/cpu.cfs_period_us", "100000");
  Put("sys/cpu,cpuacct/batch/cpu.cfs_quota_us", "200000");
  Put("sys/cpu,cpuacct/batch/cpu.cfs_period_us", "50000");
  EXPECT_THAT(Read(), FieldsAre(8'000'000, 4));
  Put("sys/memory/job/memory.stat", "cache 0\nhierarchical_memory_limit 6000000\ntotal_cache 0");
  EXPECT_THAT(Read(), FieldsAre(6'000'000, 4));
}

TEST_F(CgroupTest, WhatIsMissingOrGarbledSetsNoLimit) {
  EXPECT_THAT(Read(), FieldsAre(std::nullopt, std::nullopt));
  Describe("nonsense\n0::/a", " - cgroup2\n30 21 0:26 / /sys/cg rw - cgroup2 cgroup2 rw");
  Put("sys/cg/a/memory.max", "12 apples");
  Put("sys/cg/a/cpu.max", "5000 0");
  Put("sys/cg/cpu.max", "");
  std::filesystem::create_directories("sys/cg/memory.max");
  EXPECT_THAT(Read(), FieldsAre(std::nullopt, std::nullopt));
}

TEST(ResourceLimits, AreTheLesserOfTheMachineAndTheGroup) {
  const ResourceLimits machine = ResourceLimits::Within({});
  EXPECT_THAT(ResourceLimits::Within({5'000'000, 1}), FieldsAre(5'000'000, 1));
  EXPECT_THAT(ResourceLimits::Within({UINT64_MAX, 100'000}),
              FieldsAre(machine.memory_bytes, machine.cores));
  std::thread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(ResourceLimits::Within({.cores = 8}).cores, 1);
  }).join();
}

}  // namespace
}  // namespace quern::internal
