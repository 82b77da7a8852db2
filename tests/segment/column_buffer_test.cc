#include "segment/column_buffer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace quern::internal {
namespace {

constexpr size_t kChunkRows = 300;

CodedColumn Code(const std::vector<double>& values, InstructionSet set) {
  ColumnBuffer buffer(TypeId::kDouble, set);
  std::vector<uint32_t> chunks;
  for (size_t first = 0; first < values.size(); first += kChunkRows) {
    Vector chunk = Vector::Flat(TypeId::kDouble, kChunkRows);
    std::copy_n(&values[first], kChunkRows, chunk.mutable_values<double>());
    buffer.Append(chunks.emplace_back(chunks.size()), chunk);
  }
  return buffer.Finish(chunks, values.size());
}

TEST(ColumnBuffer, ScalesDoublesOnlyIfAllComeBackExactly) {
  std::mt19937_64 random(9);
  for (int round = 0; round < 400; ++round) {
    const InstructionSet set =
        std::min(static_cast<InstructionSet>(round % 3), BestInstructionSet());
    const double divisor = Coding{.exponent = static_cast<uint8_t>(random() % 10)}.divisor();
    const uint64_t unused_bits = 14 + random() % 40;
    const int64_t step = round % 2 == 0 ? 1 : 15;
    std::vector<double> values(3 * kChunkRows);
    for (double& value : values) {
      const int64_t number = static_cast<int64_t>(random()) >> unused_bits;
      value = static_cast<double>(number - number % step) / divisor;
    }
    const CodedColumn coded = Code(values, set);
    ASSERT_EQ(coded.coding.kind, Coding::Kind::kScaled) << round;
    coded.codes.With([&](const auto* codes) {
      for (size_t row = 0; row < values.size(); ++row) {
        ASSERT_EQ(static_cast<double>(coded.coding.NumberOf(codes[row])) / coded.coding.divisor(),
                  values[row])
            << round;
      }
    });

    for (const double odd : {-0.0, 1e-10, 0x1p50, -0x1.8p52, HUGE_VAL, std::nan("")}) {
      std::vector<double> spoiled = values;
      spoiled[random() % spoiled.size()] = odd;
      ASSERT_NE(Code(spoiled, set).coding.kind, Coding::Kind::kScaled) << round << ' ' << odd;
    }
  }
}

}  // namespace
}  // namespace quern::internal
