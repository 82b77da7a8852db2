#ifdef QUERN_HAS_PARQUET
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <parquet/api/writer.h>
#endif

#include <cmath>

#include "format/file_test.h"
#include "function/prunable.h"

namespace quern::internal {
namespace {

using ParquetTest = FileTest;

#ifdef QUERN_HAS_PARQUET

// The bytes of a file with one column, "v", as libparquet's low-level writer makes them.
template <typename Physical>
std::string FileOfValues(const std::vector<typename Physical::c_type>& values) {
  using parquet::schema::GroupNode;
  const auto column =
      parquet::schema::PrimitiveNode::Make("v", parquet::Repetition::REQUIRED, Physical::type_num);
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  const auto file = parquet::ParquetFileWriter::Open(
      sink, std::static_pointer_cast<GroupNode>(
                GroupNode::Make("schema", parquet::Repetition::REQUIRED, {column})));
  static_cast<parquet::TypedColumnWriter<Physical>*>(file->AppendRowGroup()->NextColumn())
      ->WriteBatch(std::ssize(values), nullptr, nullptr, values.data());
  file->Close();
  return sink->Finish().ValueOrDie()->ToString();
}

// Changes a bound in the statistics, which are in the footer.
template <typename T>
void ReplaceBound(std::string& file, T bound, T with) {
  const size_t footer = file.size() - 8 - LoadUnaligned<uint32_t>(&file[file.size() - 8]);
  const std::string_view old(reinterpret_cast<const char*>(&bound), sizeof(T));
  ASSERT_NE(file.find(old, footer), std::string::npos);
  for (size_t at = footer; (at = file.find(old, at)) != std::string::npos; at += sizeof(T)) {
    std::memcpy(&file[at], &with, sizeof(T));
  }
}

TEST_F(ParquetTest, Int96TimesKeepTheirYear) {
  const auto at = [](uint32_t julian_day, uint64_t nanos) {
    return parquet::Int96{
        {static_cast<uint32_t>(nanos), static_cast<uint32_t>(nanos >> 32), julian_day}};
  };
  Save("t.parquet", FileOfValues<parquet::Int96Type>({at(1'721'426, 0), at(2'299'161, 1'000),
                                                      at(2'440'587, 86'399'999'999'999),
                                                      at(5'373'484, 86'399'999'999'000)}));
  EXPECT_EQ(Read("t.parquet"),
            "v TIMESTAMP: 0001-01-01 00:00:00;1582-10-15 00:00:00.000001;"
            "1969-12-31 23:59:59.999999;9999-12-31 23:59:59.999999;");
}

TEST_F(ParquetTest, NanInValuesOrStatisticsHidesNoRow) {
  const auto check = [&]<typename Physical>(Type type) {
    using T = Physical::c_type;
    const T nan = NAN;
    // As the specification asks, and as writers that compare with NaN leave them.
    for (const auto& [least, most] :
         {std::pair<T, T>(1.25, 3.5), {nan, nan}, {nan, 3.5}, {3, nan}}) {
      std::string file = FileOfValues<Physical>({nan, 1.25, -nan, 3.5});
      ReplaceBound<T>(file, 1.25, least);
      ReplaceBound<T>(file, 3.5, most);
      Save("t.parquet", file);
      for (const auto& [call, value] : {std::pair<const char*, double>("=", 1.25),
                                        {"<", 2},
                                        {">", 9},
                                        {"=", NAN},
                                        {">=", NAN},
                                        {"<", NAN},
                                        {"<>", 3.5}}) {
        const SourcePtr source = Open("t.parquet").open({0});
        Prune(*source,
              MakeCall(call, {MakeColumn(0, type), MakeConstant(Datum::Of<double>(type, value))}));
        EXPECT_EQ(Shown(Collect(*source, context_)), "nan;1.25;nan;3.5;")
            << call << value << " with bounds " << least << " and " << most;
      }
    }
  };
  check.operator()<parquet::DoubleType>(TypeId::kDouble);
  check.operator()<parquet::FloatType>(TypeId::kReal);
}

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
