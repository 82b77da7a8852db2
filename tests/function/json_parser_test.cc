// The parser against simdjson, on random documents and on damaged copies of them.
#include "function/scalars/json_parser.h"

#include <gtest/gtest.h>
#include <simdjson.h>

#include <random>

#include "base/text.h"

namespace quern::internal {
namespace {

class RandomJson {
 public:
  std::string Container(int depth) {
    const bool is_object = Below(2) == 0;
    std::string text = is_object ? "{" : "[";
    for (size_t i = 0, count = Below(4); i < count; ++i) {
      if (i > 0) text += ',';
      if (is_object) text += Concat(Space(), String(), Space(), ":");
      text += Concat(Space(), Value(depth), Space());
    }
    return Concat(text, Space(), is_object ? "}" : "]");
  }

  // Drops a byte, or puts another in its place.
  std::string Damaged(std::string text) {
    return text.replace(Below(text.size()), 1,
                        Pick({"", "", "\"", "\\", ",", ":", "{", "}", "[", "]", "0", "-", ".", " ",
                              "\n", "x", "\x1F", "\xC3"}));
  }

 private:
  size_t Below(size_t bound) { return random_() % bound; }
  std::string Pick(std::initializer_list<const char*> choices) {
    return choices.begin()[Below(choices.size())];
  }
  std::string Space() { return Pick({"", "", "", " ", "\n\t", "\r"}); }

  std::string String() {
    std::string text = "\"";
    for (size_t count = Below(6); count > 0; --count) {
      text += Pick({"a", "plain text", "!#[]", "é", "\x7F", "}, {", "\\\"", "\\\\", "\\n", "\\/",
                    "\\u00e9"});
    }
    return text + '"';
  }

  std::string Value(int depth) {
    if (depth > 0 && Below(3) == 0) return Container(depth - 1);
    if (Below(2) == 0) return String();
    return Pick({"0", "-0", "17", "-2.50", "1e5", "3E-2", "0.5e+1", "true", "false", "null"});
  }

  std::mt19937 random_{17};
};

TEST(JsonParser, AcceptsWhatSimdjsonAccepts) {
  RandomJson random;
  simdjson::dom::parser oracle;
  size_t refused = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string text = random.Damaged(random.Container(2));
    // An exact allocation, so that AddressSanitizer sees a read past the end.
    const std::vector<char> bytes(text.begin(), text.end());
    const simdjson::error_code error = oracle.parse(text).error();
    const bool is_valid = IsValidJson({bytes.data(), bytes.size()});
    EXPECT_LE(JsonValueLength({bytes.data(), bytes.size()}), bytes.size());
    // simdjson also refuses half a surrogate pair.
    if (text.find("\\ud") != std::string::npos) continue;
    EXPECT_EQ(is_valid, error == simdjson::SUCCESS) << text;
    refused += !is_valid;
  }
  EXPECT_GT(refused, 2000);
}

TEST(JsonParser, TakesValuesApartAsSimdjsonDoes) {
  RandomJson random;
  simdjson::dom::parser oracle;
  simdjson::dom::parser part_oracle;
  for (int round = 0; round < 1000; ++round) {
    const std::string text = random.Container(2);
    SCOPED_TRACE(text);
    std::vector<std::string> expected;
    const simdjson::dom::element whole = oracle.parse(text);
    if (whole.is_object()) {
      for (const auto [key, value] : simdjson::dom::object(whole)) {
        expected.push_back(Concat(key, "=", simdjson::minify(value)));
      }
    } else {
      for (const auto value : simdjson::dom::array(whole)) {
        expected.push_back("=" + simdjson::minify(value));
      }
    }

    std::vector<JsonMember> members;
    ASSERT_EQ(SplitJson(text, members), std::nullopt);
    std::vector<std::string> found;
    JsonItems items(text);
    for (const auto [key, value] : members) {
      ASSERT_TRUE(items.Next());
      EXPECT_EQ(items.key(), key);
      EXPECT_EQ(items.value(), value);
      std::string scratch;
      const simdjson::dom::element part = part_oracle.parse(std::string(value));
      found.push_back(Concat(JsonAsText(key, scratch), "=", simdjson::minify(part)));
    }
    EXPECT_FALSE(items.Next());
    EXPECT_EQ(found, expected);
    EXPECT_EQ(JsonValueLength(text + ", 1"), text.size());

    Arena arena;
    std::string expected_minified(text.size() + simdjson::SIMDJSON_PADDING, ' ');
    size_t size = 0;
    ASSERT_EQ(simdjson::minify(text.data(), text.size(), expected_minified.data(), size),
              simdjson::SUCCESS);
    EXPECT_EQ(MinifiedJson(arena, text), expected_minified.substr(0, size));
  }
}

TEST(JsonParser, FilesDifferOnlyInNumbersAndSurrogates) {
  std::vector<JsonMember> members;
  EXPECT_EQ(SplitJson("[NaN, Infinity, -Infinity]", members), std::nullopt);
  EXPECT_EQ(members.size(), 3);
  EXPECT_NE(SplitJson("[-NaN]", members), std::nullopt);
  EXPECT_FALSE(IsValidJson("[NaN]"));

  EXPECT_EQ(SplitJson(R"(["\ud83d\ude00"])", members), std::nullopt);
  EXPECT_EQ(
      SplitJson(R"(["\ud83d"])", members),
      Concat(Quoted(R"(["\ud83d"])"), " is not valid JSON: expected a whole surrogate pair at ",
             Quoted(R"(\ud83d"])")));
  EXPECT_TRUE(IsValidJson(R"(["\ud83d"])"));
}

TEST(JsonParser, NestingHasALimit) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(IsValidJson(nested(kMaxJsonDepth)));
  EXPECT_FALSE(IsValidJson(nested(kMaxJsonDepth + 1)));
}

}  // namespace
}  // namespace quern::internal
