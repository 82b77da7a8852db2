// Reads a source on all threads, and yet hands its rows over in order, in bounded memory.
#pragma once

#include "column/source.h"

namespace quern::internal {

struct ChunkLimits {
  size_t rows;
  size_t bytes;
  size_t extra_row_bytes = 0;  // What the consumer will need for each row, which counts too.
};

// Calls `consume` on the caller's thread, while no other thread reads the source. A chunk is about
// as large as the limits, or smaller if memory is short, and is never empty.
void ReadInChunks(Source& source, ChunkLimits limits, const Context& context,
                  absl::FunctionRef<void(std::vector<Batch> chunk, bool is_last)> consume);

}  // namespace quern::internal
