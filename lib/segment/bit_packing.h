// Bytes of which only the low `bits` are used, without the rest.
//
// The bytes are cut into eight stripes of whole words, and packed into `bits` such stripes. Each
// column of bytes is packed by itself, so every step is the same shift and mask of a whole stripe.
#pragma once

#include <string>
#include <string_view>

namespace quern::internal {

size_t BitPackedSize(size_t count, int bits);

std::string PackBits(std::string_view bytes, int bits);

// `out` has room for `count` rounded up to 64.
void UnpackBits(const char* packed, size_t count, int bits, char* out);

}  // namespace quern::internal
