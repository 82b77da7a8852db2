#include "sketch/bloom.h"

#include <cmath>

#include "base/error.h"
#include "base/integer.h"

namespace quern::internal {
namespace {

constexpr std::array<char, 3> kBloomMagic = {'Q', 'B', 'F'};
constexpr uint8_t kBloomVersion = 1;
constexpr uint32_t kBloomMostWords = 1 << 25;
constexpr uint32_t kBloomMostProbes = 40;

struct BloomHeader {
  std::array<char, 3> magic;
  uint8_t version;
  uint32_t probes;
  uint32_t words;
  // How many words follow: the bits if this equals `words`, and otherwise hashes.
  uint32_t entries;
};

size_t MostListedHashes(BloomShape shape) { return shape.words / 8; }

uint64_t BloomHashOf(Digest digest) { return digest.first | 1; }

// Whether test(word, bit) holds for each of the hash's bits.
template <typename Test>
bool AllProbes(BloomShape shape, uint64_t hash, Test test) {
  for (int probe = 0; probe < shape.probes; ++probe, hash *= 0xd1342543de82ef95) {
    const auto position = static_cast<uint64_t>(UInt128{hash} * (uint64_t{64} * shape.words) >> 64);
    if (!test(position / 64, uint64_t{1} << position % 64)) return false;
  }
  return true;
}

}  // namespace

BloomShape BloomShape::For(int64_t capacity, double error) {
  if (capacity < 1) {
    Fail(ErrorCode::kInvalid, "the capacity of a Bloom filter must be at least 1, not ", capacity);
  }
  if (std::isnan(error) || error < 1e-12 || error > 0.5) {
    Fail(ErrorCode::kInvalid, "the error of a Bloom filter must be from 1e-12 to 0.5, not ", error);
  }
  const double probes = std::round(-std::log2(error));
  const double bits_each = -probes / std::log1p(-std::pow(error, 1 / probes));
  const double words = std::ceil(bits_each * static_cast<double>(capacity) / 64);
  if (words > kBloomMostWords) {
    Fail(ErrorCode::kLimit, "a Bloom filter for ", capacity, " values with an error of ", error,
         " would pass the limit of 256 MiB; allow a greater error");
  }
  return {static_cast<uint32_t>(words), static_cast<uint8_t>(probes)};
}

StoredBloom::StoredBloom(std::string_view stored) {
  SketchReader in(stored, SketchFamily::kBloom);
  const auto header = in.Fixed<BloomHeader>();
  in.Expect(header.magic == kBloomMagic, "it does not start like one");
  in.Expect(header.version == kBloomVersion, "its version is unknown");
  shape_ = {header.words, static_cast<uint8_t>(header.probes)};
  listed_ = header.entries != header.words;
  in.Expect(header.probes >= 1 && header.probes <= kBloomMostProbes && header.words >= 1 &&
                header.words <= kBloomMostWords &&
                (!listed_ || header.entries <= MostListedHashes(shape_)),
            "its size is out of range");
  body_ = in.Array<uint64_t>(header.entries);
  in.ExpectEnd();
}

bool StoredBloom::Contains(Digest digest) const {
  const uint64_t hash = BloomHashOf(digest);
  if (!listed_) {
    return AllProbes(shape_, hash,
                     [this](size_t w, uint64_t bit) { return (body_[w] & bit) != 0; });
  }
  if (body_.size() == 0) return false;
  size_t first = 0;
  for (size_t left = body_.size(); left > 1; left -= left / 2) {
    first += body_[first + left / 2] <= hash ? left / 2 : 0;
  }
  return body_[first] == hash;
}

Bloom Bloom::Read(std::string_view stored) {
  Bloom filter(StoredBloom(stored).shape_);
  filter.Merge(stored);
  return filter;
}

void Bloom::Add(Digest digest) { AddHash(BloomHashOf(digest)); }

void Bloom::AddHash(uint64_t hash) {
  if (bits_.empty()) {
    hashes_.Insert(hash);
    if (hashes_.size() > MostListedHashes(shape_)) UseBits();
    return;
  }
  AllProbes(shape_, hash, [bits = bits_.data()](size_t w, uint64_t bit) {
    bits[w] |= bit;
    return true;
  });
}

void Bloom::UseBits() {
  if (!bits_.empty()) return;
  bits_.resize(shape_.words);
  hashes_.ForEach([this](uint64_t hash) { AddHash(hash); });
  hashes_ = {};
}

bool Bloom::Contains(Digest digest) const {
  const uint64_t hash = BloomHashOf(digest);
  if (bits_.empty()) return hashes_.Contains(hash);
  return AllProbes(shape_, hash, [this](size_t w, uint64_t bit) { return (bits_[w] & bit) != 0; });
}

void Bloom::Merge(std::string_view stored) {
  const StoredBloom other(stored);
  const StoredArray<uint64_t>& body = other.body_;
  if (body.size() == 0) return;
  if (!std::exchange(shaped_, true)) shape_ = other.shape_;
  if (shape_ != other.shape_) {
    Fail(ErrorCode::kData, "Bloom filters merge only if they have the same capacity and error");
  }
  if (other.listed_) {
    for (size_t i = 0; i < body.size(); ++i) AddHash(body[i] | 1);
    return;
  }
  UseBits();
  for (size_t w = 0; w < body.size(); ++w) bits_[w] |= body[w];
}

void Bloom::Write(ByteWriter& out) const {
  const auto entries = static_cast<uint32_t>(bits_.empty() ? hashes_.size() : bits_.size());
  out.Fixed(BloomHeader{kBloomMagic, kBloomVersion, shape_.probes, shape_.words, entries});
  bits_.empty() ? hashes_.WriteSorted(out) : WriteArray(bits_.data(), bits_.size(), out);
}

}  // namespace quern::internal
