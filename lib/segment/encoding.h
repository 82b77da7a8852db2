// Blocks and dictionaries, between their forms in memory and in the file.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "base/context.h"
#include "column/vector.h"
#include "simd/kernels.h"

struct ZSTD_CCtx_s;

namespace quern::internal {

// For one thread.
class Encoder {
 public:
  explicit Encoder(InstructionSet instruction_set);

  std::string EncodeBlock(simd::Codes codes, size_t rows);
  // Of a flat vector whose values are sorted, distinct and not NULL.
  std::string EncodeDictionary(const Vector& values);

 private:
  enum class Content { kValues, kCodes };

  struct Free {
    void operator()(ZSTD_CCtx_s* context) const;
  };

  // Valid until the next call.
  std::string_view Zstd(std::string_view bytes, Content content);
  void Compress(std::string_view bytes, ByteWriter& out);
  void EncodePlane(std::string_view plane, bool& took_zstd, ByteWriter& out);

  const InstructionSet instruction_set_;
  std::unique_ptr<ZSTD_CCtx_s, Free> zstd_;
  std::string scratch_;
  // For each plane of the last block. If it did, the next block's is not sampled first.
  std::array<bool, 8> took_zstd_{};
  ByteWriter block_;  // Kept for its room.
};

// Fills `out` with `rows` codes of `width` bytes, and checks that none is above `greatest`.
void DecodeBlock(ByteReader& in, size_t rows, size_t width, uint64_t greatest, void* out);

// The `count` values and then, if `with_null`, a NULL.
Vector DecodeDictionary(ByteReader& in, Type type, size_t count, bool with_null,
                        const Context& context);

}  // namespace quern::internal
