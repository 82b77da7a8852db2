// Chooses each block's encoding, and cuts the block into pages.
#pragma once

#include "segment/encoding/codec.h"
#include "segment/footer.h"

namespace quern::internal {

// An extent that is being written.
struct PagedBytes {
  std::string bytes;
  std::vector<size_t> page_ends;
};

struct EncodedBlock {
  Encoding encoding;
  uint8_t page_shift;
  PagedBytes pages;
};

// `codes` is a plain array that is padded with zeros to whole groups of simd::kGroupRows.
EncodedBlock EncodeBlock(const void* codes, size_t rows, const BlockFormat& format);
// The same in a given encoding, which must suit the format.
EncodedBlock EncodeBlockAs(Encoding encoding, const void* codes, size_t rows,
                           const BlockFormat& format);

// As Codec::decode, for any encoding but kPacked, whose bytes are used as they are.
void DecodePage(Encoding encoding, ByteReader& in, size_t rows, const BlockFormat& format,
                void* out);

}  // namespace quern::internal
