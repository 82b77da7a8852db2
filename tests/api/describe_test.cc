// What the API tells of a statement without running it, of an error, and of its own version.
#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

std::string ColumnsOfResult(const Result& result) {
  std::string columns;
  for (size_t c = 0; c < result.column_count(); ++c) {
    columns += (c > 0 ? ", " : "") + result.column_name(c) + " " + result.column_type(c).ToString();
  }
  return columns;
}

class Describing : public ApiTest {
 protected:
  Describing() {
    CreateHits();
    connection_.Query(R"(
      CREATE TABLE items (id UUID, price DECIMAL(9,2), tags VARCHAR[], day DATE, doc JSON);
      CREATE MACRO cheaper(x) AS TABLE FROM items WHERE day < x;
      CREATE MACRO twice(x) AS x * 2)");
  }

  std::string ParameterTypesOf(std::string_view sql) {
    std::string types;
    for (const Type type : connection_.Prepare(sql).Describe().parameter_types) {
      types += (types.empty() ? "" : " ") + type.ToString();
    }
    return types;
  }

  std::string ColumnsOf(std::string_view sql) {
    return ColumnsOfResult(connection_.Prepare(sql).Describe().header);
  }
};

TEST_F(Describing, InfersParametersFromTheirUse) {
  const std::pair<const char*, const char*> cases[] = {
      {"FROM hits WHERE ts >= ? AND ? = site LIMIT ? OFFSET ?", "TIMESTAMP VARCHAR BIGINT BIGINT"},
      {"FROM items WHERE price BETWEEN ? AND ? OR ?", "DECIMAL(9,2) DECIMAL(9,2) BOOLEAN"},
      {"FROM items WHERE id IN (?, ?) AND list_contains(tags, ?)", "UUID UUID VARCHAR"},
      {"FROM items WHERE day = ANY (?) AND id IN ?", "DATE[] UUID[]"},
      {"FROM items WHERE (day, id) > (?, ?)", "DATE UUID"},
      {"FROM hits WHERE ? IN (SELECT day FROM items) AND site LIKE ?", "DATE VARCHAR"},
      {"SELECT bytes + ?, ts - ?, site || ? FROM hits", "BIGINT INTERVAL VARCHAR"},
      {"SELECT CASE WHEN ? THEN ? ELSE day END, coalesce(?, id) FROM items", "BOOLEAN DATE UUID"},
      {"SELECT ?::SMALLINT, upper(?), sqrt(?), twice(?)", "SMALLINT VARCHAR DOUBLE BIGINT"},
      {"SELECT date_trunc(?, ts), sum(bytes) FROM hits GROUP BY 1 HAVING count(*) > ?",
       "VARCHAR BIGINT"},
      {"SELECT ?, ? + ?, ? IS NULL", "NULL NULL NULL NULL"},
      {"SELECT $a = $b FROM hits WHERE ts < $b", "TIMESTAMP TIMESTAMP"},
      {"SELECT $3 FROM hits WHERE $1", "BOOLEAN NULL NULL"},
      {"INSERT INTO items (tags, doc) VALUES (?, ?), (['a'], ?)", "VARCHAR[] JSON JSON"},
      {"UPDATE hits SET bytes = ? WHERE site = ?", "INTEGER VARCHAR"},
      {"DELETE FROM hits WHERE site IN (SELECT unnest(tags) FROM items WHERE day = ?)", "DATE"},
      {"MERGE INTO items USING hits ON day = ? WHEN MATCHED THEN UPDATE SET id = ?", "DATE UUID"},
      {"COPY hits FROM ?", "VARCHAR"},
      {"COMMIT WITH (source = ?, position = ?)", "VARCHAR BIGINT"},
  };
  for (const auto& [sql, types] : cases) EXPECT_EQ(ParameterTypesOf(sql), types) << sql;
}

TEST_F(Describing, GivesTheColumnsThatARunGives) {
  const ScratchFolder folder;
  const std::pair<const char*, std::vector<Value>> cases[] = {
      {"SELECT site, avg(bytes) + ? AS mean FROM hits GROUP BY ALL", {1}},
      {"SELECT quantile_cont(bytes, ?), approx_top_k(site, ?) FROM hits", {0.5, 3}},
      {"SELECT time_bucket(?, ts) AS t, count(*) FROM hits GROUP BY t FILL t", {"1 hour"}},
      {"SELECT date_part(?, ts), strftime(ts, ?), lag(site, ?) OVER () FROM hits",
       {"hour", "%Y", 2}},
      {"FROM range(?)", {3}},
      {"FROM cheaper(?)", {kNewYear}},
      {"WITH r AS (SELECT random() AS x) FROM r, r AS s", {}},
      {"INSERT INTO hits VALUES (?, ?, ?)", {kNewYear, "a", 1}},
      {"PIVOT hits ON site USING sum(bytes)", {}},
      {"UPDATE hits SET bytes = ?", {2}},
      {"COPY hits TO ?", {"hits.csv"}},
      {"COPY hits FROM ? (ON_ERROR 'skip')", {"hits.csv"}},
      {"FROM 'hits.csv'", {}},
      {"DELETE FROM hits", {}},
      {"CREATE TABLE copy AS FROM hits", {}},
      {"CREATE TABLE IF NOT EXISTS copy AS FROM hits", {}},
      {"DROP TABLE copy", {}},
      {"EXPLAIN FROM hits", {}},
      {"DESCRIBE hits", {}},
      {"SHOW TABLES", {}},
      {"SHOW timeout", {}},
      {"SHOW CREATE TABLE hits", {}},
      {"CHECK DATABASE", {}},
      {"BEGIN", {}},
      {"COMMIT WITH (source = ?, position = ?)", {"feed", 1}},
  };
  for (const auto& [sql, values] : cases) {
    SCOPED_TRACE(sql);
    Statement statement = connection_.Prepare(sql);
    const Description description = statement.Describe();
    statement.DeclareParameters(description.parameter_types);
    const Result result = statement.Query(values);
    EXPECT_EQ(ColumnsOfResult(description.header), ColumnsOfResult(result));
    EXPECT_EQ(description.header.is_write_report(), result.is_write_report());
    EXPECT_EQ(description.header.row_count(), 0);
  }
}

TEST_F(Describing, RunsNothing) {
  int calls = 0;
  database_.Register(
      ScalarFunction{"counted",
                     {},
                     TypeId::kBigInt,
                     [&](const Result& /*arguments*/, Output& /*output*/) { ++calls; },
                     /*is_volatile=*/true});
  connection_.Query("INSERT INTO hits VALUES ('2026-01-01', 'a', 1); BEGIN");
  ColumnsOf("DELETE FROM hits WHERE bytes IN (SELECT counted() FROM hits)");
  ColumnsOf("WITH r AS (SELECT counted() AS x FROM hits) FROM r, r AS s");
  ColumnsOf("DROP TABLE items");
  EXPECT_FAILS(ColumnsOf("INSERT INTO hits (nothing) VALUES (?)"), kInvalid, "nothing");
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(Rows("COMMIT; SELECT count(*) FROM hits, (SELECT count(*) FROM items)"), "1\n");
}

TEST_F(Describing, DeclaredParametersConvertTheirValues) {
  Statement statement = connection_.Prepare("SELECT $price AS p, $ids AS i, $other AS o");
  statement.DeclareParameters({Type::Decimal(4, 2), Type::List(TypeId::kInteger)});
  EXPECT_EQ(ColumnsOfResult(statement.Describe().header), "p DECIMAL(4,2), i INTEGER[], o NULL");
  EXPECT_EQ(statement.Query({"1.5", "[1, 2]", 3}).ToString(), "1.50\t[1, 2]\t3\n");
  EXPECT_FAILS(statement.Query({"100", "[]", 3}), kData, "the parameter $price");
  EXPECT_FAILS(statement.DeclareParameters(std::vector<Type>(4)), kInvalid, "4 types");
}

TEST_F(Describing, AListOfNullsSuitsAnyOtherList) {
  Statement statement = connection_.Prepare("SELECT $1, DATE '2026-01-01' IN $1, $1 || [1]");
  statement.DeclareParameters({Type::List(TypeId::kNull)});
  EXPECT_EQ(statement.Query({"[]"}).ToString(), "[]\tfalse\t[1]\n");
  EXPECT_EQ(statement.Query({"[NULL]"}).Text(0, 2), "[NULL, 1]");
  EXPECT_FAILS(statement.Query({"[NULL, 'NULL']"}), kData, "NULL[]");
}

class ErrorPlace : public Describing {
 protected:
  // `marked` has a ^ before the place of its error. Returns the error's SQLSTATE.
  std::string Check(std::string marked) {
    SCOPED_TRACE(marked);
    const size_t mark = marked.find('^');
    const auto expected = mark == std::string::npos ? std::nullopt : std::optional(mark);
    const std::string sql = expected ? marked.erase(mark, 1) : marked;
    const std::function<void()> routes[] = {
        [&] { connection_.Query(sql); }, [&] { connection_.Query(sql); },
        [&] { connection_.Stream(sql).Next(); }, [&] { connection_.Prepare(sql).Query(); }};
    std::string sqlstate;
    for (const auto& run : routes) {
      try {
        run();
        ADD_FAILURE() << "it did not fail";
      } catch (const Error& error) {
        EXPECT_EQ(error.offset(), expected) << error.what();
        sqlstate = error.sqlstate();
      }
    }
    return sqlstate;
  }
};

TEST_F(ErrorPlace, IsTheOffsetOfWhatIsWrong) {
  EXPECT_EQ(Check("SELECT 'é',\n  1 + ^FROM hits"), "42601");
  EXPECT_EQ(Check("\xEF\xBB\xBFSELECT (1^"), "42601");
  EXPECT_EQ(Check("  /* hits */ SELECT 1 FROM hits JOIN ^hist USING (ts)"), "42P01");
  EXPECT_EQ(Check("SELECT ^uper(site) FROM hits"), "42883");
  EXPECT_EQ(Check("SELECT day FROM items UNION SELECT ^day FROM hits"), "42703");
  EXPECT_EQ(Check("SELECT bytes + 1, site ^* ts FROM hits"), "42000");
  EXPECT_EQ(Check("INSERT INTO ^hist VALUES (1)"), "42P01");
  EXPECT_EQ(Check("INSERT INTO hits (ts, ^sight) VALUES (now(), 'a')"), "42703");
  EXPECT_EQ(Check("CREATE TABLE ^hits (n INTEGER)"), "42P07");
  EXPECT_EQ(Check("SELECT 1, ^'one'::INTEGER"), "22000");
  EXPECT_EQ(Check("INSERT INTO hits VALUES (NULL, 'a', 1)"), "23502");
  EXPECT_EQ(Check("COMMIT"), "25P01");
}

TEST_F(ErrorPlace, CountsTheValuesThatAShapeLeavesOut) {
  Check(" FROM hits WHERE site = 'a long name' AND ts > DATE '2026-01-01' AND ^size > 10000");
  Check(" FROM hits WHERE ^size > 1 AND site = 'a long name'");
  Check(" FROM hits WHERE site = 'a long name' AND ts ^> 12345");
}

TEST_F(ErrorPlace, IsWhereAViewOrMacroIsUsed) {
  connection_.Query("CREATE TABLE t (n INTEGER); CREATE VIEW v AS SELECT n FROM t; DROP TABLE t");
  Check("SELECT 1 FROM hits, ^v");
  Check("SELECT 1, ^twice(id) FROM items");
}

TEST_F(ErrorPlace, CountsFromTheStartOfAScript) {
  try {
    connection_.Query("SELECT 1; DROP TABLE hist");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.offset(), 21);
  }
}

using StructSizes = ApiTest;

TEST_F(StructSizes, SayWhichMembersAProgramHas) {
  const TableDefinition table = {
      .name = "t", .columns = {{"n", TypeId::kBigInt}}, .primary_key = {"n"}};
  EXPECT_FAILS(connection_.CreateTable(table, sizeof(table) + 8), kUnsupported, "newer library");
  connection_.CreateTable(table, offsetof(TableDefinition, primary_key));
  EXPECT_EQ(Rows("INSERT INTO t VALUES (1), (1); SELECT count(*) FROM t"), "2\n");
}

TEST(VersionMacros, AreThoseOfTheLibrary) {
  EXPECT_EQ(Version(), QUERN_VERSION_STRING);
  EXPECT_EQ(Version(), std::to_string(QUERN_VERSION_NUMBER / 1'000'000) + "." +
                           std::to_string(QUERN_VERSION_NUMBER / 1000 % 1000) + "." +
                           std::to_string(QUERN_VERSION_NUMBER % 1000));
}

}  // namespace
}  // namespace quern::testing
