#include "segment/string_interner.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace quern::internal {
namespace {

// Strings of every size up to 40 that differ in a byte or two, which may be zeros.
void CheckNumbers(StringInterner interner) {
  std::mt19937 random(7);
  std::set<std::string> distinct;
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> texts(random() % 400);
    for (std::string& text : texts) {
      text.assign(random() % 41, random() % 2 == 0 ? '\0' : 'a');
      for (int changes = 0; changes < round / 70 + 1 && !text.empty(); ++changes) {
        text[random() % text.size()] = "\0a\xFF"[random() % 3];
      }
      distinct.insert(text);
    }
    const std::vector<std::string_view> views(texts.begin(), texts.end());
    std::vector<uint32_t> ids(views.size());
    interner.Intern(views.data(), views.size(), ids.data());
    const std::vector<std::string_view> known = interner.Strings();
    ASSERT_EQ(known.size(), distinct.size());
    for (size_t i = 0; i < views.size(); ++i) ASSERT_EQ(known.at(ids[i]), views[i]);
  }
}

TEST(StringInterner, GivesEachDistinctStringOneNumber) {
  CheckNumbers(StringInterner(InstructionSet::kBaseline));
  CheckNumbers(StringInterner(BestInstructionSet()));
}

// A slot of a large table keeps few bits of a hash, so that many strings are mistaken at first.
TEST(StringInterner, TellsManyStringsApart) {
  constexpr uint32_t kDistinct = 200'000;
  std::vector<std::string> texts;
  for (uint32_t i = 0; i < 2 * kDistinct; ++i) {
    texts.push_back(std::string(i % 2 * 30, 'x') + std::to_string(i % kDistinct));
  }
  const std::vector<std::string_view> views(texts.begin(), texts.end());
  std::vector<uint32_t> ids(views.size());
  StringInterner interner;
  interner.Intern(views.data(), views.size(), ids.data());
  EXPECT_EQ(interner.size(), kDistinct);
  for (size_t i = 0; i < views.size(); ++i) ASSERT_EQ(interner[ids[i]], views[i]);
}

}  // namespace
}  // namespace quern::internal
