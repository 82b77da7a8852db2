// Round trips through each encoding of blocks, between every two instruction sets.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "segment/column_buffer.h"
#include "segment/encoding/block_encoding.h"

namespace quern::internal {
namespace {

using CodeOfRow = std::function<uint64_t(size_t)>;

// Some rows' codes, as a block would hold them.
struct TestBlock {
  TestBlock(size_t rows, const CodeOfRow& code_of, Coding given = {}) : rows(rows), coding(given) {
    std::vector<uint64_t> codes(rows);
    for (size_t row = 0; row < rows; ++row) codes[row] = code_of(row);
    span = std::max<uint64_t>(1, std::ranges::max(codes));
    codes.resize(CeilDiv(rows, simd::kGroupRows) * simd::kGroupRows);
    plain = PackedNumbers(codes.size(), span);
    plain.With([&](auto* out) { std::ranges::copy(codes, out); });
  }

  BlockFormat FormatFor(InstructionSet set) const { return {coding, 0, span, plain.width(), set}; }

  bool ComesBackFrom(EncodedBlock encoded, InstructionSet set) const {
    const size_t groups = CeilDiv(rows, simd::kGroupRows);
    std::vector<char> decoded(groups * simd::kGroupRows * plain.width(), 'x');
    std::string& bytes = encoded.pages.bytes;
    if (encoded.encoding == Encoding::kPacked) {
      const int bits = simd::PackedBits(span);
      bytes.resize(simd::PackedBytes(rows, bits) + simd::kPackedSlack);
      simd::KernelsFor(set).packing->unpack({bytes.data(), bits}, groups, decoded.data());
    } else {
      bytes.append(simd::kPackedSlack, 'x');
      // Backwards, since a page must leave the rows after it alone.
      for (size_t page = encoded.pages.page_ends.size(); page-- > 0;) {
        const size_t start = page == 0 ? 0 : encoded.pages.page_ends[page - 1];
        const size_t first = page << encoded.page_shift;
        ByteReader in({&bytes[start], encoded.pages.page_ends[page] - start}, "a page");
        DecodePage(encoded.encoding, in, std::min(rows - first, size_t{1} << encoded.page_shift),
                   FormatFor(set), &decoded[first * plain.width()]);
        EXPECT_EQ(in.remaining(), 0);
      }
    }
    return std::memcmp(decoded.data(), plain.data(), rows * plain.width()) == 0;
  }

  size_t rows;
  Coding coding;
  uint64_t span;
  PackedNumbers plain;
};

class EncodingTest : public ::testing::Test {
 protected:
  InstructionSet AnySet() {
    return static_cast<InstructionSet>(random_() % (static_cast<size_t>(BestInstructionSet()) + 1));
  }
  size_t AnyRows() { return 1 + random_() % (random_() % 4 == 0 ? 20000 : 1500); }

  // Random, in runs, rising, falling or nearly constant, with or without outliers.
  CodeOfRow AnyShape() {
    const uint64_t mask = simd::LowBits(1 + random_() % 64);
    const uint64_t stride = random_() & mask >> random_() % 64;
    const size_t shape = random_() % 5;
    const size_t outlier_in = 1 + random_() % 300;
    return [=, this, last = random_()](size_t /*row*/) mutable {
      if (shape == 0 || (shape == 1 && random_() % outlier_in == 0)) last = random_();
      if (shape == 2) last += stride + random_() % 3;
      if (shape == 3) last -= stride;
      return (shape > 1 && random_() % outlier_in == 0 ? random_() : last) & mask;
    };
  }

  // The codes of doubles with `places` decimals, of which some are NULL or have no such digits.
  TestBlock Doubles(size_t rows, int places, size_t odd_in) {
    const std::array odd = {std::nan(""), -0.0, HUGE_VAL, -1e300, 1.0 / 3, 5e-324};
    const int64_t base = OrderedBits(-1e300);
    const Coding coding = {.kind = Coding::Kind::kFloatBits,
                           .base = base,
                           .null_code = static_cast<uint64_t>(OrderedBits(odd[0])) - base + 1};
    const auto code_of = [&](size_t row) -> uint64_t {
      if (row == 0 || random_() % 10 == 0) return coding.null_code;
      const double price = (static_cast<double>(random_() % 100000) - 500) / PowerOfTen(places);
      const double value = random_() % odd_in == 0 ? odd[random_() % odd.size()] : price;
      return static_cast<uint64_t>(OrderedBits(value)) - base;
    };
    return {rows, code_of, coding};
  }

  void ExpectRoundTrip(const TestBlock& block, Encoding encoding) {
    const auto encode = [&] {
      return EncodeBlockAs(encoding, block.plain.data(), block.rows, block.FormatFor(AnySet()));
    };
    const EncodedBlock encoded = encode();
    EXPECT_TRUE(encode().pages.bytes == encoded.pages.bytes);
    EXPECT_TRUE(block.ComesBackFrom(encoded, AnySet()))
        << "encoding " << static_cast<int>(encoding) << ", rows " << block.rows;
  }

  // Returns the bits that a row takes.
  static double ExpectChosen(Encoding expected, const TestBlock& block) {
    const InstructionSet set = BestInstructionSet();
    const EncodedBlock encoded = EncodeBlock(block.plain.data(), block.rows, block.FormatFor(set));
    EXPECT_EQ(encoded.encoding, expected);
    EXPECT_TRUE(block.ComesBackFrom(encoded, set));
    return 8 * static_cast<double>(encoded.pages.bytes.size()) / static_cast<double>(block.rows);
  }

  std::mt19937_64 random_{4};
};

TEST_F(EncodingTest, AnyCodesComeBackFromEachEncoding) {
  for (int trial = 0; trial < 150; ++trial) {
    const TestBlock block(AnyRows(), AnyShape());
    for (const Encoding encoding :
         {Encoding::kPacked, Encoding::kRuns, Encoding::kPatched, Encoding::kDelta}) {
      ExpectRoundTrip(block, encoding);
    }
  }
}

TEST_F(EncodingTest, AnyDoublesComeBackFromAlp) {
  for (int trial = 0; trial < 40; ++trial) {
    ExpectRoundTrip(Doubles(AnyRows(), trial % 19, 1 + random_() % 50), Encoding::kAlp);
  }
}

TEST_F(EncodingTest, ABlockTakesLittleMoreThanItsCodesNeed) {
  const auto block_of = [](const CodeOfRow& code_of) { return TestBlock(kBlockRows, code_of); };
  EXPECT_EQ(ExpectChosen(Encoding::kPacked, block_of([&](size_t) { return random_() % 2000; })),
            11);
  EXPECT_LT(ExpectChosen(Encoding::kRuns, block_of([](size_t row) { return row / 700; })), 0.1);
  EXPECT_LT(ExpectChosen(Encoding::kDelta, block_of([](size_t row) { return row % 5000 * 77; })),
            0.1);
  const auto with_outliers = [&](size_t) {
    return random_() % (random_() % 50 == 0 ? 1 << 30 : 60);
  };
  EXPECT_LT(ExpectChosen(Encoding::kPatched, block_of(with_outliers)), 8.5);
  EXPECT_LT(ExpectChosen(Encoding::kAlp, Doubles(kBlockRows, 2, 200)), 19);
}

}  // namespace
}  // namespace quern::internal
