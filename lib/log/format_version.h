// The version of the bytes in manifests, logs and an object store's commits. docs/format.md has
// each.
#pragma once

#include <cstdint>

namespace quern::internal {

// Only this version is written. Every version from 1 on is read.
inline constexpr uint64_t kFormatVersion = 2;

}  // namespace quern::internal
