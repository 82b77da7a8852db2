#include "format/file_test.h"
#include "function/prunable.h"

namespace quern::internal {
namespace {

using ParquetTest = FileTest;

#ifdef QUERN_HAS_PARQUET

TEST_F(ParquetTest, EveryTypeReadsBackUnchanged) {
  const FileTable table = EveryType();
  Copy(table, "t.parquet");
  EXPECT_EQ(Read("t.parquet", {}, every_type_), Shown(Collect(*AllColumns(table), context_)));
  const Schema read = Open("t.parquet").schema;
  for (size_t i = 0; i < table.schema.size(); ++i) {
    const Type type = table.schema[i].type;
    EXPECT_EQ(read[i].type, type == TypeId::kInterval ? TypeId::kVarchar : type) << read[i].name;
  }
}

TEST_F(ParquetTest, ColumnsAreMatchedByNameAndConvertedExactly) {
  Save("1.csv", "a,b\n1,x\n");
  Save("2.csv", "c,a\ntrue,2.5\n");
  Copy(Open("1.csv"), "1.parquet");
  Copy(Open("2.csv"), "2.parquet");
  EXPECT_EQ(Read("*.parquet"), "a DOUBLE, b VARCHAR, c BOOLEAN: 1.0|x|NULL;2.5|NULL|true;");
  EXPECT_EQ(Shown(Collect(*Open("*.parquet").open({2, 0}), context_)), "NULL|1.0;true|2.5;");
  EXPECT_EQ(Shown(Collect(*Open("1.parquet").open({1, 0}), context_)), "x|1;");
  const Target table = {{"A", TypeId::kInteger}};
  EXPECT_THAT(Read("1.parquet", {}, table), HasSubstr("the table has no column \"b\""));
  EXPECT_EQ(Read("1.parquet", {{"add_columns", "true"}}, table), "b VARCHAR: 1|x;");
  EXPECT_THAT(Read("2.parquet", {{"ignore_unknown", "true"}}, table),
              HasSubstr("error: 2.parquet: column \"A\""));
}

TEST_F(ParquetTest, RowGroupsThatCannotMatchAreNotRead) {
  const Target table = {{"n", TypeId::kInteger}, {"s", TypeId::kVarchar}, {"d", TypeId::kDouble}};
  int part = 0;
  for (const char* rows : {"1,a,1\n5,c,nan\n", "6,x,2\n,z,3\n"}) {
    Save("t.csv", rows);
    Copy(Open("t.csv", {}, table), Concat(++part, ".parquet"));
  }
  const auto rows_read = [&](std::string_view call, size_t column, std::vector<ExprPtr> args) {
    args.insert(args.begin(), MakeColumn(0, table[column].type));
    const SourcePtr source = Open("*.parquet").open({column});
    Prune(*source, MakeCall(call, std::move(args)));
    return Shown(Collect(*source, context_));
  };
  EXPECT_EQ(rows_read("<=", 0, {MakeConstant(Datum::BigInt(5))}), "1;5;");
  EXPECT_EQ(rows_read(">=", 0, {MakeConstant(Datum::BigInt(5))}), "1;5;6;NULL;");
  EXPECT_EQ(rows_read("is_null", 0, {}), "6;NULL;");
  EXPECT_EQ(rows_read("=", 1, {MakeConstant(Datum::Varchar("m"))}), "");
  EXPECT_THAT(rows_read(">", 2, {MakeConstant(Datum::Double(9))}), HasSubstr("nan"));
}

TEST_F(ParquetTest, ADamagedFileIsAnError) {
  Save("t.csv", "a\nsome text\n");
  Copy(Open("t.csv"), "t.parquet");
  std::string bytes = Contents("t.parquet");
  Save("t.parquet", bytes.substr(0, bytes.size() - 1));
  EXPECT_THAT(Read("t.parquet"), HasSubstr("error: t.parquet: "));
  bytes[bytes.find("some text")] ^= 1;
  Save("t.parquet", bytes);
  EXPECT_THAT(Read("t.parquet"), HasSubstr("checksum"));
}

#else

TEST_F(ParquetTest, ABuildWithoutItSaysHowToGetIt) {
  Save("t.parquet", "PAR1");
  EXPECT_THAT(Read("t.parquet"), HasSubstr("tools/run conda build"));
}

#endif

}  // namespace
}  // namespace quern::internal
