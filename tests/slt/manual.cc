// Runs the ```sql blocks of each page of the manual, in order, in a database of the page's own.
// A statement with the comment "-- Fails" in or before it must fail.
#include <gtest/gtest.h>

#include <cstring>
#include <fstream>
#include <utility>

#include "quern/quern.hpp"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

void RunExample(Connection& connection, const std::string& sql) {
  const bool must_fail = strcasestr(sql.c_str(), "-- fails") != nullptr;
  try {
    connection.Query(sql);
    EXPECT_FALSE(must_fail) << sql;
  } catch (const Error& error) {
    EXPECT_TRUE(must_fail) << sql << "\n" << error.what();
  }
}

// Returns how many statements the page has.
size_t RunPage(const std::filesystem::path& page) {
  SCOPED_TRACE(page.string());
  const ScratchFolder folder;
  Database database("database", {"sync=off"});
  Connection connection = database.Connect();
  std::ifstream file(page);
  size_t statements = 0;
  bool in_block = false;
  std::string sql;
  for (std::string line; std::getline(file, line);) {
    const bool is_fence = line.starts_with("```");
    if (in_block && !is_fence) sql += line + '\n';
    if (!sql.empty() && (is_fence || StatementLength(sql) > 0)) {
      RunExample(connection, std::exchange(sql, {}));
      ++statements;
    }
    if (is_fence) in_block = line == "```sql";
  }
  return statements;
}

TEST(Manual, ExamplesRun) {
  size_t statements = RunPage(QUERN_SOURCE_DIR "/README.md");
  for (const auto& page : std::filesystem::directory_iterator(QUERN_SOURCE_DIR "/docs")) {
    if (page.path().extension() == ".md") statements += RunPage(page);
  }
  EXPECT_GT(statements, 0);
}

}  // namespace
}  // namespace quern::testing
