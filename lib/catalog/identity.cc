#include "catalog/identity.h"

#include <random>

namespace quern::internal {

uint64_t NewDatabaseId() {
  std::random_device random;
  return uint64_t{random()} << 32 | random() | 1;
}

}  // namespace quern::internal
