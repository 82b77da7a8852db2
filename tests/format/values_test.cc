#include <random>

#include "format/file_test.h"

namespace quern::internal {
namespace {

class ValuesTest : public FileTest {
 protected:
  // Of one column, in a file with semicolons.
  std::string Inferred(const std::vector<std::string>& cells, const TextOptions& options = {}) {
    return Column(cells, options, {});
  }
  std::string As(Type type, const std::vector<std::string>& cells,
                 const TextOptions& options = {}) {
    return Column(cells, options, {{"v", type}});
  }

 private:
  std::string Column(const std::vector<std::string>& cells, TextOptions options,
                     const Target& target) {
    options.emplace_back("delimiter", ";");
    return Csv("v\n" + Join(cells, "\n"), options, target);
  }
};

TEST_F(ValuesTest, InferredTypesChangeNoValue) {
  EXPECT_EQ(Inferred({"1", "-9223372036854775808"}), "v BIGINT: 1;-9223372036854775808;");
  EXPECT_EQ(Inferred({"1", "2.75", "1e3", "NaN"}), "v DOUBLE: 1.0;2.75;1000.0;nan;");
  EXPECT_EQ(Inferred({"12345", "08123"}), "v VARCHAR: 12345;08123;");
  EXPECT_EQ(Inferred({"+4930123456"}), "v VARCHAR: +4930123456;");
  EXPECT_EQ(Inferred({"555 123 456"}), "v VARCHAR: 555 123 456;");
  EXPECT_EQ(Inferred({"18446744073709551616"}), "v DECIMAL(38,0): 18446744073709551616;");
  EXPECT_EQ(Inferred({"9007199254740993", "0.5"}), "v DECIMAL(38,1): 9007199254740993.0;0.5;");
  EXPECT_EQ(Inferred({"0.1234567890123456789"}), "v DECIMAL(38,19): 0.1234567890123456789;");
  EXPECT_EQ(Inferred({std::string(39, '7')}), "v VARCHAR: " + std::string(39, '7') + ";");
  EXPECT_EQ(Inferred({"1e999"}), "v VARCHAR: 1e999;");
  EXPECT_EQ(Inferred({"TRUE", "no"}), "v BOOLEAN: true;false;");
  EXPECT_EQ(Inferred({"NO", "NA"}), "v VARCHAR: NO;NA;");
  EXPECT_EQ(Inferred({"1", "NA", "n/a", "null", "#N/A", "-"}),
            "v BIGINT: 1;NULL;NULL;NULL;NULL;NULL;");
  EXPECT_EQ(Inferred({"2026-01-31", "2026-01-31T08:00+01:00"}),
            "v TIMESTAMP: 2026-01-31 00:00:00;2026-01-31 07:00:00;");
  EXPECT_EQ(Inferred({"1", "2026-01-31"}), "v VARCHAR: 1;2026-01-31;");
  EXPECT_EQ(Inferred({"1"}, {{"all_varchar", "true"}}), "v VARCHAR: 1;");
}

TEST_F(ValuesTest, AValueAfterTheSampleIsReportedRatherThanChanged) {
  const TextOptions one = {{"sample_size", "1"}};
  for (const auto& [first, late] : TextOptions{{"1", "08123"},
                                               {"1", "2.75"},
                                               {"0.5", "9007199254740993"},
                                               {"0.5", "007"},
                                               {"1.234", "1,5"},
                                               {"2026-01-31", "2026-01-31 08:00"},
                                               {"2026-01-31 08:00", "1769846400"}}) {
    EXPECT_THAT(Inferred({first, late}, one), HasSubstr("line 3, column \"v\": \"" + late));
  }
}

TEST_F(ValuesTest, DeclaredNumbersAreExact) {
  EXPECT_EQ(As(TypeId::kInteger, {"12.0", "1e3", "+7", "007", "\u22125", "-0"}),
            "12;1000;7;7;-5;0;");
  EXPECT_EQ(As(TypeId::kInteger, {"2.75"}),
            "error: t.csv line 2, column \"v\": \"2.75\" is not an INTEGER; declare the column "
            "DECIMAL or DOUBLE");
  EXPECT_THAT(As(TypeId::kTinyInt, {"128"}), HasSubstr("out of range"));
  EXPECT_THAT(As(TypeId::kBigInt, {"9223372036854775808"}), HasSubstr("out of range"));
  EXPECT_THAT(As(TypeId::kUBigInt, {"-1"}), HasSubstr("out of range"));
  EXPECT_THAT(As(Type::Decimal(9, 2), {"0.125"}), HasSubstr("more decimal places"));
  EXPECT_THAT(As(TypeId::kDouble, {"12 kg"}), HasSubstr("\"12 kg\" is not a DOUBLE"));
  EXPECT_EQ(As(TypeId::kBoolean, {"Y", "off", "1", "F"}), "true;false;true;false;");
}

TEST_F(ValuesTest, IntegersOfEveryLength) {
  std::mt19937_64 random(3);
  std::vector<std::string> cells;
  std::vector<std::string> spoiled;
  for (int i = 0; i < 2000; ++i) {
    cells.push_back(Concat(static_cast<int64_t>(random()) >> (i % 64)));
    spoiled.push_back(cells.back());
    spoiled.back()[random() % cells.back().size()] = "/:x\x7F"[i % 4];
  }
  EXPECT_EQ(As(TypeId::kBigInt, cells), Join(cells, ";") + ";");
  EXPECT_EQ(As(TypeId::kBigInt, spoiled, {{"on_error", "skip"}}), "");
}

TEST_F(ValuesTest, DecimalCommasAndThousands) {
  EXPECT_EQ(Inferred({"1.234,5", "1.200"}), "v DOUBLE: 1234.5;1200.0;");
  EXPECT_EQ(Inferred({"1,234.5", "1,200"}), "v DOUBLE: 1234.5;1200.0;");
  EXPECT_EQ(Inferred({"1\u00A0234,5", "1'000"}), "v DOUBLE: 1234.5;1000.0;");
  EXPECT_EQ(Inferred({"1,200,000", "4,500"}), "v BIGINT: 1200000;4500;");
  EXPECT_EQ(As(Type::Decimal(9, 3), {"1 234,5", "1.200"}), "1234.500;1200.000;");
  EXPECT_EQ(Csv("a;b\n0,5;1.200\n"), "a DOUBLE, b BIGINT: 0.5|1200;");
  EXPECT_EQ(Csv("ids,n\n\"1,2\",1\n"), "ids VARCHAR, n BIGINT: 1,2|1;");
  EXPECT_THAT(Inferred({"1,234"}),
              HasSubstr("may be 1234 or 1.234; say which with DECIMAL_SEPARATOR"));
  EXPECT_EQ(Inferred({"1,234"}, {{"decimal_separator", ","}}), "v DOUBLE: 1.234;");
  EXPECT_EQ(Inferred({"1,234"}, {{"decimal_separator", "."}}), "v BIGINT: 1234;");
  EXPECT_THAT(As(TypeId::kDouble, {"1.5", "1,5"}), HasSubstr("DECIMAL_SEPARATOR"));
}

TEST_F(ValuesTest, PointsBetweenSemicolonsMayPartThousands) {
  const std::vector<std::string> cells = {"980", "7.000"};
  EXPECT_THAT(Inferred(cells), HasSubstr("may be 7.000 or 7000; say which with DECIMAL_SEPARATOR"));
  EXPECT_THAT(As(TypeId::kInteger, cells), HasSubstr("DECIMAL_SEPARATOR"));
  EXPECT_THAT(As(Type::Decimal(9, 2), cells), HasSubstr("DECIMAL_SEPARATOR"));
  EXPECT_EQ(Inferred(cells, {{"decimal_separator", ","}}), "v BIGINT: 980;7000;");
  EXPECT_EQ(Inferred({"980", "7.125", "0.5"}), "v DOUBLE: 980.0;7.125;0.5;");
  EXPECT_EQ(Inferred({"980.000", "7.125"}), "v DOUBLE: 980.0;7.125;");
  EXPECT_EQ(Csv("a,b\nx,980\ny,7.125\n"), "a VARCHAR, b DOUBLE: x|980.0;y|7.125;");
}

TEST_F(ValuesTest, AccountingNegatives) {
  EXPECT_EQ(As(TypeId::kInteger, {"(7000)", "7000-", "-"}), "-7000;-7000;NULL;");
  EXPECT_EQ(As(TypeId::kDouble, {"(1.234,5)", "1.200"}), "-1234.5;1200.0;");
  EXPECT_THAT(As(TypeId::kInteger, {"(-7)"}), HasSubstr("is not an INTEGER"));
  EXPECT_EQ(Inferred({"1", "(2)", "2019-"}), "v VARCHAR: 1;(2);2019-;");
}

TEST_F(ValuesTest, Dates) {
  for (const std::string date : {"2025-03-04", "2025/3/4", "04.03.2025", "4 Mar 2025",
                                 "04-MAR-2025", "March 4, 2025", "Tuesday, 4 March 2025"}) {
    EXPECT_EQ(Inferred({date}), "v DATE: 2025-03-04;") << date;
  }
  EXPECT_EQ(As(TypeId::kDate, {"20250304", "2025-03-04 00:00:00"}), "2025-03-04;2025-03-04;");
  EXPECT_EQ(Inferred({"03/04/2025", "25/04/2025"}), "v DATE: 2025-04-03;2025-04-25;");
  EXPECT_EQ(As(TypeId::kDate, {"03/04/2025", "4/25/2025"}), "2025-03-04;2025-04-25;");
  EXPECT_EQ(Inferred({"03/04/2025"}, {{"date_order", "mdy"}}), "v DATE: 2025-03-04;");
  EXPECT_THAT(Inferred({"03/04/2025"}), AllOf(HasSubstr("line 2"), HasSubstr("DATE_ORDER")));
  EXPECT_THAT(Inferred({"25/04/2025", "04/25/2025"}), HasSubstr("DATE_ORDER"));
  EXPECT_THAT(As(TypeId::kDate, {"2025-02-29"}), HasSubstr("is not a DATE"));
}

TEST_F(ValuesTest, DotsAloneMakeNeitherANumberNorADate) {
  EXPECT_EQ(Csv("a;b\n1.234.567;1.250\n"), "a VARCHAR, b DOUBLE: 1.234.567|1.25;");
  EXPECT_EQ(Csv("a;b;c\n1.234.567;0,5;192.168.100.200\n"),
            "a BIGINT, b DOUBLE, c VARCHAR: 1234567|0.5|192.168.100.200;");
  EXPECT_EQ(As(TypeId::kBigInt, {"1.234.567"}), "1234567;");
  EXPECT_EQ(Inferred({"2025.03.04"}), "v VARCHAR: 2025.03.04;");
  EXPECT_EQ(Inferred({"1.2.10"}), "v VARCHAR: 1.2.10;");
  EXPECT_EQ(Inferred({"2025.03.04 08:00"}), "v TIMESTAMP: 2025-03-04 08:00:00;");
  EXPECT_EQ(As(TypeId::kDate, {"2025.03.04", "04.03.25"}), "2025-03-04;2025-03-04;");
}

TEST_F(ValuesTest, ACommaInAnIntegerPartsThousands) {
  EXPECT_EQ(As(TypeId::kInteger, {"1,234", "2,000"}), "1234;2000;");
  EXPECT_THAT(As(TypeId::kInteger, {"2,000"}), HasSubstr("DECIMAL_SEPARATOR"));
  EXPECT_THAT(As(TypeId::kInteger, {"1.234"}), HasSubstr("is not an INTEGER"));
}

TEST_F(ValuesTest, YearsOfTwoDigits) {
  EXPECT_EQ(Inferred({"3/25/26", "4/1/99"}), "v DATE: 2026-03-25;1999-04-01;");
  EXPECT_EQ(Inferred({"25/03/26", "26/03/26"}), "v VARCHAR: 25/03/26;26/03/26;");
  EXPECT_EQ(Inferred({"25/03/26", "25/03/99"}), "v DATE: 2026-03-25;1999-03-25;");
  EXPECT_EQ(Inferred({"24/12/15", "25/01/15"}), "v VARCHAR: 24/12/15;25/01/15;");
  EXPECT_THAT(As(TypeId::kDate, {"24/12/15", "25/01/15"}), HasSubstr("year first or last"));
  EXPECT_EQ(Inferred({"25-Mar-26 8:00"}), "v TIMESTAMP: 2026-03-25 08:00:00;");
  for (const std::string text : {"03/04/25", "26-03-25", "3/25/55", "Mar 25 08:00:01"}) {
    EXPECT_EQ(Inferred({text}), "v VARCHAR: " + text + ";");
  }
  EXPECT_THAT(As(TypeId::kDate, {"03/04/25"}), HasSubstr("DATE_ORDER"));
  EXPECT_EQ(As(TypeId::kDate, {"03/04/25"}, {{"date_order", "dmy"}}), "2025-04-03;");
  EXPECT_THAT(As(TypeId::kDate, {"26/03/24", "26/03/25"}), HasSubstr("year first or last"));
  EXPECT_EQ(Inferred({"24/12/01", "25/01/01"}), "v VARCHAR: 24/12/01;25/01/01;");
  EXPECT_THAT(As(TypeId::kDate, {"24/12/01", "25/01/01"}), HasSubstr("year first or last"));
  EXPECT_THAT(As(TypeId::kDate, {"3/25/55"}), HasSubstr("two centuries"));
}

TEST_F(ValuesTest, StatedFormats) {
  const TextOptions date = {{"dateformat", "%y%m%d"}};
  EXPECT_EQ(Csv("a,b,c\n260325,2026-01-31,7\nNA,,8\n", date),
            "a DATE, b DATE, c BIGINT: 2026-03-25|2026-01-31|7;NULL|NULL|8;");
  EXPECT_EQ(Json(R"({"a":"260325"})", date), "a DATE: 2026-03-25;");
  EXPECT_EQ(As(TypeId::kDate, {"2026-01-31"}, date), "2026-01-31;");
  EXPECT_THAT(As(TypeId::kDate, {"260325", "2026-01-31"}, date),
              HasSubstr("line 3, column \"v\": \"2026-01-31\" does not match DATEFORMAT"));
  EXPECT_EQ(
      Inferred({"2026013108"}, {{"timestampformat", "%Y%m%d%H"}, {"time_zone", "Asia/Tokyo"}}),
      "v TIMESTAMP: 2026-01-30 23:00:00;");
  EXPECT_THAT(Inferred({"1"}, {{"dateformat", "%Q"}}), HasSubstr("unknown field"));
}

TEST_F(ValuesTest, AnEpochColumnHasOneUnit) {
  EXPECT_THAT(As(TypeId::kTimestamp, {"864000000", "1735689600000", "1735689700000"}),
              HasSubstr("line 2, column \"v\": \"864000000\" looks like seconds"));
  EXPECT_THAT(As(TypeId::kTimestamp, {"NA", "1735689600", "1735689600000"}, {{"sample_size", "1"}}),
              HasSubstr("line 4"));
  EXPECT_THAT(Json("{\"v\":1735689600}\n{\"v\":1735689600000}", {}, {{"v", TypeId::kTimestamp}}),
              HasSubstr("EPOCH_UNIT"));
  EXPECT_THAT(As(TypeId::kTimestamp, {"2025030410"}), HasSubstr("TIMESTAMPFORMAT"));
  EXPECT_EQ(As(TypeId::kTimestamp, {"2025030410", "2025030499"}),
            "2034-03-03 20:26:50;2034-03-03 20:28:19;");
}

TEST_F(ValuesTest, Times) {
  for (const std::string time :
       {"2025-03-24T20:30:00Z", "2025-03-25 02:00:00+05:30", "3/24/2025 8:30 PM",
        "24.03.2025 20:30:00,0", "Mon, 24 Mar 2025 20:30:00 GMT", "24/Mar/2025:21:30:00 +0100",
        "20250324203000", "20250324T2030Z", "1742848200", "1742848200.0", "1742848200000",
        "1742848200000000", "1742848200000000000"}) {
    EXPECT_EQ(As(TypeId::kTimestamp, {time}), "2025-03-24 20:30:00;") << time;
  }
  EXPECT_EQ(Inferred({"1/13/2025 12:05 am"}), "v TIMESTAMP: 2025-01-13 00:05:00;");
  EXPECT_THAT(As(TypeId::kTimestamp, {"45720"}),
              AllOf(HasSubstr("spreadsheet"), HasSubstr("EPOCH_UNIT")));
  EXPECT_EQ(As(TypeId::kTimestamp, {"-1500"}, {{"epoch_unit", "ms"}}), "1969-12-31 23:59:58.5;");
  EXPECT_EQ(As(TypeId::kTimestamp,
               {"2025-01-01 12:00", "1 Jul 2025 12:00", "2025-07-01 12:00Z", "1742848200"},
               {{"time_zone", "America/New_York"}}),
            "2025-01-01 17:00:00;2025-07-01 16:00:00;2025-07-01 12:00:00;2025-03-24 20:30:00;");
}

}  // namespace
}  // namespace quern::internal
