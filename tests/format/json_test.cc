#include "format/file_test.h"
#include "format/text/chunk_reader.h"

namespace quern::internal {
namespace {

using JsonFileTest = FileTest;

TEST_F(JsonFileTest, EveryFramingGivesTheSameRows) {
  for (const std::string_view text : {
           "{\"a\":1,\"b\":{\"c\":\"}\"}}\n{\"a\":2}\n",
           "\uFEFF\r\n{\"a\": 1, \"b\": {\"c\":\"}\"} }\r\n\r\n {\"b\":null,\"a\":2}",
           "{\"a\":1,\"b\":{\"c\":\"}\"}}\r{\"a\":2}\r",
           R"([{"a":1,"b":{"c":"}"}},{"a":2}])",
           "[\n {\n  \"a\": 1,\n  \"b\": {\n   \"c\": \"}\"\n  }\n },\n {\"a\": 2}\n]\n",
           "{\n \"a\": 1,\n \"b\": {\"c\":\"}\"}\n}\n{\n \"a\": 2\n}\n",
           R"({"a":1,"b":{"c":"}"}} {"a":2})",
       }) {
    EXPECT_EQ(Json(text), "a BIGINT, b JSON: 1|{\"c\":\"}\"};2|NULL;") << text;
  }
}

TEST_F(JsonFileTest, TypesFollowTheValues) {
  const auto column = [&](std::string_view a, std::string_view b) {
    return Json(Concat("{\"v\":", a, "}\n{\"v\":", b, "}"));
  };
  EXPECT_EQ(column("1", "2.5"), "v DOUBLE: 1.0;2.5;");
  EXPECT_EQ(column("NaN", "-Infinity"), "v DOUBLE: nan;-inf;");
  EXPECT_EQ(column("1", "123456789012345678901"), "v DECIMAL(38,0): 1;123456789012345678901;");
  EXPECT_EQ(column("1.50", "\"007\""), "v VARCHAR: 1.50;007;");
  EXPECT_EQ(column(R"("\u00e9\n\ud83d\ude00")", "\"\""), "v VARCHAR: é\n😀;;");
  EXPECT_EQ(column("true", "null"), "v BOOLEAN: true;NULL;");
  EXPECT_EQ(column("\"2026-01-31T08:00:00Z\"", "null"), "v TIMESTAMP: 2026-01-31 08:00:00;NULL;");
  EXPECT_EQ(column("[1,null]", "[2.5]"), "v DOUBLE[]: [1.0, NULL];[2.5];");
  EXPECT_EQ(column("[]", "[[1],[]]"), "v BIGINT[][]: [];[[1], []];");
  EXPECT_EQ(column("[1]", "\"x\""), "v JSON: [1];\"x\";");
  EXPECT_EQ(Json(R"({"v":[{"a":1}]})").substr(0, 9), "v JSON[]:");
}

TEST_F(JsonFileTest, KeysThatAreMissingOrNew) {
  const Target table = {{"id", TypeId::kBigInt},
                        {"kind", TypeId::kVarchar, false, Datum::Varchar("view")}};
  const std::string_view text = "{\"id\":\"1\"}\n{\"kind\":null}\n{\"kind\":\"a\",\"new\":true}\n";
  EXPECT_THAT(Json(text, {}, table), HasSubstr("t.json line 3: the table has no column \"new\""));
  EXPECT_EQ(Json(text, {{"ignore_unknown", "true"}}, table), "1|view;NULL|NULL;NULL|a;");
  EXPECT_EQ(Json(text, {{"add_columns", "true"}}, table),
            "new BOOLEAN: 1|view|NULL;NULL|NULL|NULL;NULL|a|true;");
  EXPECT_EQ(Shown(ParseJsonEvents(R"({"id": 5})", table)), "5|view;");
}

TEST_F(JsonFileTest, ALongArrayIsReadInChunks) {
  const std::string filler(300, ']');
  std::string text = "[";
  std::string rows;
  for (int i = 0; i < 5000; ++i) {
    text += Concat("{\"n\":", i, ",\"s\":\"\\\"", filler, "\"},\n");
    rows += Concat(i, "|\"", filler, "|NULL;");
  }
  text += R"({"late":1}])";
  ASSERT_GT(text.size(), 2 * kChunkBytes);
  EXPECT_TRUE(Json(text) == "n BIGINT, s VARCHAR, late BIGINT: " + rows + "NULL|NULL|1;");
  EXPECT_THAT(Json(text, {{"sample_size", "10"}}),
              AllOf(HasSubstr("line 5001: \"late\""), HasSubstr("SAMPLE_SIZE")));
}

TEST_F(JsonFileTest, WhatIsNotJsonIsRefusedWithItsLine) {
  for (const std::string_view bad :
       {R"({"a":1)", R"({"a":01})", R"({"a":tru})", R"({"a":1,})", R"({"a":[1 2]})", R"({"a":})",
        R"({"a":{"b":nul}})", R"({"a":[{]}})", R"({"a":"\x"})", R"({"a":1} x)", R"({"a":1}})",
        R"({"a":1}{"a":2})", R"({a:1})", R"({"a":1,"a":2})", "[1]", "7", "{\"a\":\"\xFF\"}",
        "{\"\xFF\":1}", R"({"a":"\ud83d"})"}) {
    const std::string text = Concat("{\"a\":\"x\"}\n", bad, "\n{\"a\":\"y\"}\n");
    EXPECT_THAT(Json(text), HasSubstr("error: t.json line 2: ")) << bad;
    EXPECT_EQ(Json(text, {{"on_error", "skip"}}), "a VARCHAR: x;y;") << bad;
  }
  EXPECT_THAT(Json(R"([{"a":1},{"a":2})"), HasSubstr("cut off"));
  EXPECT_THAT(Json(R"({"a":1, })"), HasSubstr(R"(remove the trailing comma before "}")"));
  EXPECT_THAT(Json(R"({"a":[1,]})"), HasSubstr(R"(remove the trailing comma before "]}")"));
  EXPECT_THAT(Json(R"([{"a":1} {"a":2}])"), HasSubstr("comma is missing"));
  EXPECT_THAT(Json(R"([{"a":1}] [{"a":2}])"), HasSubstr("text follows the array"));
  EXPECT_THAT(Json("a,b\n1,2\n"), HasSubstr("line 1: \"a,b\" is not a JSON object"));
}

TEST_F(JsonFileTest, NestingHasALimit) {
  const auto nested = [](size_t depth) {
    return Concat("{\"a\":", std::string(depth, '['), std::string(depth, ']'), "}");
  };
  EXPECT_THAT(Json(nested(999)), HasSubstr("a JSON[]"));
  EXPECT_THAT(Json(nested(100'000)), HasSubstr("nests deeper than the limit of 1024"));
}

}  // namespace
}  // namespace quern::internal
