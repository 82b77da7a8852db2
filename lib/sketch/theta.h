// Theta sketches: distinct counts of sets, and of their intersections and differences.
#pragma once

#include <vector>

#include "sketch/digest.h"
#include "sketch/hash_set.h"
#include "sketch/sketch.h"

namespace quern::internal {

// Every hash of a set that is below theta. Hashes have 63 bits.
struct ThetaSample {
  static constexpr uint64_t kWhole = INT64_MAX;

  uint64_t theta = kWhole;
  std::vector<uint64_t> hashes;  // Ascending.

  static ThetaSample Read(std::string_view stored);
  void Write(ByteWriter& out) const;

  double Estimate() const;
  EstimateBounds Bounds(int64_t sigmas) const;
  bool empty() const { return theta == kWhole && hashes.empty(); }
};

// Keeps every hash below the lesser theta, so it may be as large as both together.
ThetaSample Union(const ThetaSample& a, const ThetaSample& b);
ThetaSample Intersection(const ThetaSample& a, const ThetaSample& b);
ThetaSample Difference(const ThetaSample& a, const ThetaSample& b);

// Its sample is the 2^lg_k least hashes, with the next as theta, whatever order they came in.
class Theta {
 public:
  static constexpr SketchSizes kSizes = {"the lgK of a Theta sketch", 4, 12, 26};

  explicit Theta(int64_t lg_k) : lg_k_(static_cast<uint8_t>(kSizes.Check(lg_k))) {}
  // The stored form has no size. It is the usual one, or as much larger as the sample needs.
  static Theta Read(std::string_view stored);

  bool AddInPlace(Digest digest) const { return digest.first >> 1 >= theta_; }
  void Add(Digest digest) { AddHash(digest.first >> 1); }
  const void* PlaceOf(Digest digest) const { return hashes_.PlaceOf(digest.first >> 1); }
  void Merge(std::string_view stored);
  void Write(ByteWriter& out) const;

  ThetaSample Sample() const;

  bool empty() const { return theta_ == ThetaSample::kWhole && hashes_.size() == 0; }
  size_t Bytes() const { return hashes_.Bytes(); }

 private:
  size_t k() const { return size_t{1} << lg_k_; }
  void AddHash(uint64_t hash) {
    if (hash == 0 || hash >= theta_) return;
    hashes_.Insert(hash);
    if (hashes_.size() == 2 * k()) Trim();
  }
  // The sample, in no order.
  ThetaSample Least() const;
  void Trim();

  uint64_t theta_ = ThetaSample::kWhole;
  HashSet<uint64_t> hashes_;  // After a merge, some may be past theta.
  uint8_t lg_k_;
};

}  // namespace quern::internal
