#include "sketch/theta.h"

#include <cmath>
#include <iterator>

#include "base/integer.h"

namespace quern::internal {
namespace {

constexpr uint8_t kThetaPlainVersion = 3;
constexpr uint8_t kThetaPackedVersion = 4;
constexpr uint8_t kThetaReadOnlyFlag = 2;
constexpr uint8_t kThetaEmptyFlag = 4;
constexpr uint8_t kThetaCompactFlag = 8;
constexpr uint8_t kThetaOrderedFlag = 16;
// The low bits of the seed's own hash.
constexpr uint16_t kThetaSeedHash = 0x93CC;

struct ThetaHeader {
  uint8_t preamble_words;
  uint8_t version;
  SketchFamily family;
  uint8_t delta_bits;   // These two are 0
  uint8_t count_bytes;  // unless the hashes are packed.
  uint8_t flags;
  uint16_t seed_hash;
};

// A compact sketch in Apache DataSketches' format, checked. Its hashes are read where they lie,
// unless they are packed or out of order.
class StoredTheta {
 public:
  explicit StoredTheta(std::string_view bytes) {
    SketchReader in(bytes, SketchFamily::kTheta);
    const auto header = in.Fixed<ThetaHeader>();
    in.Expect(header.version == kThetaPlainVersion || header.version == kThetaPackedVersion,
              "its version is not 3 or 4");
    const size_t words = header.preamble_words & 63;
    in.Expect(words >= 1 && words <= (header.version == kThetaPlainVersion ? 3 : 2),
              "its preamble has a wrong length");
    if ((header.flags & kThetaEmptyFlag) != 0) {
      in.Raw(8 * (words - 1));
      in.ExpectEnd();
      return;
    }
    in.Expect(header.seed_hash == kThetaSeedHash, "it was hashed with a seed other than 9001");
    header.version == kThetaPlainVersion ? ReadPlain(header, words, in) : Unpack(header, words, in);
    in.ExpectEnd();

    bool ascending = true;
    uint64_t last = 0;
    for (size_t i = 0; i < hashes_.size(); last = hashes_[i++]) ascending &= hashes_[i] > last;
    in.Expect(ascending, "its hashes repeat or are out of order");
    in.Expect(last < theta_ && theta_ <= ThetaSample::kWhole, "its theta is out of range");
  }
  StoredTheta(const StoredTheta&) = delete;
  StoredTheta& operator=(const StoredTheta&) = delete;

  uint64_t theta() const { return theta_; }
  const StoredArray<uint64_t>& hashes() const { return hashes_; }

 private:
  void ReadPlain(const ThetaHeader& header, size_t words, SketchReader& in) {
    // Four bytes that readers ignore follow the count.
    const size_t count = words == 1 ? 1 : static_cast<uint32_t>(in.Fixed<uint64_t>());
    if (words == 3) theta_ = in.Fixed<uint64_t>();
    hashes_ = in.Array<uint64_t>(count);
    if ((header.flags & kThetaOrderedFlag) != 0) return;
    for (size_t i = 0; i < count; ++i) decoded_.push_back(hashes_[i]);
    SortNumbers<uint64_t>(decoded_);
    UseDecoded();
  }

  // The differences between neighbours, each in the same number of bits, highest bit first.
  void Unpack(const ThetaHeader& header, size_t words, SketchReader& in) {
    const size_t bits = header.delta_bits;
    in.Expect(bits >= 1 && bits <= 63 && header.count_bytes <= 4, "its packing is unknown");
    if (words == 2) theta_ = in.Fixed<uint64_t>();
    size_t count = 0;
    for (size_t i = 0; i < header.count_bytes; ++i) count |= size_t{in.Fixed<uint8_t>()} << 8 * i;
    const char* next = in.Raw(CeilDiv(count * bits, 8)).data();
    UInt128 window = 0;
    uint64_t hash = 0;
    for (size_t held = 0; decoded_.size() < count;) {
      for (; held < bits; held += 8) window = window << 8 | static_cast<uint8_t>(*next++);
      held -= bits;
      hash += static_cast<uint64_t>(window >> held) & ((uint64_t{1} << bits) - 1);
      decoded_.push_back(hash);
    }
    UseDecoded();
  }

  void UseDecoded() {
    hashes_ = StoredArray<uint64_t>(
        {reinterpret_cast<const char*>(decoded_.data()), decoded_.size() * sizeof(uint64_t)});
  }

  uint64_t theta_ = ThetaSample::kWhole;
  StoredArray<uint64_t> hashes_;
  std::vector<uint64_t> decoded_;
};

void WriteThetaPreamble(uint64_t theta, size_t count, ByteWriter& out) {
  const uint8_t words = theta < ThetaSample::kWhole ? 3 : count > 1 ? 2 : 1;
  const uint8_t empty = words == 1 && count == 0 ? kThetaEmptyFlag : 0;
  out.Fixed(ThetaHeader{
      .preamble_words = words,
      .version = kThetaPlainVersion,
      .family = SketchFamily::kTheta,
      .flags =
          static_cast<uint8_t>(kThetaReadOnlyFlag | kThetaCompactFlag | kThetaOrderedFlag | empty),
      .seed_hash = kThetaSeedHash,
  });
  if (words > 1) out.Fixed(uint64_t{count});
  if (words > 2) out.Fixed(theta);
}

double SampledFraction(uint64_t theta) {
  return static_cast<double>(theta) / static_cast<double>(ThetaSample::kWhole);
}

}  // namespace

ThetaSample ThetaSample::Read(std::string_view stored) {
  const StoredTheta sketch(stored);
  ThetaSample sample = {sketch.theta(), std::vector<uint64_t>(sketch.hashes().size())};
  for (size_t i = 0; i < sample.hashes.size(); ++i) sample.hashes[i] = sketch.hashes()[i];
  return sample;
}

void ThetaSample::Write(ByteWriter& out) const {
  WriteThetaPreamble(theta, hashes.size(), out);
  WriteArray(hashes.data(), hashes.size(), out);
}

double ThetaSample::Estimate() const {
  return static_cast<double>(hashes.size()) / SampledFraction(theta);
}

// The size of the sample is binomial; this is its score interval, which holds for small ones too.
EstimateBounds ThetaSample::Bounds(int64_t sigmas) const {
  const double z = CheckSigmas(sigmas);
  const double fraction = SampledFraction(theta);
  const auto count = static_cast<double>(hashes.size());
  const double v = z * z * (1 - fraction);
  const double spread = std::sqrt(v * count + v * v / 4);
  return {std::max(count, (count + v / 2 - spread) / fraction),
          (count + v / 2 + spread) / fraction};
}

ThetaSample Union(const ThetaSample& a, const ThetaSample& b) {
  ThetaSample either = {.theta = std::min(a.theta, b.theta)};
  std::ranges::set_union(a.hashes, b.hashes, std::back_inserter(either.hashes));
  either.hashes.erase(std::ranges::lower_bound(either.hashes, either.theta), either.hashes.end());
  return either;
}

ThetaSample Intersection(const ThetaSample& a, const ThetaSample& b) {
  if (a.empty() || b.empty()) return {};
  ThetaSample both = {.theta = std::min(a.theta, b.theta)};
  std::set_intersection(a.hashes.begin(), a.hashes.end(), b.hashes.begin(), b.hashes.end(),
                        std::back_inserter(both.hashes));
  return both;
}

ThetaSample Difference(const ThetaSample& a, const ThetaSample& b) {
  if (a.empty()) return {};
  ThetaSample rest = {.theta = std::min(a.theta, b.theta)};
  std::set_difference(a.hashes.begin(),
                      std::lower_bound(a.hashes.begin(), a.hashes.end(), rest.theta),
                      b.hashes.begin(), b.hashes.end(), std::back_inserter(rest.hashes));
  return rest;
}

Theta Theta::Read(std::string_view stored) {
  const size_t count = StoredTheta(stored).hashes().size();
  Theta sketch(std::clamp(std::countr_zero(std::bit_ceil(count)), kSizes.usual, kSizes.most));
  sketch.Merge(stored);
  return sketch;
}

void Theta::Merge(std::string_view stored) {
  const StoredTheta other(stored);
  theta_ = std::min(theta_, other.theta());
  const StoredArray<uint64_t>& hashes = other.hashes();
  for (size_t i = 0; i < hashes.size() && hashes[i] < theta_; ++i) AddHash(hashes[i]);
}

ThetaSample Theta::Least() const {
  ThetaSample sample = {theta_, hashes_.Values()};
  std::vector<uint64_t>& hashes = sample.hashes;
  std::erase_if(hashes, [this](uint64_t hash) { return hash >= theta_; });
  if (hashes.size() > k()) {
    std::nth_element(hashes.begin(), hashes.begin() + static_cast<ptrdiff_t>(k()), hashes.end());
    sample.theta = hashes[k()];
    hashes.resize(k());
  }
  return sample;
}

void Theta::Trim() {
  const ThetaSample least = Least();
  HashSet<uint64_t> kept;
  kept.Reserve(2 * k());
  for (const uint64_t hash : least.hashes) kept.Insert(hash);
  hashes_ = std::move(kept);
  theta_ = least.theta;
}

ThetaSample Theta::Sample() const {
  ThetaSample sample = Least();
  SortNumbers<uint64_t>(sample.hashes);
  return sample;
}

void Theta::Write(ByteWriter& out) const {
  if (theta_ < ThetaSample::kWhole || hashes_.size() > k()) return Sample().Write(out);
  WriteThetaPreamble(theta_, hashes_.size(), out);
  hashes_.WriteSorted(out);
}

}  // namespace quern::internal
