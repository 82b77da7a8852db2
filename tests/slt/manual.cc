// Runs the ```sql blocks of each page of the manual, in order, in a database of the page's own.
// A statement with the comment "-- Fails" in or before it must fail. A table that is drawn in a
// ```text block must be the result of the statement before it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <utility>

#include "quern/quern.hpp"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

// Returns the result's column names and rows, a line for each, with tabs between the values.
std::string RunExample(Connection& connection, const std::string& sql) {
  const bool must_fail = strcasestr(sql.c_str(), "-- fails") != nullptr;
  try {
    const Result result = connection.Query(sql);
    EXPECT_FALSE(must_fail) << sql;
    std::string names;
    for (size_t c = 0; c < result.column_count(); ++c) {
      names.append(c > 0 ? "\t" : "").append(result.column_name(c));
    }
    return names + '\n' + result.ToString();
  } catch (const Error& error) {
    EXPECT_TRUE(must_fail) << sql << "\n" << error.what();
    return "";
  }
}

// Turns "│ a │  1 │" into "a\t1\n".
std::string CellsOf(std::string_view line) {
  constexpr std::string_view kBar = "│";
  std::string cells;
  for (size_t bar = 0, next; (next = line.find(kBar, bar + 1)) != line.npos; bar = next) {
    const size_t first = line.find_first_not_of(' ', bar + kBar.size());
    const size_t end = std::max(first, line.find_last_not_of(' ', next - 1) + 1);
    cells.append(bar > 0 ? "\t" : "").append(line.substr(first, end - first));
  }
  return cells + '\n';
}

// Returns how many statements the page has.
size_t RunPage(const std::filesystem::path& page) {
  SCOPED_TRACE(page.string());
  const ScratchFolder folder;
  std::filesystem::create_directory_symlink(QUERN_SOURCE_DIR "/examples", "examples");
  Database database("database", {"sync=off"});
  Connection connection = database.Connect();
  std::ifstream file(page);
  size_t statements = 0;
  bool in_block = false;
  std::string sql;
  std::string result;
  std::string drawn;
  for (std::string line; std::getline(file, line);) {
    const bool is_fence = line.starts_with("```");
    if (in_block && !is_fence) sql += line + '\n';
    if (!sql.empty() && (is_fence || StatementLength(sql) > 0)) {
      result = RunExample(connection, std::exchange(sql, {}));
      ++statements;
    }
    if (line.starts_with("│")) drawn += CellsOf(line);
    if (is_fence && !drawn.empty()) {
      EXPECT_EQ(std::exchange(drawn, {}), result);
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
