// Parquet's encodings of small integers. The decoders throw kCorrupt if their bytes run out.
#pragma once

#include <span>

#include "base/bytes.h"

namespace quern::internal::parquet {

// The decoders may read this many bytes past the end of their input.
inline constexpr size_t kDecoderSlack = 64;

// The RLE and bit-packing hybrid, for levels, dictionary codes and booleans: runs of one repeated
// number, and runs of numbers that are packed from the lowest bit up.
class HybridDecoder {
 public:
  HybridDecoder() = default;
  // At most 32 bits.
  HybridDecoder(std::string_view bytes, int bits) : in_(bytes, "a page"), bits_(bits) {}

  // T is uint32_t, or uint8_t for at most 8 bits.
  template <typename T>
  void Read(size_t count, T* out);

 private:
  void StartRun();

  ByteReader in_{{}, "a page"};
  int bits_ = 0;
  size_t run_size_ = 0;
  size_t run_position_ = 0;
  const char* packed_ = nullptr;  // Null in a run of `repeated_`.
  uint32_t repeated_ = 0;
};

// T is as for HybridDecoder::Read.
template <typename T>
void EncodeHybrid(std::span<const T> numbers, int bits, ByteWriter& out);

// The deprecated BIT_PACKED encoding of levels, from the highest bit down, in the hybrid encoding
// and with its slack.
std::string BitPackedAsHybrid(std::string_view bytes, size_t count, int bits);

// DELTA_BINARY_PACKED: a first number, and then blocks of differences. A block has its least
// difference, and miniblocks of what the others exceed that by, each packed in its own width.
class DeltaDecoder {
 public:
  explicit DeltaDecoder(std::string_view bytes);

  // The sums wrap around, so for 32-bit numbers only the low half counts.
  void Read(size_t count, int64_t* out);

  // The bytes after the last number.
  std::string_view Rest() const;

 private:
  void StartMiniblock();

  ByteReader in_;
  size_t miniblocks_per_block_ = 0;
  size_t miniblock_capacity_ = 0;
  uint64_t unstarted_ = 0;  // The numbers after the current miniblock.
  uint64_t last_ = 0;

  uint64_t least_difference_ = 0;
  std::string_view widths_;  // Of the block's remaining miniblocks.

  const char* packed_ = nullptr;
  int bits_ = 0;
  size_t miniblock_size_ = 0;
  size_t miniblock_position_ = 0;
};

}  // namespace quern::internal::parquet
