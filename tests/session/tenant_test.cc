// What a tenant's connection does beyond SQL text: options, caches, tasks, the log and limits.
#include "quern/tasks.hpp"
#include "support/api_test.h"

namespace quern::testing {
namespace {

class TenantTest : public ApiTest {
 protected:
  TenantTest() {
    Rows(R"(CREATE TABLE calls AS SELECT i % 3 AS tenant, i AS n FROM range(9) r(i);
            CREATE TABLE secrets AS SELECT 1 AS n;
            CREATE POLICY own ON calls USING (tenant = current_tenant());
            CHECKPOINT)");
  }

  // On a connection of its own, which takes over the plan cache of the last.
  std::string RowsFor(const std::string& tenant, std::string_view sql) {
    return database_.Connect({"tenant=" + tenant}).Query(sql).ToString();
  }

  std::string ErrorFor(const std::string& tenant, std::string_view sql) {
    try {
      return "no error: " + RowsFor(tenant, sql);
    } catch (const Error& error) {
      return error.what();
    }
  }
};

TEST_F(TenantTest, OtherOptionsDoNotLoosenIt) {
  EXPECT_FAILS(database_.Connect({"tenant="}), kInvalid, "not empty");
  EXPECT_FAILS(database_.Connect({"tenant=1", "tenant=2"}), kInvalid, "twice");
  Connection tenant = database_.Connect({"tenant=1", "read_only=false", "file_access=true"});
  EXPECT_FAILS(tenant.OpenAppender("calls"), kInvalid, "read_only");
  EXPECT_FAILS(tenant.Query("FROM 'calls.csv'"), kInvalid, "file_access");
}

TEST_F(TenantTest, ACachedPlanServesEachTenantItsOwnRows) {
  Rows("CREATE VIEW next AS SELECT n FROM calls WHERE n > current_tenant()");
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(RowsFor("0", "SELECT sum(n) FROM next WHERE n < 8"), "9\n");
    EXPECT_EQ(RowsFor("1", "SELECT sum(n) FROM next WHERE n < 8"), "11\n");
    EXPECT_EQ(RowsFor("2", "SELECT current_tenant(), max(n) FROM calls"), "2\t8\n");
    EXPECT_EQ(RowsFor("1", "SELECT current_tenant(), max(n) FROM calls"), "1\t7\n");
    for (int run = 0; run < 3; ++run) {
      EXPECT_EQ(database_.Connect().Query("FROM secrets").ToString(), "1\n");
    }
    EXPECT_EQ(ErrorFor("1", "FROM secrets"), "there is no table \"secrets\"");
  }
}

TEST_F(TenantTest, ACachedPolicyKeepsNothingOfAnEarlierTenant) {
  Rows("CREATE MACRO own(t) AS t = current_tenant()");
  for (const std::string condition :
       {"tenant = current_tenant()", "current_tenant() = tenant AND n >= 0",
        "current_tenant() = '9' OR tenant::VARCHAR = current_tenant()",
        "tenant = current_tenant() AND current_tenant() <> '9'", "own(tenant)",
        "tenant IN (SELECT current_tenant()::INTEGER)",
        "list_filter([tenant], t -> t = current_tenant()::INTEGER) <> []"}) {
    SCOPED_TRACE(condition);
    Rows("CREATE OR REPLACE POLICY own ON calls USING (" + condition + ")");
    for (const int tenant : {0, 1, 2, 1, 0}) {
      EXPECT_EQ(RowsFor(std::to_string(tenant), "SELECT sum(n) FROM calls"),
                std::to_string(9 + 3 * tenant) + "\n");
    }
  }
}

TEST_F(TenantTest, ACachedPolicyFollowsItsTableAndItsMacros) {
  const auto expect_twice = [&](const std::string& tenant, const std::string& rows) {
    for (int run = 0; run < 2; ++run) EXPECT_EQ(RowsFor(tenant, "SELECT sum(n) FROM calls"), rows);
  };
  expect_twice("01", "12\n");
  EXPECT_TRUE(ErrorFor("one", "FROM calls").starts_with("the policy \"own\""));
  Rows(R"(CREATE OR REPLACE TABLE calls AS FROM (VALUES ('1', 1), ('01', 2)) v(tenant, n);
          CREATE POLICY own ON calls USING (tenant = current_tenant()))");
  expect_twice("01", "2\n");
  Rows(R"(CREATE MACRO is_open(t) AS t = current_tenant();
          CREATE OR REPLACE POLICY own ON calls USING (is_open(tenant)))");
  expect_twice("01", "2\n");
  Rows("CREATE OR REPLACE MACRO is_open(t) AS t <> current_tenant()");
  expect_twice("01", "1\n");
}

TEST_F(TenantTest, AChangeOfPolicyReachesPreparedStatementsAndOpenTransactions) {
  Connection tenant = database_.Connect({"tenant=1"});
  Statement count = tenant.Prepare("SELECT count(*) FROM calls");
  tenant.Query("BEGIN");
  for (int run = 0; run < 3; ++run) EXPECT_EQ(count.Query().ToString(), "3\n");
  Rows("CREATE OR REPLACE POLICY own ON calls USING (n = current_tenant())");
  EXPECT_EQ(count.Query().ToString(), "1\n");
  Rows("DROP POLICY own ON calls");
  EXPECT_FAILS(count.Query(), kInvalid, "there is no table");
}

TEST_F(TenantTest, ErrorsNameNothingThatIsHidden) {
  EXPECT_EQ(ErrorFor("1", "FROM secret"), "there is no table \"secret\"");
  EXPECT_NE(ErrorFor("1", "FROM call").find("\"calls\""), std::string::npos);
  Rows("CREATE OR REPLACE POLICY own ON calls USING (n IN (FROM secrets)); DROP TABLE secrets");
  const std::string message = ErrorFor("1", "FROM calls");
  EXPECT_TRUE(message.starts_with("the policy \"own\"")) << message;
  EXPECT_EQ(message.find("secrets"), std::string::npos);
}

TEST_F(TenantTest, ASnapshotIsReadUnderTodaysPolicies) {
  Rows(R"(CREATE VIEW leak AS FROM secrets;
          CREATE POLICY own ON secrets USING (true);
          CREATE SNAPSHOT before;
          DROP POLICY own ON secrets;
          CREATE TABLE allowed AS SELECT 4 AS id;
          ALTER TABLE calls RENAME n TO number;
          CREATE OR REPLACE POLICY own ON calls USING (number IN (FROM allowed));
          DELETE FROM calls)");
  EXPECT_EQ(RowsFor("1", "FROM calls AT (SNAPSHOT => 'before')"), "1\t4\n");
  Connection then = database_.Connect({"tenant=1", "snapshot=before"});
  EXPECT_EQ(then.Query("SELECT n FROM calls").ToString(), "4\n");
  EXPECT_EQ(then.Query("SHOW TABLES").ToString(), "calls\n");
  for (const std::string name : {"secrets", "leak", "absent"}) {
    EXPECT_EQ(ErrorFor("1", "FROM " + name + " AT (SNAPSHOT => 'before')"),
              "there is no table \"" + name + "\"");
  }
}

TEST_F(TenantTest, TheLogShowsATenantItsOwnStatements) {
  RowsFor("1", "SELECT 'one'");
  RowsFor("2", "SELECT 'two'");
  EXPECT_EQ(RowsFor("1", "SELECT id, connection, sql FROM quern_queries() WHERE state = 'done'"),
            "1\t1\tSELECT 'one'\n");
  EXPECT_EQ(Rows("SELECT tenant FROM quern_queries() WHERE sql = 'SELECT ''two'''"), "2\n");
}

TEST_F(TenantTest, ATaskCarriesItsTenantsPolicy) {
  Connection tenant = database_.Connect({"tenant=1"});
  SplitQuery split(tenant, "SELECT sum(n), current_tenant() FROM calls", {}, 1);
  const std::string partial = RunTask(connection_, split.Task(0));
  EXPECT_EQ(split.Merge({partial}).ToString(), "12\t1\n");
  EXPECT_FAILS(SplitQuery(tenant, "FROM secrets", {}, 1), kInvalid, "there is no table");

  Connection other = database_.Connect({"tenant=2"});
  EXPECT_FAILS(RunTask(other, split.Task(0)), kInvalid, "that tenant's tasks");
  const SplitQuery of_all(connection_, "FROM calls", {}, 1);
  EXPECT_FAILS(RunTask(tenant, of_all.Task(0)), kInvalid, "that tenant's tasks");
}

TEST_F(TenantTest, FunctionsKeepToTheMemoryLimit) {
  Connection tenant = database_.Connect({"tenant=1", "memory_limit=4MB"});
  std::string many_constants = "SELECT 0";
  std::string many_columns = "SELECT count(*) FROM calls WHERE greatest(''";
  for (int i = 0; i < 10; ++i) {
    many_constants += ", length(repeat('" + std::string(1000, 'a' + i) + "', 1000))";
    many_columns += ", repeat('" + std::string(1000, 'a' + i) + "', 300 + n)";
  }
  for (const std::string& sql :
       {std::string("SELECT length(repeat('x', 900000000))"),
        std::string("SELECT length(lpad('x', 900000000 + n, 'y')) FROM calls"),
        std::string("SELECT length(range(9000000))"),
        std::string("SELECT 1 LIMIT length(repeat('x', 900000000))"),
        std::string("SELECT list(if(i > 0, repeat('x', 100000), '')) FROM range(100000) r(i)"),
        std::string("SELECT repeat('x', 100000) FROM range(100000)"),
        std::string("SELECT max(length(upper(repeat('x', 100000) || i))) FROM range(100000) r(i)"),
        many_constants, many_columns + ") = ''"}) {
    EXPECT_FAILS(tenant.Query(sql), kLimit, "memory_limit") << sql.substr(0, 80);
  }
  EXPECT_EQ(
      tenant.Query("SELECT sum(length(repeat('x', 300) || i)) FROM range(50000) r(i)").ToString(),
      "15238890\n");
}

TEST_F(TenantTest, ACallThatCouldNotBeStoppedIsRefused) {
  Connection tenant = database_.Connect({"tenant=1"});
  const std::string text = "repeat('aaaaaaaaaa', 50000)";
  const std::string part = "repeat('aaaaaaaaaa', 5000) || 'b'";
  for (const std::string& call :
       {"contains(" + text + ", " + part + ")", "translate(" + text + ", " + part + ", '')",
        text + " LIKE '%' || repeat('a_', 25000) || 'b%'",
        "regexp_matches(" + text + ", '(a?){999}b')"}) {
    EXPECT_FAILS(tenant.Query("SELECT " + call), kLimit, "one call of a function") << call;
  }
}

TEST_F(TenantTest, BindingAndFunctionsKeepToTheTimeout) {
  Connection tenant = database_.Connect({"tenant=1", "timeout=50ms"});
  std::string folded = "SELECT 0";
  for (int i = 0; i < 2000; ++i) folded += ", levenshtein(repeat('a', 1000), repeat('b', 1000))";
  std::string planned = "SELECT 0";
  for (int i = 0; i < 5000; ++i)
    planned += ", count(*) FILTER (WHERE n > " + std::to_string(i) + ")";
  for (const std::string& sql :
       {folded, planned + " FROM calls, range(1000000000000)",
        std::string("SELECT max(to_char(i, repeat('9', 2000))) FROM range(1000000000) r(i)"),
        std::string("SELECT sum(levenshtein(repeat('a', 1000), repeat('b', 1000) || i)) "
                    "FROM range(1000000) r(i)"),
        std::string("SELECT 1 LIMIT length(list_transform(range(20000), "
                    "x -> list_sum(list_transform(range(x), y -> x + y))))"),
        std::string("SELECT sum(list_position(range(50000), -i)) FROM range(1, 1000000) r(i)"),
        std::string("PIVOT range(1000000000000000) ON range % 2")}) {
    const auto start = std::chrono::steady_clock::now();
    EXPECT_FAILS(tenant.Query(sql), kCancelled, "timeout") << sql.substr(0, 80);
    EXPECT_LT(std::chrono::steady_clock::now() - start, 20s) << sql.substr(0, 80);
  }
}

}  // namespace
}  // namespace quern::testing
