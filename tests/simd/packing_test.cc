// The packing kernels of every instruction set that this processor has, against the layout as
// docs/segment-format.md gives it, a bit at a time.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "simd/kernels.h"
#include "simd/packed_codes.h"

namespace quern::internal::simd {
namespace {

class PackingTest : public ::testing::TestWithParam<InstructionSet> {
 protected:
  static constexpr size_t kGroups = 5;
  static constexpr size_t kRows = kGroups * kGroupRows;

  void SetUp() override {
    if (GetParam() > BestInstructionSet()) GTEST_SKIP() << "not on this processor";
  }

  const Packing& packing() const { return *KernelsFor(GetParam()).packing; }

  // Calls `check` with random codes of each width. They start at an odd address.
  template <typename Check>
  void ForEachWidth(Check check) {
    for (int bits = 1; bits <= 64; bits += bits == 56 ? 8 : 1) {
      SCOPED_TRACE(bits);
      codes_.resize(kRows);
      for (uint64_t& code : codes_) {
        code = (random_() % 4 == 0 ? 0 - random_() % 2 : random_()) & LowBits(bits);
      }
      std::vector<char> bytes(1 + PackedBytes(kRows, bits) + kPackedSlack);
      for (size_t row = 0; row < kRows; ++row) {
        for (int bit = 0; bit < bits; ++bit) {
          const size_t place = PlaceOf(row, bit, bits);
          bytes[1 + place / 8] |= static_cast<char>((codes_[row] >> bit & 1) << place % 8);
        }
      }
      check(PackedCodes{bytes.data() + 1, bits});
    }
  }

  static size_t PlaceOf(size_t row, int bit, int bits) {
    if (bits > 16) return row * bits + bit;
    const size_t lane_bits = bits <= 8 ? 8 : 16;
    const size_t lanes = 512 / lane_bits;
    const size_t in_lane = row % 512 / lanes * bits + bit;
    return (row / 512 * bits + in_lane / lane_bits) * 512 + row % lanes * lane_bits +
           in_lane % lane_bits;
  }

  static std::vector<uint64_t> Widened(const std::vector<uint64_t>& plain, size_t width,
                                       size_t count) {
    return WithCodes({plain.data(), width}, [&](const auto* codes) {
      return std::vector<uint64_t>(codes, codes + count);
    });
  }

  std::mt19937_64 random_{3};
  std::vector<uint64_t> codes_;
};

TEST_P(PackingTest, Packs) {
  ForEachWidth([&](PackedCodes expected) {
    std::vector<char> plain(kRows * expected.width());
    for (size_t row = 0; row < kRows; ++row) {
      std::memcpy(&plain[row * expected.width()], &codes_[row], expected.width());
    }
    const size_t size = PackedBytes(kRows, expected.bits);
    std::vector<char> packed(size + kPackedSlack, 'x');
    packing().pack(plain.data(), kGroups, expected.bits, packed.data());
    EXPECT_TRUE(std::equal(expected.data, expected.data + size, packed.begin()));
  });
}

TEST_P(PackingTest, UnpacksAndGathersNoCodeAboveTheGreatest) {
  ForEachWidth([&](PackedCodes packed) {
    for (const uint64_t greatest : {~uint64_t{0}, LowBits(packed.bits) / 3 * 2}) {
      packed.greatest = greatest;
      for (uint64_t& code : codes_) code = std::min(code, greatest);
      std::vector<uint64_t> plain(kRows);
      packing().unpack(packed, kGroups, plain.data());
      EXPECT_EQ(Widened(plain, packed.width(), kRows), codes_);

      std::vector<uint16_t> positions;
      std::vector<uint64_t> expected;
      for (size_t row = random_() % 3; row < kRows; row += 1 + random_() % 9) {
        positions.push_back(row);
        expected.push_back(codes_[row]);
        ASSERT_EQ(packed[row], codes_[row]);
      }
      packing().gather(packed, positions.data(), positions.size(), plain.data());
      EXPECT_EQ(Widened(plain, packed.width(), positions.size()), expected);
    }
  });
}

TEST_P(PackingTest, MasksRanges) {
  ForEachWidth([&](PackedCodes packed) {
    for (int trial = 0; trial < 4; ++trial) {
      const auto [low, high] = std::minmax(codes_[random_() % kRows], codes_[random_() % kRows]);
      std::vector<uint64_t> expected(kRows / 64);
      for (size_t row = 0; row < kRows; ++row) {
        expected[row / 64] |= uint64_t{low <= codes_[row] && codes_[row] <= high} << row % 64;
      }
      std::vector<uint64_t> mask(kRows / 64, random_());
      packing().mask_range(packed, kGroups, low, high, mask.data());
      EXPECT_EQ(mask, expected);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(EverySet, PackingTest,
                         ::testing::Values(InstructionSet::kBaseline, InstructionSet::kAvx2,
                                           InstructionSet::kAvx512));

}  // namespace
}  // namespace quern::internal::simd
