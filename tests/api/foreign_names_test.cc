// The advice for other databases' functions is given, and is SQL that Quern takes.
#include "function/foreign_names.h"

#include <set>
#include <sstream>

#include "base/text.h"
#include "support/api_test.h"

namespace quern::testing {
namespace {

class ForeignNamesTest : public ApiTest {
 protected:
  ForeignNamesTest() {
    connection_.Query(R"(
      CREATE TABLE sample (x DOUBLE, y DOUBLE, weight DOUBLE, n BIGINT, s VARCHAR, s2 VARCHAR,
        t TIMESTAMP, t2 TIMESTAMP, l DOUBLE[], l2 DOUBLE[], j JSON, j2 JSON, condition BOOLEAN,
        condition2 BOOLEAN, sketch BLOB, sketch2 BLOB))");
  }

  // Empty if it works.
  std::string ErrorOf(std::string_view expression) {
    try {
      connection_.Query(internal::Concat("SELECT ", expression, " FROM sample"));
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }
};

TEST_F(ForeignNamesTest, EachSuggestionRuns) {
  for (const auto& [names, sql] : internal::AllForeignNames()) EXPECT_EQ(ErrorOf(sql), "") << sql;
}

TEST_F(ForeignNamesTest, EachNameGetsItsSuggestion) {
  std::set<std::string> seen;
  for (const auto& [names, sql] : internal::AllForeignNames()) {
    std::istringstream words{std::string(names)};
    for (std::string name; words >> name;) {
      EXPECT_TRUE(seen.insert(internal::AsciiLower(name)).second) << name << " is listed twice";
      const std::string error = ErrorOf(name + "(x)");
      EXPECT_NE(error.find(sql), std::string::npos) << name << ": " << error;
    }
  }
}

}  // namespace
}  // namespace quern::testing
