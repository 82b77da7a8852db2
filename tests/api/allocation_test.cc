// Memory runs out at each allocation of a commit, or of sealing.
#include <dlfcn.h>

#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace {

// This many more of the thread's allocations succeed, and then one fails.
thread_local int64_t allocations_left = -1;

}  // namespace

// It hands over to the usual one, which may be a sanitizer's, so the usual `delete` goes with it.
void* operator new(size_t size) {  // NOLINT(misc-new-delete-overloads)
  static const auto usual = reinterpret_cast<void* (*)(size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  if (allocations_left >= 0 && allocations_left-- == 0) throw std::bad_alloc();
  return usual(size);
}

namespace quern::testing {
namespace {

class AllocationTest : public ::testing::TestWithParam<const char*> {
 protected:
  // Returns false if the commit makes no more than `allocations`.
  bool FailAfter(int64_t allocations, int earlier_commits, bool with_position) {
    const ScratchFolder folder;
    Database database("db", {"threads=1", GetParam()});
    Connection connection = database.Connect();
    connection.Query("CREATE TABLE t (a BIGINT, b VARCHAR)");
    Appender appender = connection.OpenAppender("t");
    std::string expected;
    const auto commit = [&](int n, int64_t allowed, ListOf<SourcePosition> positions) {
      const std::string text = std::to_string(n);
      appender.AppendRow({n, text});
      allocations_left = allowed;
      try {
        appender.Commit(positions);
      } catch (const std::bad_alloc&) {
        return true;
      }
      const bool has_failed = std::exchange(allocations_left, -1) < 0;
      expected += text + "=" + text + "\n";
      return has_failed;
    };
    for (int n = 0; n < earlier_commits; ++n) commit(n, -1, {});
    std::vector<SourcePosition> positions;
    if (with_position) positions.push_back({"feed", 1});
    const bool has_failed = commit(100, allocations, positions);
    commit(101, -1, {});

    const std::string query = "SELECT a || '=' || b FROM t";
    EXPECT_EQ(connection.Query(query).ToString(), expected) << allocations;
    Database reader("db", {"threads=1", "read_only=true"});
    EXPECT_EQ(reader.Connect().Query(query).ToString(), expected) << allocations;
    return has_failed;
  }
};

// Eight rows fill the tail's first arrays.
TEST_P(AllocationTest, ACommitThatThrowsLeavesNoTrace) {
  for (const auto& [earlier_commits, with_position] : {std::pair(2, false), {8, true}}) {
    int64_t allocations = 0;
    while (FailAfter(allocations, earlier_commits, with_position) && !HasFailure()) ++allocations;
    EXPECT_GT(allocations, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Sync, AllocationTest, ::testing::Values("sync=off", "sync=full"));

TEST(Allocation, SealingThatThrowsLosesNothing) {
  bool has_failed = true;
  for (int64_t allocations = 0; has_failed && !HasFailure(); ++allocations) {
    Database database(":memory:", {"threads=1"});
    Connection connection = database.Connect();
    connection.Query(R"(CREATE TABLE t (day DATE) PARTITION BY day(day);
                        INSERT INTO t VALUES ('2026-01-01'), ('2026-01-02'), ('2026-01-03'))");
    allocations_left = allocations;
    try {
      connection.Query("CHECKPOINT");
    } catch (const std::bad_alloc&) {
      connection.Query("CHECKPOINT");
    }
    has_failed = std::exchange(allocations_left, -1) < 0;
    EXPECT_EQ(connection.Query("SELECT sum(day(day)) FROM t").ToString(), "6\n") << allocations;
  }
}

}  // namespace
}  // namespace quern::testing
