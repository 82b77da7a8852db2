#include "support/api_test.h"

namespace quern::testing {
namespace {

void Halve(Result arguments, Output& output) {
  std::vector<double> halves;
  for (const double value : arguments.Column<double>(0)) halves.push_back(value / 2);
  output.AppendColumns({{halves, arguments.Nulls(0)}});
}

TableFunction::Reader OpenCountdown(Result arguments) {
  return [left = arguments.Get<int64_t>(0, 0)](Output& output) mutable {
    for (int i = 0; i < 3 && left > 0; ++i, --left) output.AppendRow({left, std::to_string(left)});
  };
}

class HostFunctionTest : public ApiTest {
 protected:
  HostFunctionTest() {
    database_.Register(ScalarFunction{"Halve", {TypeId::kDouble}, TypeId::kDouble, Halve});
    database_.Register(TableFunction{"countdown",
                                     {TypeId::kBigInt},
                                     {{"n", TypeId::kInteger}, {"word", TypeId::kVarchar}},
                                     OpenCountdown});
  }
};

TEST_F(HostFunctionTest, AScalarFunctionRunsOverColumnsOfAnyForm) {
  EXPECT_EQ(Rows("SELECT halve(3), HALVE(NULL)"), "1.5\tNULL\n");
  Rows("CREATE TABLE t AS SELECT nullif(i % 5, 0) AS n FROM range(50000) r(i); CHECKPOINT");
  EXPECT_EQ(Rows("SELECT sum(halve(n)), count(halve(n)) FROM t WHERE halve(n) <> 1"),
            "40000.0\t30000\n");
}

TEST_F(HostFunctionTest, ATableFunctionIsReadToItsEndOrAsFarAsNeeded) {
  EXPECT_EQ(Rows("SELECT count(*), sum(n), max(word) FROM countdown(10)"), "10\t55\t9\n");
  EXPECT_EQ(Rows("SELECT word FROM countdown(2000000000) LIMIT 2"), "2000000000\n1999999999\n");
  EXPECT_EQ(Rows("SELECT count(*) FROM countdown(0)"), "0\n");
}

TEST_F(HostFunctionTest, WrongCallsAndNamesAreRefused) {
  EXPECT_FAILS(Rows("SELECT halve(1, 2)"), kInvalid, "(DOUBLE)");
  EXPECT_FAILS(Rows("SELECT * FROM countdown(true)"), kInvalid, "(BIGINT)");
  EXPECT_FAILS(Rows("SELECT * FROM countdwn(1)"), kInvalid, "\"countdown\"");
  for (const char* name : {"halve", "lower", "sum"}) {
    EXPECT_FAILS(database_.Register(ScalarFunction{name, {}, TypeId::kDouble, Halve}), kInvalid,
                 "already");
  }
  Rows("CREATE TABLE t (x DOUBLE)");
  EXPECT_THROW(Rows("CREATE ROLLUP r AS SELECT sum(halve(x)) AS s FROM t"), Error);
  EXPECT_EQ(Rows("SHOW TABLES"), "t\n");
}

TEST_F(HostFunctionTest, AFunctionThatMisbehavesFailsOnlyItsStatement) {
  int count = 0;
  const auto call = [&](std::function<void(Result, Output&)> compute) {
    const std::string name = "f" + std::to_string(++count);
    database_.Register(ScalarFunction{name, {}, TypeId::kBigInt, std::move(compute)});
    Rows("SELECT " + name + "()");
  };
  EXPECT_FAILS(call([](Result, Output&) { throw std::runtime_error("no model"); }), kData,
               "f1(): no model");
  EXPECT_FAILS(call([](Result, Output&) {}), kInvalid, "0 values for 1 rows");
  EXPECT_FAILS(call([](Result, Output& output) { output.AppendRow({"x"}); }), kData, "BIGINT");
  EXPECT_FAILS(call([&](Result, Output&) { Rows("SELECT 1"); }), kInvalid, "middle of a statement");
  EXPECT_EQ(Rows("SELECT halve(8)"), "4.0\n");
}

}  // namespace
}  // namespace quern::testing
