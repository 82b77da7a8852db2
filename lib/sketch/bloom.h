// Bloom filters: whether a value may be in a set. docs/sketches.md has the format.
#pragma once

#include <vector>

#include "sketch/digest.h"
#include "sketch/hash_set.h"
#include "sketch/sketch.h"

namespace quern::internal {

struct BloomShape {
  uint32_t words = 1;
  uint8_t probes = 1;

  // For `capacity` values, and false positives at the rate `error`. Throws kInvalid or kLimit.
  static BloomShape For(int64_t capacity, double error);
  friend bool operator==(BloomShape, BloomShape) = default;
};

// Queries a stored filter without copying it. Constructing it takes constant time.
class StoredBloom {
 public:
  explicit StoredBloom(std::string_view stored);
  bool Contains(Digest digest) const;

 private:
  friend class Bloom;

  BloomShape shape_;
  bool listed_;
  StoredArray<uint64_t> body_;  // Hashes if they are listed, or else the bits.
};

// Keeps the hashes themselves while they are few, so a large capacity costs nothing until it is
// used.
class Bloom {
 public:
  explicit Bloom(BloomShape shape) : shape_(shape) {}
  // Takes the shape of the first filter that is merged into it.
  Bloom() : shaped_(false) {}
  static Bloom Read(std::string_view stored);

  bool AddInPlace(Digest digest) {
    if (bits_.empty()) return false;
    Add(digest);
    return true;
  }
  void Add(Digest digest);
  // Throws kData if the shapes differ.
  void Merge(std::string_view stored);
  void Write(ByteWriter& out) const;

  bool Contains(Digest digest) const;

  bool empty() const { return bits_.empty() && hashes_.size() == 0; }
  size_t Bytes() const { return bits_.capacity() * sizeof(uint64_t) + hashes_.Bytes(); }

 private:
  void AddHash(uint64_t hash);
  void UseBits();

  std::vector<uint64_t> bits_;  // None while there are hashes.
  HashSet<uint64_t> hashes_;
  BloomShape shape_;
  bool shaped_ = true;
};

}  // namespace quern::internal
