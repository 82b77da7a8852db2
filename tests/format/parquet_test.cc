#include <cmath>
#include <filesystem>
#include <random>

#include "column/list.h"
#include "format/file_test.h"
#include "format/hand_made_parquet.h"
#include "function/prunable.h"

namespace quern::internal::parquet {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

class ParquetTest : public FileTest {
 protected:
  std::string ReadMade(const HandMadeFile& file) {
    Save("t.parquet", file.Bytes());
    return Read("t.parquet");
  }
  // The make_* programs beside these files have the values that went in.
  std::string ReadSample(std::string_view name) {
    return Read(Concat(QUERN_SOURCE_DIR "/tests/format/parquet/", name, ".parquet"));
  }
  void SaveAsParquet(const std::string& path, std::string_view csv) {
    std::filesystem::create_directories("./" + std::filesystem::path(path).parent_path().string());
    Save("t.csv", csv);
    Copy(Open("t.csv"), path, {{"format", "parquet"}});
  }
};

SchemaElement Int32Leaf(std::string name, Repetition repetition) {
  return {.name = std::move(name), .repetition = repetition, .physical = PhysicalType::kInt32};
}

SchemaElement GroupOf(std::string name, Repetition repetition, size_t children,
                      LogicalType type = LogicalType::kNone) {
  return {std::move(name), repetition, children, std::nullopt, 0, {type}};
}

TEST_F(ParquetTest, ReadsWhatSparkWrites) {
  for (const char* name : {"spark-default", "spark-lz4", "spark-v2", "spark-legacy"}) {
    EXPECT_EQ(ReadSample(name),
              "b BOOLEAN, i8 TINYINT, d4 DECIMAL(4,2), d23 DECIMAL(23,1), s VARCHAR, x BLOB, "
              "day DATE, ts TIMESTAMP, l INTEGER[], ll VARCHAR[][], ls JSON[], m JSON: "
              "true|-128|-12.34|1234567890123456789012.5|é|\\xFF|1969-12-31|"
              R"(2400-01-31 08:00:00.123456|[1, 2]|[[a, NULL], []]|[{"x":1}]|{"k":[1.5]};)"
              "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL;")
        << name;
  }
}

TEST_F(ParquetTest, ReadsWhatDuckDbWrites) {
  for (const char* name : {"duckdb-v1", "duckdb-v2"}) {
    EXPECT_THAT(
        ReadSample(name),
        StartsWith("b BOOLEAN, i8 TINYINT, u8 SMALLINT, u32 BIGINT, u64 UBIGINT, f REAL, "
                   "d4 DECIMAL(4,2), d30 DECIMAL(30,1), s VARCHAR, x BLOB, day DATE, clock TIME, "
                   "ns TIMESTAMP, span INTERVAL, id UUID, e VARCHAR, j JSON, ll INTEGER[][], "
                   "st JSON, m JSON: true|-128|255|4294967295|18446744073709551615|1.5|-12.34|"
                   "1234567890123456789012.5|é|\\xFF|1969-12-31|23:59:59.5|"
                   "2026-01-31 08:00:00.123456|1 month 2 days 00:00:03|"
                   R"(ffffffff-0102-0304-0506-0708090a0b0c|b|{"a":1}|[[1, NULL], [], NULL]|)"
                   R"({"x":1,"y":["p"]}|{"1":"one","2":null};NULL|NULL|)"))
        << name;
  }
}

TEST_F(ParquetTest, VariantsAreJson) {
  for (const char* name : {"spark-variant", "duckdb-variant"}) {
    EXPECT_EQ(ReadSample(name), R"(v JSON: {"a":1,"b":["x",2.5,{"c":null}]};{"a":"text","z":true};)"
                                R"({"a":3,"b":[]};[1,2];"alone";)")
        << name;
  }
}

TEST_F(ParquetTest, OlderShapesOfListsFollowTheSpecification) {
  using enum Repetition;
  const auto list_of = [&](std::vector<SchemaElement> inner) {
    inner.insert(inner.begin(), GroupOf("v", kRequired, 1, LogicalType::kList));
    return inner;
  };
  const SchemaElement x = Int32Leaf("x", kRequired);
  const std::string numbers = "v INTEGER[]: [7, 8];[];";
  const std::string structs = R"(v JSON[]: [{"x":7}, {"x":8}];[];)";
  for (const auto& [schema, expected] : {
           std::pair(std::vector{Int32Leaf("v", kRepeated)}, numbers),
           {{GroupOf("v", kRepeated, 1), x}, structs},
           {list_of({Int32Leaf("array", kRepeated)}), numbers},
           {list_of({GroupOf("array", kRepeated, 1), x}), structs},
           {list_of({GroupOf("v_tuple", kRepeated, 1), x}), structs},
           {list_of({GroupOf("bag", kRepeated, 1), x}), numbers},
           {{GroupOf("v", kRequired, 1, LogicalType::kMap), GroupOf("map", kRepeated, 1), x},
            numbers},
       }) {
    HandMadeFile file{schema, 2};
    file.AddChunk(
        PhysicalType::kInt32,
        {{{.values = 3}, Levels({0, 1, 0}) + Levels({1, 1, 0}) + Plain<int32_t>({7, 8})}});
    EXPECT_EQ(ReadMade(file), expected) << schema.size() << " elements, to " << schema.back().name;
  }
  HandMadeFile nested{
      list_of({GroupOf("array", kRepeated, 1, LogicalType::kList), Int32Leaf("array", kRepeated)}),
      1};
  nested.AddChunk(
      PhysicalType::kInt32,
      {{{.values = 3}, Levels({0, 2, 1}) + Levels({2, 2, 1}) + Plain<int32_t>({7, 8})}});
  EXPECT_EQ(ReadMade(nested), "v INTEGER[][]: [[7, 8], []];");
}

TEST_F(ParquetTest, ARowGoesOnThroughPagesOfAnyEncoding) {
  HandMadeFile file{{Int32Leaf("v", Repetition::kRepeated)}, 2};
  const std::string code_one = {1, 2, 1};
  file.AddChunk(PhysicalType::kInt32,
                {{{.type = PageType::kDictionary, .values = 2}, Plain<int32_t>({5, 6})},
                 {{.values = 1, .encoding = Encoding::kPlainDictionary},
                  Levels({0}) + Levels({1}) + code_one},
                 {{.values = 0}, Levels({}) + Levels({})},
                 {{.values = 1}, Levels({1}) + Levels({1}) + Plain<int32_t>({7})},
                 {{.values = 2}, Levels({1, 0}) + Levels({1, 1}) + Plain<int32_t>({8, 9})}});
  EXPECT_EQ(ReadMade(file), "v INTEGER[]: [6, 7, 8];[9];");
}

TEST_F(ParquetTest, BitPackedLevelsStartAtTheHighestBit) {
  HandMadeFile file{{GroupOf("v", Repetition::kOptional, 1), Int32Leaf("x", Repetition::kOptional)},
                    5};
  const std::string levels = {static_cast<char>(0b10'01'00'10), 0b01'000000};
  file.AddChunk(PhysicalType::kInt32, {{{.values = 5, .definition_encoding = Encoding::kBitPacked},
                                        levels + Plain<int32_t>({7, 8})}});
  EXPECT_EQ(ReadMade(file), R"(v JSON: {"x":7};{"x":null};NULL;{"x":8};{"x":null};)");
}

TEST_F(ParquetTest, Int96TimesKeepTheirYear) {
  const auto at = [](int32_t julian_day, int64_t nanos) {
    return Plain<int64_t>({nanos}) + Plain<int32_t>({julian_day});
  };
  const std::string times = at(1'721'426, 0) + at(2'299'161, 1'000) +
                            at(2'440'587, 86'399'999'999'999) + at(5'373'484, 86'399'999'999'000);
  EXPECT_EQ(ReadMade(OneColumn(PhysicalType::kInt96, {{.values = 4}, times})),
            "v TIMESTAMP: 0001-01-01 00:00:00;1582-10-15 00:00:00.000001;"
            "1969-12-31 23:59:59.999999;9999-12-31 23:59:59.999999;");
}

TEST_F(ParquetTest, NanInValuesOrStatisticsHidesNoRow) {
  const auto check = [&]<typename T>(T nan, PhysicalType physical, Type type) {
    // As the specification asks, and as writers that compare with NaN leave them.
    for (const auto& [least, most] :
         {std::pair<T, T>(1.25, 3.5), {nan, nan}, {nan, 3.5}, {3, nan}}) {
      HandMadeFile file = OneColumn(physical, {{.values = 4}, Plain<T>({nan, 1.25, -nan, 3.5})});
      file.chunks[0].statistics = {Plain<T>({least}), Plain<T>({most})};
      Save("t.parquet", file.Bytes());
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
  check(double{NAN}, PhysicalType::kDouble, TypeId::kDouble);
  check(float{NAN}, PhysicalType::kFloat, TypeId::kReal);
}

TEST_F(ParquetTest, BoundsOfStringsInAnUnstatedOrderHideNoRow) {
  const std::string values = Plain<uint32_t>({1}) + "a" + Plain<uint32_t>({2}) + "é";
  HandMadeFile file = OneColumn(PhysicalType::kBytes, {{.values = 2}, values});
  file.schema[0].annotation = {LogicalType::kString};
  file.chunks[0].statistics = {"a", "b"};
  Save("t.parquet", file.Bytes());
  const SourcePtr source = Open("t.parquet").open({0});
  Prune(*source,
        MakeCall("=", {MakeColumn(0, TypeId::kVarchar), MakeConstant(Datum::Varchar("é"))}));
  EXPECT_EQ(Shown(Collect(*source, context_)), "a;é;");
}

TEST_F(ParquetTest, UnmarkedStringsLoadAsTextOrNotAtAll) {
  const auto load = [&](const std::string& two_bytes) {
    const HandMadePage page{{.values = 1}, Plain<uint32_t>({2}) + two_bytes};
    Save("t.parquet", OneColumn(PhysicalType::kBytes, page).Bytes());
    return Read("t.parquet", {}, {{"v", TypeId::kVarchar}});
  };
  EXPECT_EQ(load("é"), "é;");
  EXPECT_THAT(load("\xFF\xFF"), StartsWith("error: t.parquet: row 1, column \"v\""));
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
              HasSubstr("error: 2.parquet: row 1, column \"A\""));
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

TEST_F(ParquetTest, RepeatedValuesArriveAsCodesOfOneDictionary) {
  std::string csv = "s\n";
  for (int i = 0; i < 1000; ++i) csv += i % 3 == 0 ? "north\n" : "south\n";
  SaveAsParquet("t.parquet", csv);
  const std::vector<Batch> batches = Collect(*Open("t.parquet").open({0}), context_);
  ASSERT_GT(batches.size(), 1U);
  for (const Batch& batch : batches) {
    ASSERT_TRUE(batch.columns[0].is_dictionary());
    EXPECT_EQ(batch.columns[0].dictionary(), batches[0].columns[0].dictionary());
    EXPECT_EQ(batch.columns[0].nulls(), nullptr);
  }
}

Datum RandomValue(Type type, uint64_t distinct, std::mt19937_64& random) {
  if (random() % 8 == 0) return Datum::Null(type);
  const uint64_t number = random() % distinct;
  if (type == TypeId::kBoolean) return Datum::Boolean(number % 2 == 0);
  if (type == TypeId::kBigInt) return Datum::BigInt(number * 0x9e3779b97f4a7c15);
  if (type == TypeId::kDouble) return Datum::Double(number == 1 ? -0.0 : 0.5 * number);
  if (type == TypeId::kVarchar)
    return Datum::Varchar(Concat(std::string(number % 40, 'x'), number));
  ListWriter list;
  for (size_t i = random() % 4; i > 0; --i)
    list.AddDatum(RandomValue(type.element(), distinct, random));
  return Datum::Of(type, list.bytes());
}

TEST_F(ParquetTest, RandomRowsComeBackWithLittleMemory) {
  const Schema schema = {{"b", TypeId::kBoolean},
                         {"n", TypeId::kBigInt},
                         {"d", TypeId::kDouble},
                         {"s", TypeId::kVarchar},
                         {"l", Type::List(Type::List(TypeId::kVarchar))}};
  MemoryBudget memory(1 << 20);
  context_.memory = &memory;
  for (const uint64_t distinct : {1, 3, 300, 1'000'000}) {
    std::mt19937_64 random(distinct);
    Batch rows{.rows = 3000};
    for (const Field& field : schema) {
      VectorBuilder column(field.type);
      while (column.size() < rows.rows) column.AddDatum(RandomValue(field.type, distinct, random));
      rows.columns.push_back(column.Finish());
    }
    WriteFile("t.parquet", {}, schema, *MakeBatchSource({rows}), context_);
    const std::vector<Batch> read = Collect(*AllColumns(Open("t.parquet")), context_);
    EXPECT_TRUE(Shown(read) == Shown({rows})) << distinct << " distinct values";
    EXPECT_GT(read.back().piece, 0U) << "there is only one row group";
    EXPECT_EQ(memory.used(), 0U);
  }
}

TEST_F(ParquetTest, HiveFoldersAreColumns) {
  SaveAsParquet("t.parquet/day=2026-01-30/zip=01234/part-0", "n\n1\n");
  SaveAsParquet("t.parquet/day=2026-01-31/zip=a%2Fb/part-0", "n\n2\n");
  SaveAsParquet("t.parquet/day=__HIVE_DEFAULT_PARTITION__/zip=7/n=9/part-0", "n\n3\n");
  SaveAsParquet("t.parquet/_temporary/part-0", "n\n4\n");
  Save("t.parquet/_SUCCESS", "");
  Save("t.parquet/day=2026-01-30/zip=01234/.part-0.crc", "crc");
  const std::string all =
      "n BIGINT, day DATE, zip VARCHAR: 1|2026-01-30|01234;2|2026-01-31|a/b;3|NULL|7;";
  const TextOptions parquet = {{"format", "parquet"}};
  EXPECT_EQ(Read("t.parquet"), all);
  EXPECT_EQ(Read("t.parquet/"), all);
  EXPECT_EQ(Read("t.parquet/day=*/**/part-?", parquet), all);
  EXPECT_EQ(Read("**/n=9/**", parquet), "n BIGINT, day VARCHAR, zip BIGINT: 3|NULL|7;");
  EXPECT_EQ(Read("t.parquet", {{"hive_partitioning", "false"}}), "n BIGINT: 1;2;3;");
  EXPECT_EQ(Read("t.parquet", {}, {{"Day", TypeId::kTimestamp}, {"n", TypeId::kInteger}}),
            "2026-01-30 00:00:00|1;2026-01-31 00:00:00|2;NULL|3;");
  EXPECT_THAT(Read("t.parquet", {}, {{"n", TypeId::kInteger}, {"zip", TypeId::kInteger}}),
              HasSubstr("zip=a%2Fb/part-0: column \"zip\""));

  const SourcePtr source = Open("t.parquet").open({1, 0});
  std::filesystem::remove_all("t.parquet/day=2026-01-30");
  Prune(*source,
        MakeCall(">", {MakeColumn(0, TypeId::kDate), MakeConstant(Datum::Varchar("2026-01-30"))}));
  EXPECT_EQ(Shown(Collect(*source, context_)), "2026-01-31|2;");

  SaveAsParquet("t.parquet/_delta_log/0.checkpoint.parquet", "n\n5\n");
  EXPECT_THAT(Read("t.parquet"), HasSubstr("Delta Lake"));
}

TEST_F(ParquetTest, AColumnThatCannotBeReadFailsOnlyItsOwnQueries) {
  const auto check = [&](std::vector<SchemaElement> schema, Codec codec, std::string_view message) {
    schema.push_back(Int32Leaf("n", Repetition::kRequired));
    HandMadeFile file{std::move(schema), 1, 2};
    for (int leaf = 0; leaf < 2; ++leaf) {
      file.AddChunk(PhysicalType::kInt32, {{{.values = 1}, Plain<int32_t>({7})}});
    }
    file.chunks[0].codec = codec;
    EXPECT_THAT(ReadMade(file), AllOf(StartsWith("error: t.parquet: row group 1, column \"v\": "),
                                      HasSubstr(std::string(message))));
    EXPECT_EQ(Shown(Collect(*Open("t.parquet").open({1}), context_)), "7;");
  };
  SchemaElement leaf = Int32Leaf("v", Repetition::kRequired);
  check({leaf}, Codec::kLzo, "compressed with LZO");
  const auto within = [&](size_t groups, Repetition repetition, LogicalType type) {
    std::vector<SchemaElement> schema(groups, GroupOf("v", repetition, 1, type));
    schema.push_back(leaf);
    return schema;
  };
  check(within(5000, Repetition::kRequired, LogicalType::kNone), Codec::kNone,
        "nest deeper than 128");
  check(within(18, Repetition::kRepeated, LogicalType::kList), Codec::kNone, "16");
  leaf.annotation = {.type = LogicalType::kDecimal, .precision = 50, .scale = 2};
  check({leaf}, Codec::kNone, "no SQL type for Parquet's DECIMAL(50,2)");
}

TEST_F(ParquetTest, DamageIsNamed) {
  const std::string seven = Plain<int32_t>({7});
  const auto error_of = [&](HandMadePage page, Codec codec = Codec::kNone) {
    HandMadeFile file = OneColumn(PhysicalType::kInt32, std::move(page));
    file.chunks[0].codec = codec;
    return ReadMade(file);
  };
  EXPECT_EQ(error_of({{.values = 2}, seven}),
            "error: t.parquet: row group 1, column \"v\": a page is damaged: it ends early");
  EXPECT_THAT(error_of({{.checksum = 1, .values = 1}, seven}), EndsWith("its checksum is wrong"));
  EXPECT_THAT(error_of({{.compressed_bytes = 99, .values = 1}, seven}),
              EndsWith("into the footer"));
  EXPECT_THAT(error_of({{.values = 1, .encoding = Encoding::kRleDictionary}, seven}),
              EndsWith("its dictionary is missing"));
  for (const Codec codec : {Codec::kSnappy, Codec::kGzip, Codec::kBrotli, Codec::kLz4Hadoop,
                            Codec::kZstd, Codec::kLz4}) {
    EXPECT_THAT(error_of({{.values = 1}, seven}, codec), HasSubstr("does not decompress"));
  }

  HandMadeFile file = OneColumn(PhysicalType::kInt32, {{.values = 1}, seven});
  const std::string bytes = file.Bytes();
  HandMadeFile overrun = file;
  overrun.AddChunk(PhysicalType::kInt32, {{{.values = 1}, seven}});
  overrun.chunks.pop_back();
  overrun.rows = overrun.chunks[0].values = 2;
  EXPECT_THAT(ReadMade(overrun), EndsWith("fewer values than the footer says"));
  file.rows = 2;
  EXPECT_THAT(ReadMade(file), EndsWith("differ in their number of rows"));
  for (const auto& [contents, message] : {
           std::pair<std::string, std::string>("", "this is not a Parquet file"),
           {"a,b\n1,2\n", "this is not a Parquet file"},
           {bytes.substr(0, bytes.size() - 1), "the file is cut off"},
           {"PARE" + seven + "PARE", "the file is encrypted"},
           {"PAR1" + seven + "PAR1", "the footer is damaged"},
       }) {
    Save("t.parquet", contents);
    EXPECT_THAT(Read("t.parquet"), StartsWith("error: t.parquet: " + message));
  }
}

TEST_F(ParquetTest, SizesThatAFileClaimsCountAgainstTheMemoryLimit) {
  MemoryBudget memory(1 << 20);
  context_.memory = &memory;
  EXPECT_THAT(ReadMade(OneColumn(PhysicalType::kInt32,
                                 {{.uncompressed_bytes = INT32_MAX, .values = 1}, "x"})),
              HasSubstr("a page needs more memory"));

  // One row with a billion NULLs, in two runs of levels.
  constexpr uint64_t kElements = 1'000'000'000;
  const auto then_ones = [](char first) {
    ByteWriter runs;
    runs.Raw(std::string{2, first});
    runs.Varint((kElements - 1) << 1);
    runs.Fixed<char>(1);
    return Plain<uint32_t>({static_cast<uint32_t>(runs.size())}) + runs.bytes();
  };
  HandMadeFile file{{GroupOf("v", Repetition::kRepeated, 1), Int32Leaf("x", Repetition::kOptional)},
                    1};
  file.AddChunk(PhysicalType::kInt32, {{{.values = kElements}, then_ones(0) + then_ones(1)}});
  EXPECT_THAT(ReadMade(file), HasSubstr("a list needs more memory"));
}

TEST_F(ParquetTest, AFileThatIsReplacedMeanwhileIsAnError) {
  SaveAsParquet("t.parquet", "n\n1\n");
  const FileTable table = Open("t.parquet");
  SaveAsParquet("t.parquet", "n\n2\n");
  EXPECT_THAT([&] { Collect(*table.open({0}), context_); },
              ::testing::ThrowsMessage<Error>(HasSubstr("changed while it was being read")));
}

TEST_F(ParquetTest, NoChangedByteIsWorseThanAnError) {
  MemoryBudget memory(16 << 20);
  context_ = {.memory = &memory};
  std::mt19937 random(1);
  for (const char* name :
       {"arrow-dictionary", "arrow-encodings", "duckdb-variant", "spark-legacy"}) {
    const std::string sound =
        Contents(Concat(QUERN_SOURCE_DIR "/tests/format/parquet/", name, ".parquet"));
    for (int i = 0; i < 60; ++i) {
      std::string bytes = sound;
      bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 8);
      Save("t.parquet", bytes);
      try {
        EXPECT_TRUE(IsValidUtf8(Shown(Collect(*AllColumns(Open("t.parquet")), context_))));
      } catch (const Error& error) {
        EXPECT_THAT(error.code(),
                    ::testing::AnyOf(ErrorCode::kData, ErrorCode::kUnsupported, ErrorCode::kLimit));
        EXPECT_THAT(error.what(), StartsWith("t.parquet: "));
      }
    }
  }
}

}  // namespace
}  // namespace quern::internal::parquet
