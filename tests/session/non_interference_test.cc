// Two databases that differ only in other tenants' rows and in hidden objects must give a tenant
// the same results and errors. A third, which has nothing but the tenant's rows and no policy, says
// what the results should be. QUERN_TENANT_SEEDS sets how many seeds are tried.
#include <atomic>
#include <cstdlib>
#include <random>

#include "support/api_test.h"

namespace quern::testing {
namespace {

// All open the same rows, but a scan tests them in different ways.
constexpr const char* kTenantPolicies[] = {
    "tenant = current_tenant()",
    "tenant IN (SELECT id FROM contracts WHERE holder = current_tenant())",
    "code::INTEGER = current_tenant()",
    "tenant + length(code) = current_tenant()::INTEGER + 1 AND tenant > 6",
};

// Most of these fail for some rows of other tenants, or show them to the host. # is the table.
constexpr const char* kTenantConditions[] = {
    "#.note::INTEGER > 1",
    "#.site::INTEGER = 2",
    "CASE WHEN #.bytes > 1000 THEN error(#.note) ELSE true END",
    "CASE WHEN #.tenant <> 7 THEN error(#.site) ELSE #.site <> '1' END",
    "spy(#.note) <> '3'",
    "spy(#.site) < '3'",
    "spy(#.tenant::VARCHAR || #.site) <> '71'",
    "#.bytes * 92233720368547758 > 5",
    "length(repeat(#.note, #.bytes * #.bytes)) > 9",
    "length(replace(#.note, 's', repeat('x', 3000)) || #.site) = 2",
    "#.note LIKE '%2%'",
    "#.tenant = 8",
    "#.tenant IN (7, 8)",
    "#.ts >= '2026-01-02'",
    "#.ts < '2026-01-02 12:00'",
    "#.site IN (SELECT spy(site) FROM calls_daily WHERE bytes > 0)",
    "#.bytes >= (SELECT avg(bytes) FROM calls)",
    "EXISTS (FROM calls o WHERE o.note::INTEGER = #.bytes)",
};

constexpr const char* kTenantValues[] = {
    "#.site",      "#.tenant",   "#.note::INTEGER",     "spy(#.site)", "upper(spy(#.note))",
    "#.bytes % 3", "#.ts::DATE", "#.site::INTEGER + 1", "hour(#.ts)",  "md5(#.note)",
};

constexpr const char* kTenantAggregates[] = {
    "count(*)",         "sum(#.bytes)",           "max(#.bytes)",
    "min(#.note)",      "count(DISTINCT #.site)", "sum(#.note::INTEGER)",
    "max(spy(#.site))", "median(#.bytes)",        "sum(#.bytes) FILTER (WHERE #.site::INTEGER > 1)",
};

constexpr const char* kTenantTables[] = {
    "calls",
    "calls",
    "calls",
    "all_calls",
    "kept_events('calls')",
    "calls_since('2026-01-01')",
    "(FROM calls UNION ALL FROM all_calls)",
};

// $t is a table, $c a condition, $v a value and $a an aggregate; in upper case, of the table b.
constexpr const char* kTenantQueries[] = {
    "SELECT $v, $v FROM $t a WHERE $c ORDER BY ALL",
    "SELECT $a, $a FROM $t a WHERE $c AND $c",
    "SELECT $v, $a FROM $t a WHERE $c OR $c GROUP BY ALL ORDER BY ALL",
    "SELECT $v, $a FROM $t a GROUP BY ALL ORDER BY ALL",
    "SELECT a.site, sum(a.bytes) FROM calls a WHERE $c GROUP BY ALL ORDER BY ALL",
    "SELECT $v, $A FROM $t a JOIN $t b ON a.bytes = b.note::INTEGER WHERE $c AND $C GROUP BY ALL "
    "ORDER BY ALL",
    "SELECT count(*), $A FROM $t a LEFT JOIN $t b ON spy(a.site) = spy(b.note) AND $C",
    "SELECT a.ts, $v FROM $t a WHERE $c ORDER BY a.ts DESC LIMIT 3",
    "SELECT a.ts, $v FROM $t a QUALIFY row_number() OVER (PARTITION BY a.tenant ORDER BY a.ts) = 1",
    "SELECT day, site::INTEGER, spy(site), bytes FROM calls_daily WHERE spy(code) > '' ORDER BY "
    "ALL",
    "PIVOT (SELECT $v AS v, a.bytes FROM $t a WHERE $c) ON v USING sum(bytes)",
    "SELECT column_name, min, max, count FROM (SUMMARIZE SELECT $v FROM $t a)",
    "SELECT $v, u FROM $t a, unnest(range(a.bytes % 3)) l(u) WHERE $c ORDER BY ALL",
    "SELECT error(min(a.note)) FROM $t a WHERE $c",
};

// These run once in each database, whatever the seed.
constexpr const char* kTenantCatalogQueries[] = {
    "SHOW TABLES",
    "FROM information_schema.tables",
    "FROM information_schema.columns",
    "FROM information_schema.views",
    "FROM contracts",
    "FROM contract",
    "FROM hidden_0",
    "FROM hidden_rollup_0",
    "FROM hidden_view_0",
    "FROM kept_events('hidden_view_1')",
    "DESCRIBE hidden_1",
    "DESCRIBE hidden_view_1",
};

class TenantQueries {
 public:
  explicit TenantQueries(int seed) : random_(seed) {}

  std::string Next() {
    std::string sql;
    for (const char* at = Pick(kTenantQueries); *at != '\0'; ++at) {
      if (*at != '$') {
        sql += *at;
        continue;
      }
      const char kind = static_cast<char>(std::tolower(*++at));
      const std::string_view part = kind == 't'   ? Pick(kTenantTables)
                                    : kind == 'c' ? Pick(kTenantConditions)
                                    : kind == 'v' ? Pick(kTenantValues)
                                                  : Pick(kTenantAggregates);
      for (const char c : part) sql += c != '#' ? c : kind == *at ? 'a' : 'b';
    }
    return sql;
  }

 private:
  const char* Pick(std::span<const char* const> choices) {
    return choices[random_() % choices.size()];
  }

  std::mt19937 random_;
};

// The tenant 7 has digits for its notes and sites, and fewer than 100 bytes in each event.
class TenantWorld {
 public:
  // Without `others`, it has only what the tenant may see, and is read without a policy.
  TenantWorld(int seed, std::optional<int> others) {
    database_.Register(ScalarFunction{
        "spy", {TypeId::kVarchar}, TypeId::kVarchar, [this](Result arguments, Output& output) {
          const auto texts = arguments.Column<std::string_view>(0);
          for (const std::string_view text : texts) {
            if (text.find_first_not_of("01234567") != text.npos) saw_other_tenant_ = true;
          }
          output.AppendColumns({{texts, arguments.Nulls(0)}});
        }});
    admin_.Query(R"(
      CREATE TABLE calls (ts TIMESTAMP NOT NULL, tenant INTEGER, code VARCHAR, site VARCHAR,
                          note VARCHAR, bytes BIGINT) PARTITION BY day(ts);
      CREATE ROLLUP calls_daily AS SELECT date_trunc('day', ts) AS day, tenant, code, site,
                                          sum(bytes) AS bytes FROM calls GROUP BY ALL;
      CREATE VIEW all_calls AS FROM calls;
      CREATE MACRO calls_since(t) AS TABLE FROM calls WHERE ts >= t)");
    if (seed % 3 == 0) admin_.Query("ALTER TABLE calls CLUSTER BY (tenant)");
    if (others) AddHiddenObjects(seed, *others);
    // The second half stays in the tail.
    for (const int half : {0, 1}) {
      if (half == 1) admin_.Query("CHECKPOINT");
      admin_.Query(R"(INSERT INTO calls
        SELECT TIMESTAMP '2026-01-01' + to_minutes(97 * i + $2), 7, '7', (hash(i, $1) % 4)::VARCHAR,
               (hash($1, i) % 7)::VARCHAR, hash(i, $1, $2) % 50 FROM range(40) r(i))",
                   {seed, half});
      if (others) AddOtherTenants(seed, *others);
    }
    reader_ = others ? database_.Connect({"tenant=7"}) : database_.Connect();
  }

  void DropOldEvents() { admin_.Query("ALTER TABLE calls DROP EVENTS BEFORE '2026-01-02'"); }
  bool saw_other_tenant() const { return saw_other_tenant_; }

  std::string Answer(const std::string& sql) {
    try {
      const Result result = reader_->Query(sql);
      std::string text;
      for (size_t c = 0; c < result.column_count(); ++c) text.append(result.column_name(c)) += '\t';
      return text + '\n' + result.ToString();
    } catch (const Error& error) {
      EXPECT_NE(error.code(), ErrorCode::kInternal) << error.what();
      const bool is_refusal = error.code() == ErrorCode::kNotAnswerable;
      return (is_refusal ? "refusal: " : "error: ") + std::string(error.what());
    }
  }

 private:
  void AddHiddenObjects(int seed, int others) {
    const std::string n = std::to_string(others);
    admin_.Query("CREATE TABLE contracts AS FROM (VALUES (7, '7'), (8, '8')) v(id, holder)");
    admin_.Query("CREATE TABLE hidden_" + n + " (secret INTEGER)");
    admin_.Query("CREATE VIEW hidden_view_" + n + " AS FROM contracts");
    admin_.Query("CREATE ROLLUP hidden_rollup_" + n +
                 " AS SELECT date_trunc('day', ts), note, max(bytes) FILTER (WHERE tenant = 7)"
                 " FROM calls GROUP BY ALL");
    admin_.Query(std::string("CREATE POLICY own ON calls USING (") +
                 kTenantPolicies[seed % std::size(kTenantPolicies)] + ")");
  }

  // In the days of the tenant's own events, since which gone times had events is no secret.
  void AddOtherTenants(int seed, int others) {
    admin_.Query(R"(INSERT INTO calls
      SELECT TIMESTAMP '2026-01-01' + to_minutes((hash(i, $1, $2) % 3700)::BIGINT), 8 + i % 2,
             if(i % 50 = $2, 'x', '8'), 'site ' || i % (2 + $2), 'secret ' || i % (3 + 4 * $2),
             100000 + i % 5 FROM range(60 + 400 * $2) r(i))",
                 {seed, others});
  }

  std::atomic<bool> saw_other_tenant_ = false;
  Database database_{":memory:", {"threads=1", "result_cache=4MB"}};
  Connection admin_ = database_.Connect();
  std::optional<Connection> reader_;
};

TEST(NonInterference, OtherTenantsChangeNoResultAndNoError) {
  constexpr int kQueriesOfPhase = 20;
  const char* given = std::getenv("QUERN_TENANT_SEEDS");
  const int seeds = given != nullptr ? std::atoi(given) : 4;
  int with_rows = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    TenantWorld alone(seed, std::nullopt);
    TenantWorld few(seed, 0);
    TenantWorld many(seed, 1);
    const auto check = [&](const std::string& sql) {
      SCOPED_TRACE("seed " + std::to_string(seed) + ": " + sql);
      const std::string answer = few.Answer(sql);
      EXPECT_EQ(answer, many.Answer(sql));
      const std::string expected = alone.Answer(sql);
      // A tenant's refusal gives no reasons.
      if (!answer.starts_with("refusal") || !expected.starts_with("refusal")) {
        EXPECT_EQ(answer, expected);
      }
      with_rows += !answer.starts_with("error") && !answer.starts_with("refusal");
      ASSERT_FALSE(few.saw_other_tenant() || many.saw_other_tenant());
    };
    TenantQueries queries(seed);
    for (const char* sql : kTenantCatalogQueries) check(sql);
    for (int i = 0; i < 2 * kQueriesOfPhase; ++i) check(queries.Next());
    for (TenantWorld* world : {&alone, &few, &many}) world->DropOldEvents();
    for (int i = 0; i < kQueriesOfPhase; ++i) check(queries.Next());
  }
  EXPECT_GT(with_rows, seeds * kQueriesOfPhase);
}

}  // namespace
}  // namespace quern::testing
