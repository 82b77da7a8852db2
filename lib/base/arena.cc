#include "base/arena.h"

#include <algorithm>

namespace quern::internal {

void Arena::Grow(size_t least) {
  constexpr size_t kSmallestChunk = 256;
  constexpr size_t kLargestChunk = 1 << 20;
  const size_t size = std::max(least, std::clamp(bytes_, kSmallestChunk, kLargestChunk));
  std::shared_ptr<char[]> chunk = std::make_shared_for_overwrite<char[]>(size);
  char* start = chunk.get();
  owners_.push_back(std::move(chunk));
  next_ = start;
  room_ = size;
  bytes_ += size;
}

}  // namespace quern::internal
