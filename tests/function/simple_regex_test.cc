#include "function/scalars/simple_regex.h"

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <random>

namespace quern::internal {
namespace {

TEST(SimpleRegex, FindsTheMatchAndGroupsThatRe2Finds) {
  const std::vector<std::string> tokens = {"a",   "b",   "/",    "é",      ".",    "\\.",  "\\d",
                                           "\\w", "\\s", "[^/]", "[a-b1]", "[]a]", "[a-]", "(",
                                           "(",   ")",   ")",    "(?:",    "?",    "?",    "*",
                                           "+",   "+",   "^",    "$",      "|",    "{2}",  "\\b"};
  const std::vector<std::string> letters = {"a", "a", "b", "/", ".", "1", " ", "\n", "é", "]", "-"};
  std::mt19937 random(1);
  const auto join = [&](const std::vector<std::string>& parts, size_t most) {
    std::string text;
    for (size_t count = random() % (most + 1); count > 0; --count)
      text += parts[random() % parts.size()];
    return text;
  };
  size_t matches = 0;
  for (int round = 0; round < 6000; ++round) {
    std::string pattern = join(tokens, 3);
    if (round % 2 == 0)
      pattern += "(" + join(tokens, 3) + (round % 4 == 0 ? ")?" : ")") + join(tokens, 2);
    const RE2 expected(pattern, RE2::Quiet);
    const std::optional<SimpleRegex> simple =
        expected.ok() ? SimpleRegex::Compile(pattern) : std::nullopt;
    for (int i = 0; simple && i < 10; ++i) {
      const std::string text = "a" + join(letters, 7);
      const size_t from = i % 2;
      SimpleRegex::Groups groups;
      const std::optional<bool> found = simple->Find(text, from, groups);
      if (!found) continue;
      std::vector<re2::StringPiece> pieces(1 + expected.NumberOfCapturingGroups());
      ASSERT_EQ(*found, expected.Match(text, from, text.size(), RE2::UNANCHORED, pieces.data(),
                                       static_cast<int>(pieces.size())))
          << pattern << " in " << text;
      for (size_t g = 0; *found && g < pieces.size(); ++g) {
        ASSERT_EQ(static_cast<const void*>(groups[g].data()), pieces[g].data())
            << pattern << " in " << text;
        ASSERT_EQ(groups[g].size(), pieces[g].size()) << pattern << " in " << text;
      }
      matches += *found ? 1 : 0;
    }
  }
  EXPECT_GT(matches, 3000);
}

TEST(SimpleRegex, GivesUpRatherThanBacktrackForLong) {
  SimpleRegex::Groups groups;
  EXPECT_EQ(SimpleRegex::Compile("a*a*a*a*b")->Find(std::string(5000, 'a'), 0, groups),
            std::nullopt);
}

}  // namespace
}  // namespace quern::internal
