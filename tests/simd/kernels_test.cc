// Every kernel of every instruction set that this processor has, against a plain loop.
#include "simd/kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "base/bytes.h"
#include "simd/vectorized.h"

namespace quern::internal::simd {
namespace {

class KernelTest : public ::testing::TestWithParam<std::tuple<InstructionSet, size_t>> {
 protected:
  static constexpr size_t kWords = 137;
  static constexpr size_t kRows = 64 * kWords;

  void SetUp() override {
    if (std::get<0>(GetParam()) > BestInstructionSet()) GTEST_SKIP() << "not on this processor";
  }

  const Kernels& kernels() const { return KernelsFor(std::get<0>(GetParam())); }
  size_t width() const { return std::get<1>(GetParam()); }
  uint64_t greatest() const { return ~uint64_t{0} >> (64 - 8 * width()); }

  // Fills `values_`, and returns them as codes.
  Codes MakeCodes(uint64_t limit) {
    values_.resize(kRows);
    bytes_.resize(kRows * width());
    for (size_t i = 0; i < kRows; ++i) {
      values_[i] = random_() % 4 == 0 ? (random_() % 2) * limit : random_() & limit;
      std::copy_n(reinterpret_cast<const char*>(&values_[i]), width(), &bytes_[i * width()]);
    }
    return {bytes_.data(), width()};
  }

  std::vector<uint64_t> MakeMask(size_t one_in) {
    std::vector<uint64_t> mask(kWords);
    for (size_t i = 0; i < kRows; ++i) mask[i / 64] |= uint64_t{random_() % one_in == 0} << i % 64;
    return mask;
  }

  std::vector<uint16_t> MakePositions() {
    std::vector<uint16_t> positions;
    for (size_t i = 0; i < kRows; i += 1 + random_() % 5) positions.push_back(i);
    return positions;
  }

  static bool Bit(const std::vector<uint64_t>& mask, size_t i) {
    return mask[i / 64] >> i % 64 & 1;
  }
  static bool Combined(Combine combine, bool old, bool bit) {
    return combine == Combine::kAssign ? bit : combine == Combine::kAnd ? old && bit : old || bit;
  }

  std::mt19937_64 random_{7};
  std::vector<uint64_t> values_;
  std::vector<char> bytes_;
};

TEST_P(KernelTest, GivesTheChecksumOfTheLibrary) {
  MakeCodes(greatest());
  for (size_t size = 0; size < bytes_.size(); size += 1 + size / 8) {
    ASSERT_EQ(kernels().checksum(bytes_.data(), size), Checksum({bytes_.data(), size}));
  }
}

TEST_P(KernelTest, MasksMembers) {
  const uint64_t limit = std::min<uint64_t>(greatest(), 0x1FFFF);
  const Codes codes = MakeCodes(limit);
  std::vector<uint8_t> member(limit + 1 + kMemberSlack);
  for (uint8_t& flag : member) flag = random_() % 2;
  std::vector<uint64_t> mask(kWords);
  kernels().mask_members(codes, kWords, member.data(), mask.data());
  for (size_t i = 0; i < kRows; ++i) ASSERT_EQ(Bit(mask, i), member[values_[i]] == 1);
}

TEST_P(KernelTest, MasksBits) {
  const Codes codes = MakeCodes(0xFF);
  std::vector<uint32_t> bits(5);
  for (uint32_t& word : bits) word = random_();
  bits[0] &= ~1U;
  std::vector<uint64_t> mask(kWords);
  kernels().mask_bits(codes, kWords, {bits.data(), -40U, 160}, mask.data());
  for (size_t i = 0; i < kRows; ++i) {
    const uint64_t bit = values_[i] - 40;
    ASSERT_EQ(Bit(mask, i), bit < 160 && (bits[bit / 32] >> bit % 32 & 1) != 0);
  }
}

TEST_P(KernelTest, PicksCodes) {
  if (kernels().pick_codes == nullptr || width() == 8) GTEST_SKIP() << "left to positions";
  const Codes codes = MakeCodes(greatest());
  for (const size_t one_in : {1, 2, 30}) {
    const std::vector<uint64_t> mask = MakeMask(one_in);
    std::vector<uint32_t> expected;
    for (size_t i = 0; i < kRows; ++i) {
      if (Bit(mask, i)) expected.push_back(values_[i]);
    }
    std::vector<uint32_t> picked(expected.size() + kPositionSlack);
    kernels().pick_codes(codes, mask.data(), kWords, picked.data());
    picked.resize(expected.size());
    EXPECT_EQ(picked, expected);
  }
}

TEST_P(KernelTest, FindsPairsOfBytes) {
  const size_t distance = width() - 1;
  for (size_t size = 0; size < 400; ++size) {
    std::vector<char> text(size);
    for (char& c : text) c = static_cast<char>(0xF0 + random_() % 12);
    const char first = '\xF1';
    const char last = distance == 0 ? first : '\xF2';
    size_t at = 0;
    while (at + distance < size && (text[at] != first || text[at + distance] != last)) ++at;
    ASSERT_EQ(kernels().find_pair(text.data(), size, first, last, distance),
              at + distance < size ? at : size);
  }
}

TEST_P(KernelTest, CombinesCountsAndListsBits) {
  for (const size_t one_in : {1, 2, 20, 50, 200, 1000, 100000}) {
    const auto combine = static_cast<Combine>(one_in % 3);
    const std::vector<uint64_t> before = MakeMask(one_in);
    const std::vector<uint64_t> other = MakeMask(one_in);
    std::vector<uint64_t> mask = before;
    kernels().combine_masks(other.data(), kWords, combine, mask.data());
    std::vector<uint16_t> expected;
    for (size_t i = 0; i < kRows; ++i) {
      if (Combined(combine, Bit(before, i), Bit(other, i))) expected.push_back(640 + i);
    }
    ASSERT_EQ(kernels().count_bits(mask.data(), kWords), expected.size());
    std::vector<uint16_t> positions(expected.size() + kPositionSlack);
    kernels().list_positions(mask.data(), kWords, expected.size(), 640, positions.data());
    positions.resize(expected.size());
    EXPECT_EQ(positions, expected);
  }
}

TEST_P(KernelTest, Decodes) {
  const Codes codes = MakeCodes(std::min<uint64_t>(greatest(), 0xFFF'FFFF));
  const std::vector<uint16_t> some = MakePositions();
  for (const uint16_t* positions : {some.data(), static_cast<const uint16_t*>(nullptr)}) {
    for (const uint64_t step : {1, 1000}) {
      std::vector<int64_t> numbers(some.size());
      std::vector<uint32_t> entries(some.size());
      std::vector<uint32_t> scaled(some.size());
      kernels().decode(codes, positions, some.size(), -5, step, numbers.data());
      kernels().decode_codes(codes, positions, some.size(), 9, entries.data());
      kernels().scale_codes(codes, positions, some.size(), 1 / 7.0, 3.5 / 7, scaled.data());
      for (size_t i = 0; i < some.size(); ++i) {
        const uint64_t code = values_[positions == nullptr ? i : positions[i]];
        ASSERT_EQ(numbers[i], static_cast<int64_t>(code * step) - 5);
        ASSERT_EQ(entries[i], code + 9);
        ASSERT_EQ(scaled[i], (code + 3) / 7);
      }
    }
  }
}

TEST_P(KernelTest, ConvertsAndFlagsNumbers) {
  std::vector<int64_t> numbers(101 * width());
  for (int64_t& number : numbers) number = static_cast<int64_t>(random_()) >> (14 + random_() % 49);
  std::vector<double> doubles(numbers.size());
  std::vector<uint8_t> flags(numbers.size());
  kernels().unscale(numbers.data(), numbers.size(), 100, doubles.data());
  EXPECT_FALSE(kernels().flag_equal(numbers.data(), numbers.size(), INT64_MAX, flags.data()));
  EXPECT_TRUE(kernels().flag_equal(numbers.data(), numbers.size(), numbers.back(), flags.data()));
  for (size_t i = 0; i < numbers.size(); ++i) {
    ASSERT_EQ(doubles[i], static_cast<double>(numbers[i]) / 100);
    ASSERT_EQ(flags[i], numbers[i] == numbers.back());
  }
}

TEST_P(KernelTest, CombinesAndLooksUpSlots) {
  std::vector<uint32_t> high(77 * width());
  std::vector<uint32_t> low(high.size());
  std::vector<uint32_t> table(30 * 11);
  for (uint32_t& digit : high) digit = random_() % 30;
  for (uint32_t& digit : low) digit = random_() % 11;
  for (uint32_t& entry : table) entry = random_();
  std::vector<uint32_t> slots = high;
  std::vector<uint32_t> found(slots.size());
  kernels().add_digit(slots.data(), low.data(), low.size(), 11, slots.data());
  const uint32_t most = kernels().look_up(slots.data(), slots.size(), table.data(), found.data());
  for (size_t i = 0; i < slots.size(); ++i) ASSERT_EQ(found[i], table[high[i] * 11 + low[i]]);
  EXPECT_EQ(most, *std::max_element(found.begin(), found.end()));
}

TEST_P(KernelTest, PadsAndJoinsTexts) {
  std::vector<std::string> texts(50);
  for (size_t size = 0; size < texts.size(); ++size) {
    std::generate_n(std::back_inserter(texts[size]), size, [&] { return random_(); });
  }
  std::vector<std::string_view> views(texts.begin(), texts.end());
  views[0] = {};
  std::vector<PaddedText> padded(views.size());
  EXPECT_TRUE(kernels().pad_texts(views.data(), PaddedText::kMostBytes + 1, padded.data()));
  EXPECT_FALSE(kernels().pad_texts(views.data(), views.size(), padded.data()));
  for (size_t size = 0; size < texts.size(); ++size) {
    std::string expected = size <= PaddedText::kMostBytes ? texts[size] : "";
    expected.resize(PaddedText::kMostBytes);
    EXPECT_EQ(std::string(padded[size].bytes, PaddedText::kMostBytes), expected);
    EXPECT_EQ(padded[size].size, std::min<size_t>(size, PaddedText::kTooLong));
  }

  std::ranges::shuffle(texts, random_);
  views.assign(texts.begin(), texts.end());
  const std::string all = std::accumulate(texts.begin(), texts.end(), std::string());
  std::vector<char> joined(all.size() + kJoinSlack);
  kernels().join_texts(views.data(), views.size(), joined.data(), views.data());
  EXPECT_EQ(std::string(joined.data(), all.size()), all);
  EXPECT_TRUE(std::ranges::equal(views, texts));
  EXPECT_EQ(views.front().data(), joined.data());
}

TEST_P(KernelTest, Reduces) {
  std::vector<int64_t> numbers(123 * width());
  for (int64_t& number : numbers) number = static_cast<int64_t>(random_());
  EXPECT_TRUE(kernels().sum(numbers.data(), numbers.size()) ==
              std::accumulate(numbers.begin(), numbers.end(), Int128{0}));
  const auto [least, most] = ExtremesOf(std::get<0>(GetParam()), numbers.data(), numbers.size());
  EXPECT_EQ(least, *std::min_element(numbers.begin(), numbers.end()));
  EXPECT_EQ(most, *std::max_element(numbers.begin(), numbers.end()));

  const std::vector<double> doubles(numbers.begin(), numbers.end());
  const double sum = kernels().sum_floats(doubles.data(), doubles.size());
  EXPECT_NEAR(sum, std::accumulate(doubles.begin(), doubles.end(), 0.0), 1e8);
  EXPECT_EQ(sum, KernelsFor(InstructionSet::kBaseline).sum_floats(doubles.data(), doubles.size()));
}

INSTANTIATE_TEST_SUITE_P(All, KernelTest,
                         ::testing::Combine(::testing::Values(InstructionSet::kBaseline,
                                                              InstructionSet::kAvx2,
                                                              InstructionSet::kAvx512),
                                            ::testing::Values(1, 2, 4, 8)));

}  // namespace
}  // namespace quern::internal::simd
