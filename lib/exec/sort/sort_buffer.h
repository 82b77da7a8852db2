// Gathers the input of a sort or a window: in memory while it fits, and otherwise sorted on disk.
#pragma once

#include <absl/functional/function_ref.h>

#include "exec/sort/sort.h"

namespace quern::internal {

// It holds the memory of the batches that it gives out, for as long as it lives.
class SortBuffer {
 public:
  struct Rows {
    std::vector<Batch> batches;  // In the input's order. Empty if the input was spilled.
    SourcePtr sorted;            // Null unless it was.
  };

  // Reads all of `input`. `bytes_of` is the memory that a batch will take to be worked on.
  Rows Fill(Source& input, std::span<const SortKey> keys,
            absl::FunctionRef<size_t(const Batch&)> bytes_of, const Context& context);

 private:
  std::vector<Reservation> memory_;  // For each lane.
};

}  // namespace quern::internal
