#include <random>

#include "format/file_test.h"
#include "format/text/csv_tokenizer.h"

namespace quern::internal {
namespace {

using CsvTest = FileTest;

TEST_F(CsvTest, EveryLayoutGivesTheCleanFilesRows) {
  const Target table = {
      {"id", TypeId::kBigInt}, {"name", TypeId::kVarchar}, {"v", TypeId::kDouble}};
  for (const std::string_view text : {
           "id,name,v\n1,Zoë,1.5\n2,B b,\n",
           "id,name,v\n1,Zoë,1.5\n2,B b,",
           "id;name;v\n1;Zoë;1,5\n2;B b;\n",
           "id\tname\tv\n1\tZoë\t1.5\n2\tB b\t\n",
           "id|name|v\n1|Zoë|1.5\n2|B b|\n",
           "id,name,v\r\n1,Zoë,1.5\r\n2,B b,\r\n",
           "id,name,v\r1,Zoë,1.5\r2,B b,\r",
           "id,name,v\r\n1,Zoë,1.5\n2,B b,\r",
           "\uFEFFid,name,v\n1,Zoë,1.5\n2,B b,NA\n",
           "\n\nid,name,v\n\n1,Zoë,1.5\n  \n,,\n2,B b,\n,,\n\n",
           " id , name , v \n 1 , Zoë , 1.5 \n2, \"B b\" , \n",
           "id,name,v,\n1,Zoë,1.5,\n2,B b,,\n",
           "id,name,v\n1,Zoë,1.5,\n2,B b,,\n",
           "\"id\",\"name\",\"v\"\n\"1\",\"Zoë\",\"1.5\"\n\"2\",\"B b\",\"\"\n",
           "Sales, by name\n\nid,name,v\n1,Zoë,1.5\n2,B b,\n",
           "Sales,,\n,,\nid,name,v\n1,Zoë,1.5\n2,B b,\n",
           "Sales\nExported;2026-01-31\nid;name;v\n1;Zoë;1.5\n2;B b;\n",
           "```csv\r\nid,name,v\r\n1,Zoë,1.5\r\n2,B b,\r\n```\r\n",
           "sep=^\r\nid^name^v\r\n1^Zoë^1.5\r\n2^B b^\r\n",
       }) {
    EXPECT_EQ(Csv(text), "id BIGINT, name VARCHAR, v DOUBLE: 1|Zoë|1.5;2|B b|NULL;") << text;
    EXPECT_EQ(Csv(text, {}, table), "1|Zoë|1.5;2|B b|NULL;") << text;
  }
}

TEST_F(CsvTest, QuotesAndNulls) {
  EXPECT_EQ(Csv("a,b\n\"x,\"\"y\"\"\r\nz\",5\" disk\n\"\",\n\" \",\\N\n\"\\N\",NA\n"),
            "a VARCHAR, b VARCHAR: x,\"y\"\r\nz|5\" disk;|NULL; |NULL;\\N|NA;");
  EXPECT_EQ(Csv("a,b\n\"x,?\n", {{"quote", ""}, {"null", "?"}}), "a VARCHAR, b VARCHAR: \"x|NULL;");
  EXPECT_EQ(Csv("a,b\n x ,'y,z'\n", {{"trim", "false"}, {"quote", "'"}}),
            "a VARCHAR, b VARCHAR:  x |y,z;");
  EXPECT_THAT(Csv("a,b\n1,2\n3,\"open\n4,5\n"), HasSubstr("t.csv line 3: a quote is never closed"));
  EXPECT_THAT(Csv("a,b\n1,\"x\"y\n"), HasSubstr("line 2: text follows a closing quote"));
}

TEST_F(CsvTest, Headers) {
  EXPECT_EQ(Csv("1,x\n2,y\n"), "column0 BIGINT, column1 VARCHAR: 1|x;2|y;");
  EXPECT_EQ(Csv("a,b\nc,d\n", {{"header", "false"}}), "column0 VARCHAR, column1 VARCHAR: a|b;c|d;");
  EXPECT_EQ(Csv(",a,A,a\n0,1,2,3\n"), "column0 BIGINT, a BIGINT, A_1 BIGINT, a_2 BIGINT: 0|1|2|3;");
  EXPECT_EQ(Csv("x,y,z\na,b\n1,2\n", {{"skip", "1"}}), "a BIGINT, b BIGINT: 1|2;");
  EXPECT_EQ(Csv("Visits\n\nx,2026-01-01,2026-01-02\nNO,4,5\n"),
            "x VARCHAR, 2026-01-01 BIGINT, 2026-01-02 BIGINT: NO|4|5;");
  EXPECT_EQ(Csv("x,2025,2026\nNO,4,5\n"), "x VARCHAR, 2025 BIGINT, 2026 BIGINT: NO|4|5;");
  EXPECT_EQ(Csv("2025,2026\n2026,2027\n"), "column0 BIGINT, column1 BIGINT: 2025|2026;2026|2027;");
  EXPECT_EQ(Csv("a,b\n"), "a VARCHAR, b VARCHAR: ");
  EXPECT_EQ(Csv("```\na\n1\n```"), "a BIGINT: 1;");
  EXPECT_EQ(Csv("a\n```\n"), "a VARCHAR: ```;");
  Copy(Open("t.csv"), "bare.csv", {{"header", "false"}});
  EXPECT_EQ(Read("bare.csv", {{"header", "false"}}), "column0 VARCHAR: ```;");
  EXPECT_THAT(Csv(""), HasSubstr("t.csv is empty"));
  // Nothing marks the second row as the header, so the first is not dropped as a title.
  EXPECT_THAT(Csv("a,b\nw,x,y,z\nw,x,y,z\n"), HasSubstr("line 2: the row has 4 values for 2"));
}

TEST_F(CsvTest, ColumnsAreMatchedToTheTable) {
  const Target table = {{"user_id", TypeId::kInteger, true},
                        {"kind", TypeId::kVarchar, false, Datum::Varchar("view")}};
  EXPECT_EQ(Csv("KIND,User ID\nclick,7\n", {}, table), "7|click;");
  EXPECT_EQ(Csv("userId\n7\n", {}, table), "7|view;");
  EXPECT_EQ(Csv("7,click\n", {}, table), "7|click;");
  EXPECT_EQ(Csv("a,b\n7,click\n", {{"header", "true"}}, table), "7|click;");
  EXPECT_EQ(Csv("", {}, table), "");
  EXPECT_THAT(Csv("a,b\n7,click\n", {}, table), HasSubstr("names none of the table's columns"));
  EXPECT_THAT(Csv("7,click,x\n", {}, table), HasSubstr("3 values for 2 columns"));
  EXPECT_THAT(Csv("KIND,Kind\na,b\n", {}, table), HasSubstr("\"kind\" twice"));
  EXPECT_THAT(Csv("kind\nclick\n", {}, table),
              HasSubstr("line 2, column \"user_id\": there is no"));

  const std::string_view wider = "user_id,kinds\n7,1.5\n";
  EXPECT_THAT(Csv(wider, {}, table), AllOf(HasSubstr("ADD_COLUMNS"), HasSubstr("mean \"kind\"")));
  EXPECT_EQ(Csv(wider, {{"ignore_unknown", "true"}}, table), "7|view;");
  EXPECT_EQ(Csv(wider, {{"add_columns", "true"}}, table), "kinds DOUBLE: 7|view|1.5;");
}

TEST_F(CsvTest, TheClosestNameWins) {
  const Target table = {{"id", TypeId::kInteger}, {"user_id", TypeId::kInteger}};
  const TextOptions ignore = {{"ignore_unknown", "true"}};
  const TextOptions add = {{"add_columns", "true"}};
  EXPECT_EQ(Csv("ID,userId,id,USER_ID\n1,2,3,4\n", ignore, table), "3|4;");
  EXPECT_EQ(Csv("_id,user_id\n1,2\n", ignore, table), "NULL|2;");
  EXPECT_EQ(Csv("ID,id\n1,2\n", add, table), "ID_1 BIGINT: 2|NULL|1;");
  EXPECT_EQ(Csv("ID,id\n1,2\n", add, {{"id", TypeId::kInteger}, {"ID_1", TypeId::kInteger}}),
            "2|1;");
  // Once two keys have met in one object, they are different columns in all.
  EXPECT_EQ(Json(R"({"ID":1} {"ID":2,"id":3} {"userId":4})", ignore, table),
            "NULL|NULL;3|NULL;NULL|4;");
  EXPECT_EQ(Json(R"({"e":1} {"E":2})"), "e BIGINT, E_1 BIGINT: 1|NULL;NULL|2;");
}

TEST_F(CsvTest, Encodings) {
  const std::string_view latin = "name\nplain\nZo\xEB \x80\n";
  EXPECT_THAT(Csv(latin), AllOf(HasSubstr("line 3"), HasSubstr("ENCODING")));
  EXPECT_EQ(Csv(latin, {{"encoding", "windows-1252"}}), "name VARCHAR: plain;Zoë €;");
  const std::string_view wide("\xFF\xFEn\0\n\0\xEB\0", 8);
  EXPECT_THAT(Csv(wide), HasSubstr("ENCODING"));
  EXPECT_EQ(Csv(wide, {{"encoding", "utf-16"}}), "n VARCHAR: ë;");
  EXPECT_THAT(Csv(wide.substr(0, 7), {{"encoding", "utf-16"}}), HasSubstr("cut off"));
  EXPECT_THAT(Csv(latin, {{"encoding", "ascii"}}), HasSubstr("line 3: the text is not ascii"));
  EXPECT_THAT(Csv(latin, {{"encoding", "klingon"}}), HasSubstr("unknown encoding"));
}

TEST_F(CsvTest, WhatIsNotCsvIsNamed) {
  EXPECT_THAT(Csv(std::string_view("a\0,b\n1,2\n", 9)),
              HasSubstr("line 1: the first row has a zero byte"));
  EXPECT_THAT(Csv("{\"a\":1,\"b\":2}\n"), HasSubstr("FORMAT json"));
  Copy(EveryType(), "part-0", {{"format", "parquet"}});
  EXPECT_THAT(Read("part-0"), HasSubstr("FORMAT parquet"));
}

TEST_F(CsvTest, SkippedRowsAreKeptWithTheirReasons) {
  EXPECT_EQ(Csv("a,b\n1,\"x\ny\"\n2.5,z\n3\n4,\xFF\n5,ok\n", {{"on_error", "skip"}},
                {{"a", TypeId::kInteger}, {"b", TypeId::kVarchar}}),
            "1|x\ny;5|ok;");
  EXPECT_THAT(Shown({rejected_->ToBatch()}),
              AllOf(HasSubstr("t.csv|4|a|\"2.5\" is not an INTEGER; declare the column DECIMAL or "
                              "DOUBLE|2.5,z;t.csv|5|NULL|the row has 1 value for 2 columns"),
                    HasSubstr("|3;t.csv|6|NULL|the text is not UTF-8"), HasSubstr("|4,\\xFF;")));
  EXPECT_EQ(rejected_->size(), 3);
}

TEST_F(CsvTest, LinesAreCountedAcrossChunksAndQuotedLineEnds) {
  const std::string filler(200, 'x');
  std::string text = "n,s\r\n";
  std::string rows;
  for (int i = 0; i < 9000; ++i) {
    text += Concat(i, ",\"", filler, "\r\n\"\",\"\r\n");
    rows += Concat(i, "|", filler, "\r\n\",;");
  }
  ASSERT_GT(text.size(), 3 * kChunkBytes);
  EXPECT_TRUE(Csv(text) == "n BIGINT, s VARCHAR: " + rows);
  text += "0.5,late\r\n";
  EXPECT_THAT(Csv(text, {{"sample_size", "100"}}),
              AllOf(HasSubstr("line 18002, column \"n\": \"0.5\" is not a BIGINT"),
                    HasSubstr("SAMPLE_SIZE -1")));
  EXPECT_EQ(Open("t.csv", {{"sample_size", "-1"}}).schema[0].type, TypeId::kDouble);
}

TEST_F(CsvTest, Limits) {
  const std::string long_cell(3 * kChunkBytes, 'x');
  EXPECT_TRUE(Csv("a\n" + long_cell + "\ny\n") == "a VARCHAR: " + long_cell + ";y;");
  EXPECT_THAT(Csv("a,b\n1,\"" + std::string(kMaxRecordBytes + 9, 'x')),
              HasSubstr("line 2: the row is longer than the limit of 64 MB"));
  EXPECT_THAT(Csv(std::string(kMaxFileColumns, ',') + "a\n"), HasSubstr("more than 10000 columns"));
}

// One character at a time, with no trimming. An unquoted cell that is empty is "-".
std::string PlainlySplit(std::string_view text) {
  std::string out;
  for (size_t at = 0; at < text.size();) {
    const size_t first = text.find_first_not_of(' ', at);
    const bool quoted = first != std::string_view::npos && text[first] == '"';
    std::string cell;
    if (quoted) {
      for (at = first + 1; at < text.size(); cell += text[at++]) {
        if (text[at] == '"' && (++at == text.size() || text[at] != '"')) break;
      }
    }
    for (; at < text.size() && !std::strchr(",\r\n", text[at]); ++at) {
      if (!quoted) cell += text[at];
    }
    out += (cell.empty() && !quoted ? "-" : cell) + (text.substr(at, 1) == "," ? "|" : "|;");
    at += text.substr(at, 2) == "\r\n" ? 2 : 1;
  }
  return out;
}

TEST(CsvTokenizerTest, AgreesWithAPlainParserWhereverChunksEnd) {
  std::mt19937 random(7);
  const CsvDialect dialect{.trim = false};
  for (int round = 0; round < 600; ++round) {
    std::string text;
    for (size_t size = random() % (round % 50 == 0 ? 9000 : 200); size > 0; --size) {
      text += "aab  ,,\"\"\n\r"[random() % 11];
    }
    const auto set =
        static_cast<InstructionSet>(round % (static_cast<int>(BestInstructionSet()) + 1));
    const simd::Kernels& kernels = simd::KernelsFor(set);
    const auto split = [&](bool& is_open) {
      ChunkReader reader(InputOf(text), "text", kernels, 4 + random() % 100);
      std::string out;
      Arena arena;
      while (const auto chunk = reader.Next([&](auto head) { return dialect.WholeRows(head); })) {
        for (CsvTokenizer tokens(chunk->text, dialect, kernels); !tokens.AtEnd(); out += ';') {
          is_open = tokens
                        .Next(arena,
                              [&](size_t, Cell cell) {
                                out += Concat(cell.data() == nullptr ? "-" : cell, "|");
                              })
                        .error == CsvRow::Error::kOpenQuote;
        }
      }
      return out;
    };
    bool is_open = false;
    text += "a\n";
    split(is_open);
    if (is_open) text += "\"\n";
    ASSERT_EQ(split(is_open), PlainlySplit(text)) << text;
  }
}

}  // namespace
}  // namespace quern::internal
