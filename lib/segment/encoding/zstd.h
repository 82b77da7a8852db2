// zstd frames, for the pages of dictionaries that nothing lighter makes nearly as small.
#pragma once

#include <string>

#include "base/arena.h"
#include "base/bytes.h"

namespace quern::internal {

std::string CompressZstd(std::string_view bytes);

// Reads a frame after its length, and returns its `size` bytes, which `arena` holds.
std::string_view ReadZstd(ByteReader& in, size_t size, Arena& arena);

}  // namespace quern::internal
