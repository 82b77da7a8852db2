#include "sketch/exponential_buckets.h"

#include <cmath>
#include <numeric>

#include "base/integer.h"

namespace quern::internal {
namespace {

using bucket_detail::kCellBits;
using bucket_detail::kFractionBits;
using bucket_detail::kLogBits;
using bucket_detail::kOctave;

// A boundary is the product of two powers from tables, one for each half of its index's bits.
constexpr int kHalfScale = kFinestBucketScale / 2;
constexpr size_t kTableBuckets = size_t{1} << kHalfScale;

// A number from 1 to below 2, with 63 bits after the point.
using FixedPoint = uint64_t;
constexpr FixedPoint kFixedOne = uint64_t{1} << 63;

constexpr FixedPoint FixedProduct(FixedPoint a, FixedPoint b) {
  return static_cast<FixedPoint>((UInt128{a} * b + kFixedOne / 2) >> 63);
}

// 2^(2^-scale), for a scale of at least 1, by repeated square roots.
constexpr FixedPoint BaseOfScale(int scale) {
  const UInt128 square = scale == 1 ? UInt128{1} << 127 : UInt128{BaseOfScale(scale - 1)} << 63;
  FixedPoint root = 0;
  for (uint64_t bit = kFixedOne; bit != 0; bit >>= 1) {
    if (UInt128{root | bit} * (root | bit) <= square) root |= bit;
  }
  return root;
}

// Each is a product of at most ten roots, so that rounding errors stay far below a double's last
// bit.
constexpr std::array<FixedPoint, kTableBuckets> PowersOfBase(int scale) {
  std::array<FixedPoint, kTableBuckets> powers = {kFixedOne};
  for (size_t known = 1; known < kTableBuckets; known *= 2) {
    const FixedPoint factor = BaseOfScale(scale--);
    for (size_t i = 0; i < known; ++i) powers[known + i] = FixedProduct(powers[i], factor);
  }
  return powers;
}

constexpr auto kCoarsePowers = PowersOfBase(kHalfScale);
constexpr auto kFinePowers = PowersOfBase(kFinestBucketScale);

// Squaring a number doubles its logarithm, which brings the next bit before the point.
constexpr uint32_t FixedLog(FixedPoint number) {
  uint32_t log = 0;
  for (int bit = 0; bit < kLogBits; ++bit) {
    const UInt128 square = UInt128{number} * number;
    const auto is_past_two = static_cast<uint32_t>(square >> 127);
    number = static_cast<FixedPoint>(square >> (63 + is_past_two));
    log = 2 * log + is_past_two;
  }
  return log;
}

}  // namespace

constinit const std::array<uint32_t, (1 << kCellBits) + 1> bucket_detail::kLogs = [] {
  std::array<uint32_t, (1 << kCellBits) + 1> logs = {};
  for (uint64_t i = 0; i + 1 < logs.size(); ++i)
    logs[i] = FixedLog(kFixedOne + (i << (63 - kCellBits)));
  logs.back() = uint32_t{1} << kLogBits;
  return logs;
}();

uint64_t bucket_detail::UnusualPosition(uint64_t magnitude) {
  if (magnitude == 0) return 0;
  if (magnitude >= kOctave) return (1024 + kBucketBias) * kOctave;
  const int shift = std::countl_zero(magnitude) - std::countl_zero(kOctave);
  return (magnitude << shift) + (kBucketBias - 1023 - shift) * kOctave - 1;
}

uint64_t bucket_detail::FirstPosition(uint64_t key, int scale) {
  const uint64_t finest = key << (kFinestBucketScale - scale);
  const FixedPoint boundary = FixedProduct(kCoarsePowers[finest / kTableBuckets % kTableBuckets],
                                           kFinePowers[finest % kTableBuckets]);
  return (key >> scale) * kOctave + ((boundary - kFixedOne) >> (63 - kFractionBits));
}

double BucketMiddle(int64_t key, int scale) {
  if (key == 0) return 0;
  const uint64_t biased = key < 0 ? ~key : key;
  const uint64_t position = std::midpoint(bucket_detail::FirstPosition(biased, scale),
                                          bucket_detail::FirstPosition(biased + 1, scale));
  const int exponent = static_cast<int>(position / kOctave) - kBucketBias;
  const double middle =
      std::ldexp(static_cast<double>(kOctave + position % kOctave), exponent - kFractionBits);
  return key < 0 ? -middle : middle;
}

}  // namespace quern::internal
