// Files as databases and servers write them.
#include <random>

#include "column/vector_builder.h"
#include "format/file_test.h"
#include "format/text/escaped_tokenizer.h"

namespace quern::internal {
namespace {

using namespace std::string_view_literals;

class DialectsTest : public FileTest {
 protected:
  const TextOptions text_ = {{"format", "text"}};
  const Target notes_ = {{"id", TypeId::kInteger}, {"note", TypeId::kVarchar}};
  const Target blobs_ = {{"id", TypeId::kInteger}, {"bytes", TypeId::kBlob}};
  const Target tags_ = {{"tags", Type::List(TypeId::kVarchar)}};
};

TEST_F(DialectsTest, PostgresText) {
  EXPECT_EQ(
      Csv("1\ta\\tb\\nc\\\\d\\101\\x42\\q\n2\t\\N\n3\t\n4\t \"x\n5\t\\\\N\n\\.\n", text_, notes_),
      "1|a\tb\nc\\dABq;2|NULL;3|;4| \"x;5|\\N;");
  EXPECT_EQ(Csv("1\ta\r\n2\tb\r\n", text_, notes_), "1|a;2|b;");
  EXPECT_EQ(Csv("1|a\\|b\n2|\n", {{"format", "text"}, {"delimiter", "|"}, {"null", ""}}, notes_),
            "1|a|b;2|NULL;");
  EXPECT_EQ(Csv("note\tid\nid\t1\n", text_, notes_), "1|id;");
  EXPECT_EQ(Csv("1\tnote\n", text_, notes_), "1|note;");
  EXPECT_EQ(Csv("#a\n\nb\n", text_), "column0 VARCHAR: #a;;b;");
  EXPECT_EQ(Csv("1\t\\\\x00ff41\n2\t\\\\x\n3\ta\\\\000\\\\\\\\\n", text_, blobs_),
            "1|\\x00\\xFFA;2|;3|a\\x00\\x5C;");
  EXPECT_THAT(Csv("1\tok\n2\t\\377\n", text_, notes_), HasSubstr("line 2: the text is not UTF-8"));
}

TEST_F(DialectsTest, MysqlAndClickHouse) {
  // A backslash before a real tab or line end leaves only one valid reading.
  EXPECT_EQ(Csv("1\ta\\\nb\\\t\\\tc\r\n2\t\\N\n3\tC:\\\\x\n", {}, notes_),
            "1|a\nb\t\tc\r;2|NULL;3|C:\\x;");
  EXPECT_EQ(Csv("1\t\xFF\\012\\\\\n"sv, text_, blobs_), "1|\\xFF\\x0012\\x5C;");
  EXPECT_EQ(Csv("1,\"a \\\"b\\\",\\\nc\\\\\"\n2,\\N\n", {}, notes_), "1|a \"b\",\nc\\;2|NULL;");
  EXPECT_EQ(Csv("1,a\\,b\n2,c\n3,d\n", {}, notes_), "1|a,b;2|c;3|d;");

  EXPECT_EQ(Csv("id\tnote\nUInt8\tNullable(String)\n1\tit\\'s\n", text_),
            "id BIGINT, note VARCHAR: 1|it's;");
  EXPECT_EQ(Csv("type\nString\nInt32\n"), "type VARCHAR: String;Int32;");
  Save("t.tsv", "['it\\'s','a\\\\b','c\\td']\n");
  Copy(Open("t.tsv", text_, tags_), "t.json");
  EXPECT_EQ(Contents("t.json"), R"({"tags":["it's","a\\b","c\td"]})"
                                "\n");
}

TEST_F(DialectsTest, BackslashesWithTwoReadingsAreRefusedWhereverTheyAre) {
  const std::string_view dump = "1\tC:\\temp\n";
  EXPECT_THAT(Csv(dump), AllOf(HasSubstr("line 1"), HasSubstr("FORMAT text")));
  EXPECT_EQ(Csv(dump, {{"format", "csv"}}, notes_), "1|C:\\temp;");
  EXPECT_EQ(Csv(dump, {{"escape", ""}}, notes_), "1|C:\\temp;");
  EXPECT_EQ(Csv("1\tC:\\temp\n2\tC:\\Users\n", {}, notes_), "1|C:\\temp;2|C:\\Users;");
  EXPECT_EQ(Csv("1,C:\\temp\n", {}, notes_), "1|C:\\temp;");
  EXPECT_THAT(Csv("1,\"C:\\\\temp\"\n2,\\N\n"), HasSubstr("DELIMITER ',' and QUOTE '\"'"));
  EXPECT_EQ(Csv("1\t\\N\n2\t\n3\t x \n", {}, notes_), "1|NULL;2|;3| x ;");

  std::string late;
  for (int i = 0; i < 3000; ++i) late += Concat(i, "\t", std::string(400, 'x'), "\n");
  EXPECT_THAT(Csv(late + "7\ta\\nb\n", {{"on_error", "skip"}}, notes_),
              HasSubstr("line 3001: a backslash may be text"));
}

TEST_F(DialectsTest, EscapedQuotes) {
  EXPECT_EQ(Csv("id,note\n1,\"a \\\"b\\\", C:\\\\\"\n2,C:\\x\n3,\"\"\n4,\n", {}, notes_),
            "1|a \"b\", C:\\;2|C:\\x;3|;4|NULL;");
  EXPECT_EQ(Csv("1,\"C:\\\"\n2,\"a\"\"b\"\n", {}, notes_), "1|C:\\;2|a\"b;");
  EXPECT_EQ(Csv("1,\"a~\"b~~\"\n", {{"escape", "~"}}, notes_), "1|a\"b~;");
  EXPECT_EQ(Csv("1,\"a\"\"b\"\n", {{"escape", "\""}}, notes_), "1|a\"b;");
}

TEST_F(DialectsTest, StrayQuotesNeverSwallowRows) {
  for (const std::string_view text :
       {"1\t\"Wide\n2\tcable\n3\t27\"\n", "1,\"Wide\n2,cable\n3,27\"\n"}) {
    EXPECT_THAT(Csv(text, {}, notes_), HasSubstr("line 1: a quoted value spans lines"));
    EXPECT_EQ(Csv(text, {{"quote", ""}}, notes_), "1|\"Wide;2|cable;3|27\";");
    EXPECT_THAT(Csv(text, {{"quote", "\""}}, notes_), ::testing::StartsWith("1|Wide\n2"));
  }
  EXPECT_EQ(Csv("1,\"Main St\nSalem, OR\"\n", {}, notes_), "1|Main St\nSalem, OR;");
  EXPECT_EQ(Csv("1\t\"Hi\" she said\n2\tb\n", {}, notes_), "1|\"Hi\" she said;2|b;");
  EXPECT_THAT(Csv("1\tb\n2\t\"cut o", {}, notes_), HasSubstr("never closed"));
  EXPECT_THAT(Csv("1\t\"a\"\n2\t\"b\"x\n", {}, notes_), HasSubstr("follows a closing quote"));
}

TEST_F(DialectsTest, TypeNamesAreDroppedOnlyIfTheValuesBearThemOut) {
  const std::string text = "name\tkind\nString\tString\nx\ty\n";
  EXPECT_THAT(Csv(text, text_), AllOf(HasSubstr("row of types"), HasSubstr("SKIP 2")));
  EXPECT_EQ(Csv(text, {{"format", "text"}, {"header", "true"}}),
            "name VARCHAR, kind VARCHAR: String|String;x|y;");
  EXPECT_EQ(Csv(text, {{"format", "text"}, {"skip", "2"}, {"header", "false"}}),
            "column0 VARCHAR, column1 VARCHAR: x|y;");
}

TEST_F(DialectsTest, ALineThatMayBeARowIsNotDroppedAsAComment) {
  for (const std::string line : {"# of nuts,2", "#7 screw, brass,2", "#nuts,2", "#7"}) {
    EXPECT_THAT(Csv("# export\nitem,n\nbolts,1\n" + line),
                AllOf(HasSubstr("line 4"), HasSubstr("COMMENT '#'")));
  }
  EXPECT_THAT(Csv("item,n\nbolts,1\n# of nuts, brass,2\n"), HasSubstr("COMMENT '#'"));
  EXPECT_THAT(Csv("# of nuts,kind\nmany,brass\n"), HasSubstr("COMMENT '#'"));
  EXPECT_THAT(Csv("# of nuts,2\nbolts,1\n"), HasSubstr("COMMENT '#'"));

  const std::string text = "# export\nitem,n\nbolts,1\n# of nuts,2\n";
  EXPECT_EQ(Csv(text, {{"comment", "#"}}), "item VARCHAR, n BIGINT: bolts|1;");
  EXPECT_EQ(Csv(text, {{"comment", ""}, {"skip", "1"}}),
            "item VARCHAR, n BIGINT: bolts|1;# of nuts|2;");
}

TEST_F(DialectsTest, HeadersOfTwoRows) {
  for (const std::string top : {"Details,Sizes,Prices\nitem,m,n\n", "item,m,n\n,,kg\n",
                                "item,m,n\n-,-,kg\n", "\"# by me\",today,here\nitem,m,n\n"}) {
    EXPECT_THAT(Csv(top + "a,2,1\n"), AllOf(HasSubstr("second row"), HasSubstr("SKIP 1")));
  }
  EXPECT_EQ(Csv("item,n\n,kg\na,1\n", {{"header", "true"}}),
            "item VARCHAR, n VARCHAR: NULL|kg;a|1;");
  EXPECT_EQ(Csv("item,n\na,many\nb,1\n"), "item VARCHAR, n VARCHAR: a|many;b|1;");
  EXPECT_EQ(Csv("\"# by me\",\"today\"\n\"# all\"\nitem,n\na,1\n"), "item VARCHAR, n BIGINT: a|1;");
}

TEST_F(DialectsTest, TitlesAsWideAsTheTable) {
  const std::string_view text = "Station,Oslo\nSince,2026-01-31\n\nday,mm\nMon,1\nTue,2\n";
  EXPECT_THAT(Csv(text), HasSubstr("may be a title; say SKIP 3"));
  EXPECT_EQ(Csv(text, {{"skip", "3"}}), "day VARCHAR, mm BIGINT: Mon|1;Tue|2;");
  EXPECT_THAT(Csv("Rain\n\"\"\nmm\n1\n2\n"), HasSubstr("SKIP 2"));
  EXPECT_THAT(Csv("Staff,,\nname,city,team\nAda,Oslo,red\n"), HasSubstr("SKIP 1"));
  EXPECT_EQ(Csv("item,n\n\na,many\n\nb,1\n"), "item VARCHAR, n VARCHAR: a|many;b|1;");
  EXPECT_EQ(Csv(",city\nAda,Oslo\nBo,Lima\n"), "column0 VARCHAR, city VARCHAR: Ada|Oslo;Bo|Lima;");
}

TEST_F(DialectsTest, ARowOfTotalsIsNotTakenAsData) {
  const Target sales = {{"region", TypeId::kVarchar}, {"n", TypeId::kDouble}};
  for (const std::string_view text : {"region,n\nN,1.5\nS,2\nTotal,3.5",
                                      "region;n\r\nN;1,5\r\nS;2\r\nGRAND TOTAL;3,501\r\n;\r\n"}) {
    EXPECT_THAT(Csv(text), HasSubstr("line 4: the last row adds up the rows above it"));
    EXPECT_THAT(Csv(text, {}, sales), HasSubstr("line 4: the last row adds up"));
    EXPECT_EQ(Csv(text, {{"on_error", "skip"}}, sales), "N|1.5;S|2.0;");
  }
  EXPECT_EQ(Csv("region,n\nN,1\nS,2\nTotal,4\n", {}, sales), "N|1.0;S|2.0;Total|4.0;");

  EXPECT_EQ(Csv("region,n\nN,1\nS,2\nTotal,3\n", {{"header", "true"}}, sales),
            "N|1.0;S|2.0;Total|3.0;");
  Copy(Open("t.csv", {{"header", "true"}}, sales), "exported.csv");
  EXPECT_EQ(Read("exported.csv", {}, sales), "N|1.0;S|2.0;Total|3.0;");
}

TEST_F(DialectsTest, FilesJoinedWithTheirHeaders) {
  const std::string_view text = "a,b\r\nx,1\r\na,b\r\ny,2\r\n";
  EXPECT_THAT(Csv(text), HasSubstr("line 3: the row repeats the header"));
  EXPECT_EQ(Csv(text, {{"on_error", "skip"}}), "a VARCHAR, b BIGINT: x|1;y|2;");
  EXPECT_EQ(Csv(text, {{"header", "true"}}), "a VARCHAR, b VARCHAR: x|1;a|b;y|2;");
}

TEST_F(DialectsTest, CommentsAndFencesAroundJson) {
  for (const std::string body :
       {"{\"a\":1}\n// more\n{\"a\":2}", "[{\"a\":1}, // one ]\n{\"a\":2}\n// end\n]",
        "{\n\"a\":1}\n// {\n{\n\"a\":2}"}) {
    EXPECT_EQ(Json("```json\n// exported\n" + body + "\n```\n"), "a BIGINT: 1;2;") << body;
  }
  EXPECT_THAT(Json("{\"a\":1}\n```{\"a\":2}```\n"), HasSubstr("line 2"));
}

TEST_F(DialectsTest, Comments) {
  const std::string table = "a BIGINT, b VARCHAR: 1|x;2|y;";
  EXPECT_EQ(Csv("# one, two\n\n#three\na,b\n1,x\n# more rows\n2,y\n# end\n"), table);
  EXPECT_EQ(Csv("# a; b; c\n# d; e; \"f\n# g; h; i\n# j; k; l\na\tb\n1\tx\n2\ty\n"), table);
  EXPECT_EQ(Csv("a,b\n1,x\n2,y\n# 2 rows\n"), table);
  EXPECT_EQ(Csv(" % one\na,b % two\n1,x%,\"\n2,\"y\" %\n", {{"comment", "%"}}), table);
  EXPECT_EQ(Csv("# by me, today\nname,city\nAda,Oslo\n"), "name VARCHAR, city VARCHAR: Ada|Oslo;");

  EXPECT_EQ(Csv("#,b\n1,x\n"), "# BIGINT, b VARCHAR: 1|x;");
  EXPECT_EQ(Csv("##v4\n#id,note\n1,x\n", {}, notes_), "1|x;");
  EXPECT_EQ(Csv("# of items,b\n1,x\n"), "# of items BIGINT, b VARCHAR: 1|x;");
  EXPECT_EQ(Csv("#f00,1\nblue,2\n#0f0,3\n"),
            "column0 VARCHAR, column1 BIGINT: #f00|1;blue|2;#0f0|3;");
  EXPECT_THAT(Csv("a,b\n1,x\n#2\n"), HasSubstr("COMMENT '#'"));
  EXPECT_THAT(Csv("a,b\n1,x\n# two\n", {{"comment", ""}}), HasSubstr("line 3"));
}

TEST_F(DialectsTest, W3cLogs) {
  EXPECT_EQ(Csv("#Software: IIS\r\n#Fields: date time cs(User-Agent) sc-bytes \r\n"
                "2026-03-01 08:00:01 \"A \"\"b\"\" c\" 5 \r\n"
                "#Fields: sc-bytes s-ip\r\n-\t10.100.200.250\r\n"),
            "date DATE, time TIME, cs(User-Agent) VARCHAR, sc-bytes BIGINT, s-ip VARCHAR: "
            "2026-03-01|08:00:01|A \"b\" c|5|NULL;NULL|NULL|NULL|NULL|10.100.200.250;");
  EXPECT_EQ(Csv("#Fields: id,note\n1,\"a, b\"\n2,\n", {}, notes_), "1|a, b;2|NULL;");
  EXPECT_EQ(Csv("#Fields: id note\r1 x\r2 y", {}, notes_), "1|x;2|y;");
  EXPECT_THAT(Csv("#Fields: a b\n1 2\n3\n"), HasSubstr("line 3: the row has 1 value, but the log"));

  // Each chunk is parsed by the list of fields that was in effect where it starts.
  std::string log = "#Fields: id note\n0 x\n#Fields: note id\n";
  std::string rows = "0|x;";
  for (int i = 1; i < 3000; ++i) {
    log += Concat(std::string(400, 'y'), " ", i, "\n");
    rows += Concat(i, "|", std::string(400, 'y'), ";");
  }
  EXPECT_TRUE(Csv(log, {}, notes_) == rows);
}

TEST_F(DialectsTest, ZeekLogs) {
  const std::string log =
      "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tdns\n"
      "#fields\tts\tid.orig_h\trtt\tAA\tquery\tTTLs\tanswers\n"
      "#types\ttime\taddr\tinterval\tbool\tstring\tvector[interval]\tset[string]\n"
      "1772352000.250000\t192.168.100.200\t0.5\tT\t\"a\\x09b\\\\\t1.5,-\tx\\x2cy,z\n"
      "0.000000\t10.100.100.100\t-\tF\t(empty)\t(empty)\t-\n#close\t2026-03-01-09-00-00\n";
  Save("dns.log", log + log);
  Copy(Open("dns.log"), "dns.json");
  const std::string rows =
      R"({"ts":"2026-03-01 08:00:00.25","id.orig_h":"192.168.100.200","rtt":0.5,"AA":true,)"
      R"("query":"\"a\tb\\","TTLs":[1.5,null],"answers":["x,y","z"]})"
      "\n"
      R"({"ts":"1970-01-01 00:00:00","id.orig_h":"10.100.100.100","rtt":null,"AA":false,)"
      R"("query":"","TTLs":[],"answers":null})"
      "\n";
  EXPECT_EQ(Contents("dns.json"), rows + rows);
  EXPECT_EQ(Csv(log, {{"ignore_unknown", "true"}}, {{"rtt", TypeId::kInterval}}),
            "00:00:00.5;NULL;");
}

TEST_F(DialectsTest, Lists) {
  const auto as_json = [&](Type element, std::string_view list) -> std::string {
    Save("t.csv", Concat("v\n", list));
    try {
      Copy(Open("t.csv", {{"delimiter", ";"}}, {{"v", Type::List(element)}}), "t.json");
    } catch (const Error& error) {
      return error.what();
    }
    const std::string object = Contents("t.json");
    return object.substr(5, object.size() - 7);
  };
  EXPECT_EQ(as_json(TypeId::kVarchar, R"({a b,"c,\"d\\",NULL,"NULL",'e',""})"),
            R"(["a b","c,\"d\\",null,"NULL","'e'",""])");
  EXPECT_EQ(as_json(TypeId::kVarchar, R"(['a, b', "it's", None, '\xe9\u20ac\n\''])"),
            R"(["a, b","it's",null,"é€\n'"])");
  EXPECT_EQ(as_json(TypeId::kVarchar, "{'a', 'b'}"), R"(["a","b"])");
  EXPECT_EQ(as_json(TypeId::kBoolean, "(True,)"), "[true]");
  EXPECT_EQ(as_json(Type::List(TypeId::kBigInt), "{{1,234},{NULL,5}}"), "[[1,234],[null,5]]");
  EXPECT_EQ(as_json(Type::List(TypeId::kVarchar), "[['a]'], []]"), R"([["a]"],[]])");
  for (const std::string_view bad :
       {"[a, b]", "{a,}", "['a' 'b']", R"({"a":1})", "{{a}}", "['a]"}) {
    EXPECT_THAT(as_json(TypeId::kVarchar, bad), HasSubstr("is not a VARCHAR[]")) << bad;
  }
}

TEST_F(DialectsTest, AColumnOfBlobsHasOneSpelling) {
  EXPECT_EQ(Csv("1,\\x4869\n2,\\x\n", {}, blobs_), "1|Hi;2|;");
  EXPECT_EQ(Csv("1,\\x4869\n2,\\x00\\x01\n", {}, blobs_), "1|H69;2|\\x00\\x01;");
}

// Short values from an alphabet of everything that some dialect treats specially.
TEST_F(DialectsTest, AwkwardTextReadsBackUnchanged) {
  static constexpr std::array<std::string_view, 18> kParts = {
      "\\", "\\\\", "\\N", "\\.", "n", "\"", "'", "\n",   "\r",
      "\t", ",",    "#",   "# ",  " ", "1",  "2", "\x01", "a"};
  const Target table = {{"a", TypeId::kVarchar}, {"b", TypeId::kVarchar}, {"c", TypeId::kBlob}};
  std::mt19937 random(11);
  for (int round = 0; round < 150; ++round) {
    std::vector<Batch> batches = {{.rows = 1 + random() % 4}};
    Schema schema;
    for (const TargetColumn& column : std::span(table).first(1 + round % 3)) {
      VectorBuilder values(column.type);
      for (size_t row = 0; row < batches[0].rows; ++row) {
        std::string text;
        for (size_t size = random() % 5; size > 0; --size) text += kParts[random() % kParts.size()];
        values.AddDatum(random() % 4 == 0 ? Datum::Null(column.type)
                                          : Datum::Of<std::string_view>(column.type, text));
      }
      batches[0].columns.push_back(values.Finish());
      schema.push_back({column.name, column.type});
    }
    const Target target(table.begin(), table.begin() + std::ssize(schema));
    for (const auto& [path, options] : std::vector<std::pair<std::string, TextOptions>>{
             {"t.csv", {}},
             {"t.tsv", {}},
             {"t.tsv", {{"header", "false"}, {"null", "\\N"}, {"delimiter", "\t"}}},
             {"t.txt", text_}}) {
      WriteFile(path, OptionsOf(options), schema, *MakeBatchSource(batches), context_);
      ASSERT_EQ(Read(path, options, target), Shown(batches)) << Contents(path);
    }
  }
}

TEST(EscapedTokenizerTest, GivesTheSameCellsWhereverChunksEnd) {
  using LineEnd = CsvDialect::LineEnd;
  const std::array<CsvDialect, 5> dialects = {
      {{.escape = '\\'},
       {.comment = '#'},
       {.has_escape_sequences = true, .line_end = LineEnd::kCrLf},
       {.quote = {}, .has_escape_sequences = true, .line_end = LineEnd::kLf},
       {.quote = {}, .has_escape_sequences = true}}};
  std::mt19937 random(5);
  for (int round = 0; round < 1000; ++round) {
    const CsvDialect& dialect = dialects[round % dialects.size()];
    std::string text;
    for (size_t size = random() % 100; size > 0; --size)
      text += "an.,,\\\\\"#\n\n\r "[random() % 13];
    const auto split = [&](size_t chunk_bytes) {
      ChunkReader reader(InputOf(text), "text", simd::KernelsFor(BestInstructionSet()),
                         chunk_bytes);
      std::string out;
      Arena arena;
      while (const auto chunk = reader.Next([&](auto head) { return dialect.WholeRows(head); })) {
        for (EscapedTokenizer tokens(chunk->text, dialect); !tokens.AtEnd(); out += ';') {
          tokens.Next(arena, [&](size_t, Cell cell) { out += Concat(cell, "|"); });
        }
      }
      return out;
    };
    ASSERT_EQ(split(4 + random() % 20), split(1000)) << text;
  }
}

}  // namespace
}  // namespace quern::internal
