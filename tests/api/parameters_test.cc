// Parameters that have names.
#include "support/api_test.h"

namespace quern::testing {
namespace {

using NamedParameters = ApiTest;

TEST_F(NamedParameters, AreGivenByNameOrInTheOrderOfFirstUse) {
  Statement statement = connection_.Prepare("SELECT $b * 100 + $a * 10 + $B");
  ASSERT_EQ(statement.parameter_count(), 2);
  EXPECT_EQ(statement.parameter_name(0), "b");
  EXPECT_EQ(statement.parameter_name(1), "a");
  EXPECT_EQ(statement.QueryNamed({{"A", 1}, {"b", 2}}).Get<int64_t>(0, 0), 212);
  EXPECT_EQ(statement.Query({3, 4}).Get<int64_t>(0, 0), 343);
  EXPECT_EQ(statement.StreamNamed({{"a", 0}, {"b", 1}}).Next().value().Get<int64_t>(0, 0), 101);
  EXPECT_EQ(connection_.QueryNamed("SELECT $city", {{"city", "Oslo"}}).Text(0, 0), "Oslo");
}

TEST_F(NamedParameters, MustEachBeGivenOnce) {
  EXPECT_FAILS(connection_.QueryNamed("SELECT $a, $b", {{"a", 1}}), kInvalid, "$b");
  EXPECT_FAILS(connection_.QueryNamed("SELECT $a", {{"a", 1}, {"c", 1}}), kInvalid, "\"c\"");
  EXPECT_FAILS(connection_.QueryNamed("SELECT $a", {{"a", 1}, {"A", 1}}), kInvalid, "twice");
  EXPECT_FAILS(connection_.QueryNamed("SELECT ?", {{"a", 1}}), kInvalid, "no names");
  EXPECT_FAILS(connection_.Prepare("SELECT $a, $1"), kSyntax, "all named");
}

}  // namespace
}  // namespace quern::testing
