// HyperLogLog: the number of distinct values.
#pragma once

#include <algorithm>
#include <vector>

#include "sketch/digest.h"
#include "sketch/hash_set.h"
#include "sketch/sketch.h"

namespace quern::internal {

// A value's coupon is 26 bits of its hash, the low lg_k of which pick a register, and above them
// the rank that it would put in that register. A sketch keeps the coupons themselves while they are
// few. Its bytes depend only on lg_k and the set of values.
class Hll {
 public:
  static constexpr SketchSizes kSizes = {"the lgK of a HyperLogLog sketch", 4, 12, 21};

  explicit Hll(int64_t lg_k) : lg_k_(static_cast<uint8_t>(kSizes.Check(lg_k))) {}
  static Hll Read(std::string_view stored);

  bool AddInPlace(Digest digest) {
    if (registers_.empty()) return false;
    uint8_t& held = registers_[digest.first & (registers_.size() - 1)];
    // Whether its rank is higher. Counting zeros is slow on some processors, and seldom needed.
    if ((digest.second | 2) <= UINT64_MAX >> held) [[unlikely]] {
      held = static_cast<uint8_t>(RankOf(digest));
    }
    return true;
  }
  // A digest whose second half is greater than this changes no register. Takes a pass over them.
  uint64_t GreatestUsefulDigest() const {
    return registers_.empty() ? UINT64_MAX : UINT64_MAX >> std::ranges::min(registers_);
  }
  void Add(Digest digest) {
    if (!AddInPlace(digest)) AddCoupon(CouponOf(digest));
  }
  const void* PlaceOf(Digest digest) const {
    if (registers_.empty()) return coupons_.PlaceOf(CouponOf(digest));
    return &registers_[digest.first & (registers_.size() - 1)];
  }
  void Merge(std::string_view stored);
  void Write(ByteWriter& out) const;

  double Estimate() const;
  EstimateBounds Bounds(int64_t sigmas) const;

  bool empty() const { return registers_.empty() && coupons_.size() == 0; }
  size_t Bytes() const { return registers_.capacity() + coupons_.Bytes(); }

 private:
  struct Header;
  // How many registers have each value.
  using Histogram = std::array<uint32_t, 64>;

  static constexpr int kSlotBits = 26;
  static constexpr uint32_t kSlotMask = (1 << kSlotBits) - 1;
  static constexpr size_t kMostListed = 7;

  static uint32_t RankOf(Digest digest) { return std::countl_zero(digest.second | 2) + 1; }
  static uint32_t CouponOf(Digest digest) {
    return RankOf(digest) << kSlotBits | (digest.first & kSlotMask);
  }

  void Offer(uint64_t slot, uint32_t rank) {
    uint8_t& held = registers_[slot & (registers_.size() - 1)];
    if (rank > held) held = static_cast<uint8_t>(rank);
  }
  void AddCoupon(uint32_t coupon);
  // The number of coupons at which other readers of the format expect the switch to registers.
  size_t MostCoupons() const { return lg_k_ < 8 ? kMostListed : size_t{3} << (lg_k_ - 5); }
  void UseRegisters();
  void ShrinkTo(uint8_t lg_k);
  Histogram CountRegisters() const;
  static double EstimateFrom(const Histogram& histogram, size_t registers);

  void MergeCoupons(const Header& header, SketchReader& in);
  void MergeRegisters(const Header& header, SketchReader& in);
  void MergeNibbles(const Header& header, size_t exceptions, SketchReader& in);
  void WriteCoupons(ByteWriter& out) const;
  void WriteRegisters(ByteWriter& out) const;

  std::vector<uint8_t> registers_;  // None while there are coupons.
  HashSet<uint32_t> coupons_;
  uint8_t lg_k_;
};

}  // namespace quern::internal
