// Columns whose dictionaries are too large to read whole, against the rows that they were made of.
#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

// With room for whole dictionaries, and without.
class LongStringsTest : public ::testing::TestWithParam<const char*> {
 protected:
  LongStringsTest() {
    connection_.Query(R"(
      CREATE VIEW made AS
      SELECT i AS id, (i % 40)::INTEGER AS site,
             CASE WHEN i % 97 = 0 THEN NULL WHEN i % 13 = 0 THEN ''
                  ELSE 'https://' || repeat('Page/', 30) || if(i % 3 = 0, i, i % 2500) END AS url,
             repeat(i % 4000 || ' ', 20) || 'ß' AS title
      FROM range(24000) r(i);
      CREATE TABLE by_site (id BIGINT, site INTEGER, url VARCHAR, title VARCHAR) CLUSTER BY (site);
      CREATE TABLE by_url (id BIGINT, site INTEGER, url VARCHAR, title VARCHAR) CLUSTER BY (url);
      INSERT INTO by_site FROM made;
      INSERT INTO by_url FROM made;
      CHECKPOINT)");
    database_.Close();
  }

  ScratchFolder folder_;
  Database database_{"db", {"sync=off"}};
  Connection connection_ = database_.Connect();
};

TEST_P(LongStringsTest, GiveTheAnswersOfTheirRowsWhileTheCacheWarms) {
  const std::string page = "'https://' || repeat('Page/', 30) || ";
  const std::string totals = "SELECT count(*), sum(id), max(title) FROM t WHERE ";
  const std::vector<std::string> queries = {
      totals + "url = " + page + "'23997'",
      totals + "url IN (" + page + "'7', " + page + "'9000', 'absent', '') OR url IS NULL",
      totals + "url NOT IN (" + page + "'7', '')",
      totals + "url > " + page + "'8' AND url <= " + page + "'900'",
      totals + "url ILIKE '%page/77%' AND site < 30",
      "SELECT id, url, title FROM t WHERE site = 7 AND url LIKE '%7' ORDER BY id",
      "SELECT url, count(*) AS n FROM t GROUP BY url ORDER BY n DESC, url LIMIT 5",
      "SELECT length(url), count(DISTINCT title) FROM t GROUP BY ALL ORDER BY ALL",
      "SELECT id FROM t ORDER BY url DESC, id LIMIT 3",
  };
  for (const std::string& query : queries) {
    Database database("db", {"read_only=true", "threads=2", GetParam()});
    Connection connection = database.Connect();
    const auto answer_of = [&](const std::string& table) {
      return connection.Query("WITH t AS (FROM " + table + ") " + query).ToString();
    };
    const std::string expected = answer_of("made");
    for (int run = 0; run < 3; ++run) {
      EXPECT_EQ(answer_of("by_site"), expected) << query;
      EXPECT_EQ(answer_of("by_url"), expected) << query;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Limits, LongStringsTest,
                         ::testing::Values("memory_limit=1GB", "memory_limit=12MB"));

}  // namespace
}  // namespace quern::testing
