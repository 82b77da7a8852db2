// ALP (Afroozeh, Kuffo and Boncz), for doubles that mostly have few decimal digits: those digits as
// integers in a patched frame, and the codes of the other doubles as exceptions. A column without
// any such other double needs none of this, since Coding::Kind::kScaled makes the digits its codes.
#include <limits>
#include <optional>

#include "base/exact_divisor.h"
#include "column/physical.h"
#include "segment/encoding/frame.h"
#include "simd/packed_codes.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

bool IsNullRow(uint64_t code, const BlockFormat& format) {
  return format.low + code == format.coding.null_code;
}

// Nothing unless they give the double back exactly.
std::optional<int64_t> DigitsOf(uint64_t code, double divisor, const BlockFormat& format) {
  const double value = FromOrderedBits(format.coding.NumberOf(format.low + code));
  if (IsNullRow(code, format) || !IsScaledExactly(value, divisor)) return std::nullopt;
  return static_cast<int64_t>(Scaled(value, divisor));
}

struct AlpChoice {
  int exponent = 0;
  double bits_per_row = std::numeric_limits<double>::infinity();
};

AlpChoice ChooseExponent(const uint64_t* codes, size_t rows, const BlockFormat& format) {
  constexpr size_t kStep = 4;  // A quarter of the usual sample is enough to find the digits.
  constexpr double kExceptionBits = 80;
  AlpChoice best;
  for (int exponent = 0; exponent <= kLargestPowerOfTen; ++exponent) {
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    double exceptions = 0;
    for (size_t i = 0; i < kSampledRows; i += kStep) {
      const uint64_t code = codes[SampledRow(i, rows)];
      if (const std::optional<int64_t> digits = DigitsOf(code, PowerOfTen(exponent), format)) {
        least = std::min(least, *digits);
        greatest = std::max(greatest, *digits);
      } else if (!IsNullRow(code, format)) {
        exceptions += kStep;
      }
    }
    const double size = (least < greatest ? simd::PackedBits(greatest - least) : 0) +
                        kExceptionBits * exceptions / kSampledRows;
    if (size < best.bits_per_row) best = {exponent, size};
  }
  return best;
}

bool SuitsAlp(const BlockFormat& format) {
  return format.coding.kind == Coding::Kind::kFloatBits && format.width == sizeof(uint64_t);
}

double CostOfAlp(const void* codes, size_t rows, const BlockFormat& format) {
  constexpr double kDecodingCost = 12;
  if (!SuitsAlp(format)) return std::numeric_limits<double>::infinity();
  return ChooseExponent(static_cast<const uint64_t*>(codes), rows, format).bits_per_row +
         kDecodingCost;
}

void EncodeAlp(const void* page, size_t rows, const BlockFormat& format, ByteWriter& out) {
  const auto* codes = static_cast<const uint64_t*>(page);
  const int exponent = ChooseExponent(codes, rows, format).exponent;
  std::vector<int64_t> digits(rows);
  std::vector<uint32_t> without_digits;
  std::optional<int64_t> greatest;
  for (uint32_t row = 0; row < rows; ++row) {
    if (const std::optional<int64_t> exact = DigitsOf(codes[row], PowerOfTen(exponent), format)) {
      digits[row] = *exact;
      greatest = std::max(greatest.value_or(*exact), *exact);
    } else {
      without_digits.push_back(row);
    }
  }
  // These digits stand for NULL, and lie under the exceptions too.
  const int64_t null_digits = greatest.value_or(0) + 1;
  for (const uint32_t row : without_digits) digits[row] = null_digits;
  std::erase_if(without_digits, [&](uint32_t row) { return IsNullRow(codes[row], format); });

  std::array<int64_t, kSampledRows> sample;
  for (size_t i = 0; i < kSampledRows; ++i) sample[i] = digits[SampledRow(i, rows)];
  out.Fixed<uint8_t>(exponent);
  out.Signed(null_digits);
  WriteFrame(ChooseFrame(sample, sizeof(int64_t)), {digits.data(), sizeof(int64_t)}, rows,
             format.instruction_set, out);
  WriteExceptions(without_digits, {codes, sizeof(uint64_t)}, out);
}

void DecodeAlp(ByteReader& in, size_t rows, const BlockFormat& format, void* out) {
  const auto exponent = in.Fixed<uint8_t>();
  in.Expect(SuitsAlp(format) && exponent <= kLargestPowerOfTen, "a page of doubles is malformed");
  const auto null_digits = static_cast<uint64_t>(in.Signed());
  ReadFrame(in, rows, sizeof(uint64_t), format.instruction_set, out);
  const auto code_of = [=, divisor = PowerOfTen(exponent), step = ExactDivisor(format.coding.step),
                        lowest = static_cast<uint64_t>(format.coding.NumberOf(format.low)),
                        null_code = format.span](uint64_t digits) {
    // Before AVX-512 nothing converts 64-bit integers. Added to the bits of 1.5 * 2^52, a small one
    // lands in the mantissa.
    const double scaled = std::bit_cast<double>(digits + std::bit_cast<uint64_t>(0x1.8p52));
    const uint64_t code = step.Quotient(OrderedBits((scaled - 0x1.8p52) / divisor) - lowest);
    return digits == null_digits ? null_code : code;
  };
  auto* codes = static_cast<uint64_t*>(out);
  simd::Transform(format.instruction_set, codes, rows, codes, code_of);
  ApplyExceptions(in, rows, sizeof(uint64_t), out);
}

}  // namespace

const Codec kAlpCodec = {CostOfAlp, EncodeAlp, DecodeAlp};

}  // namespace quern::internal
