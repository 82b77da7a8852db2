// HashKeys for a stream of batches. A dictionary that enough rows have come with is hashed once.
#pragma once

#include <vector>

#include "column/vector.h"

namespace quern::internal {

// For one thread.
class KeyHasher {
 public:
  // Adds a hash for each row to `hashes`.
  void Append(std::span<const Vector> keys, std::vector<uint64_t>& hashes);

 private:
  struct Known {
    std::shared_ptr<const Vector> dictionary;
    size_t rows = 0;
    std::vector<uint64_t> hashes;
  };

  std::vector<Known> known_;  // For each key.
};

}  // namespace quern::internal
