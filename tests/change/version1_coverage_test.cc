// Format version 1 knows only a table's latest event, not in which time it has taken events.
#include <gtest/gtest.h>

#include "support/expect_error.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

TEST(Version1Coverage, AllTimeUpToTheLatestEventCountsAsTaken) {
  Engine reader(QUERN_SOURCE_DIR "/tests/stored/1/folder", {.read_only = true});
  SqlClient client(reader);
  EXPECT_FAILS(client.Do("SELECT n FROM days WHERE day < '2000-01-01'"), kNotAnswerable, "days");
  EXPECT_EQ(client.Do("SELECT n FROM days WHERE day >= '2026-04-01'"), "");
}

}  // namespace
}  // namespace quern::internal
