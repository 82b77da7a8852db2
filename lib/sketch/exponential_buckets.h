// The buckets of OpenTelemetry's exponential histograms and Prometheus' native ones. At a scale s,
// the base is 2^(2^-s), and bucket i holds the magnitudes above base^i and up to base^(i + 1).
//
// A bucket's key orders the buckets of both signs as their values are ordered. It is 0 for zero,
// i + kBucketBias * 2^s for a positive value, and the complement of that for a negative one.
// Shifting a key right by one bit gives the key at the next coarser scale.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace quern::internal {

constexpr int kFinestBucketScale = 20;
// Makes the key of the least subnormal number positive.
constexpr int kBucketBias = 1076;

// Buckets are found by integer arithmetic, as the last bits of std::log2 vary between machines.
namespace bucket_detail {

constexpr int kFractionBits = 52;
constexpr uint64_t kOctave = uint64_t{1} << kFractionBits;
constexpr int kCellBits = 11;
constexpr int kLogBits = 31;
// Interpolating in kLogs gives a logarithm that is too low by less than this, and never too high.
constexpr uint64_t kLogError = 100;

// log2(1 + i / 2^kCellBits), rounded down to kLogBits bits after the point.
extern const std::array<uint32_t, (1 << kCellBits) + 1> kLogs;

// The position of zero, infinity or a subnormal number.
uint64_t UnusualPosition(uint64_t magnitude);
// The least position in the bucket with this positive key.
uint64_t FirstPosition(uint64_t key, int scale);

}  // namespace bucket_detail

// `value` is not NaN, and `scale` is from 0 to kFinestBucketScale. Each infinity has a bucket of
// its own, next to that of the greatest finite magnitude.
[[gnu::always_inline]] inline int64_t BucketKey(double value, int scale) {
  using namespace bucket_detail;
  const uint64_t magnitude = std::bit_cast<uint64_t>(value) << 1 >> 1;
  // A position is the bits of the magnitude with kBucketBias as the exponent's bias, less one
  // because a bucket includes its upper boundary.
  uint64_t position = magnitude + (kBucketBias - 1023) * kOctave - 1;
  if (magnitude - kOctave >= 2046 * kOctave) [[unlikely]]
    position = UnusualPosition(magnitude);

  const uint64_t cell = position % kOctave >> (kFractionBits - kCellBits);
  const uint64_t part = static_cast<uint32_t>(position >> (kFractionBits - kCellBits - 32));
  const uint64_t log = (position / kOctave << kLogBits) + kLogs[cell] +
                       ((kLogs[cell + 1] - kLogs[cell]) * part >> 32);
  uint64_t key = (log + kLogError) >> (kLogBits - scale);
  if (key != log >> (kLogBits - scale)) [[unlikely]]
    key -= position < FirstPosition(key, scale);
  return static_cast<int64_t>(key) ^ -int64_t{value < 0};
}

// The value halfway between the bucket's boundaries.
double BucketMiddle(int64_t key, int scale);

}  // namespace quern::internal
