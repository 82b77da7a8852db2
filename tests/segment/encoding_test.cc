#include "segment/encoding.h"

#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "segment/bit_packing.h"

namespace quern::internal {
namespace {

// The layout as docs/segment-format.md gives it, a bit at a time.
TEST(BitPacking, FollowsTheFormat) {
  std::mt19937 random(3);
  for (int bits = 0; bits < 8; ++bits) {
    for (const size_t count : {1, 63, 64, 65, 1000}) {
      const size_t stripe = (count + 63) / 64 * 8;
      std::string bytes(count, '\0');
      std::string expected(bits * stripe, '\0');
      for (size_t row = 0; row < count; ++row) {
        bytes[row] = static_cast<char>(random() % (1 << bits));
        for (int bit = 0; bit < bits; ++bit) {
          const size_t place = row / stripe * bits + bit;
          expected[place / 8 * stripe + row % stripe] |= (bytes[row] >> bit & 1) << place % 8;
        }
      }
      EXPECT_EQ(PackBits(bytes, bits), expected);
      std::string unpacked(8 * stripe, 'x');
      UnpackBits(expected.data(), count, bits, unpacked.data());
      EXPECT_EQ(unpacked.substr(0, count), bytes);
    }
  }
}

TEST(EncodeBlock, TakesLittleMoreThanItsCodesNeed) {
  constexpr size_t kRows = 65536;
  const auto bits_for_each = [](auto code_of) {
    std::vector<uint16_t> codes(kRows);
    for (size_t row = 0; row < kRows; ++row) codes[row] = code_of(row);
    const std::string bytes = Encoder(BestInstructionSet()).EncodeBlock({codes.data(), 2}, kRows);
    std::vector<uint16_t> decoded(kRows);
    ByteReader in(bytes, "a block");
    DecodeBlock(in, kRows, 2, 0xFFFF, decoded.data());
    EXPECT_EQ(decoded, codes);
    return 8.0 * static_cast<double>(bytes.size()) / kRows;
  };
  std::mt19937 random(4);
  EXPECT_LT(bits_for_each([&](size_t) { return random() % 2000; }), 11.01);
  EXPECT_LT(bits_for_each([&](size_t) { return random() % 50 == 0 ? 2000 : 0; }), 1.5);
  EXPECT_LT(bits_for_each([](size_t row) { return row * 7919 % 100; }), 0.1);
}

TEST(DecodeDictionary, TakesALargeOneInPiecesBetweenWhichItCanBeCancelled) {
  Vector texts = Vector::Flat(TypeId::kVarchar, 3000);
  for (size_t i = 0; i < texts.size(); ++i) {
    texts.mutable_values<std::string_view>()[i] =
        texts.arena().Copy(std::to_string(1000 + i) + std::string(500, 'x'));
  }
  const std::string bytes = Encoder(BestInstructionSet()).EncodeDictionary(texts);
  std::atomic<bool> cancelled = false;
  const auto decode = [&] {
    ByteReader in(bytes, "a dictionary");
    return DecodeDictionary(in, texts.type(), texts.size(), false, {.cancelled = &cancelled});
  };
  EXPECT_EQ(decode().Get(2999), texts.Get(2999));
  cancelled = true;
  EXPECT_THROW(decode(), Error);
}

}  // namespace
}  // namespace quern::internal
