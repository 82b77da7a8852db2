// The light encodings of a block's pages. A block takes one of them where that is much smaller than
// bit packing, and is then decoded to a plain array as it is read.
#pragma once

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "segment/coding.h"
#include "simd/kernels.h"

namespace quern::internal {

// What the encoder and the decoder of a block both know.
struct BlockFormat {
  const Coding& coding;
  uint64_t low;   // Each row holds its code minus `low`.
  uint64_t span;  // The greatest number that a row holds.
  size_t width;   // The bytes of a row in a plain array.
  InstructionSet instruction_set;
};

// Each function takes a plain array of `format.width` bytes a row.
struct Codec {
  // Estimates from a sample the bits that a row would take, plus a penalty for the time to decode
  // it.
  double (*cost)(const void* codes, size_t rows, const BlockFormat& format);
  void (*encode)(const void* codes, size_t rows, const BlockFormat& format, ByteWriter& out);
  // `out` has room for whole groups of simd::kGroupRows, and `in` has simd::kPackedSlack readable
  // bytes after its end.
  void (*decode)(ByteReader& in, size_t rows, const BlockFormat& format, void* out);
};

extern const Codec kRunsCodec;
extern const Codec kPatchedCodec;
extern const Codec kDeltaCodec;
extern const Codec kAlpCodec;

inline constexpr size_t kSampledRows = 256;

// The i-th row of a sample. The rows are spread evenly, but not in step with any pattern.
inline size_t SampledRow(size_t i, size_t rows) {
  return (i * rows + (HashWord(i) >> 32) % rows) / kSampledRows;
}

// Calls `visit` with `out` as a pointer to unsigned integers of `width` bytes.
template <typename Visit>
void WithMutableCodes(void* out, size_t width, Visit visit) {
  simd::WithCodes({out, width}, [&]<typename T>(const T*) { visit(static_cast<T*>(out)); });
}

}  // namespace quern::internal
