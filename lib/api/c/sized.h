// The C API's structs that may grow. The caller passes the size that its own header gave them.
#pragma once

#include <algorithm>
#include <cstring>

#include "api/c/error.h"

namespace quern::internal {

// The caller's struct as this version has it. Members that the caller's version lacks are 0.
template <typename Struct>
Struct ReadSized(const Struct* given, size_t size, std::string_view name) {
  const auto* bytes = reinterpret_cast<const char*>(Given(given, name));
  const size_t known = std::min(size, sizeof(Struct));
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    Fail(ErrorCode::kUnsupported, "the argument `", name, "` sets a member that Quern ",
         QUERN_VERSION_STRING, " does not have; link a newer library");
  }
  Struct value = {};
  std::memcpy(&value, bytes, known);
  return value;
}

// Fills exactly `size` bytes of `out`. Members that this version lacks are 0.
template <typename Struct>
void WriteSized(const Struct& value, Struct* out, size_t size) {
  std::memset(static_cast<void*>(out), 0, size);
  std::memcpy(out, &value, std::min(size, sizeof(Struct)));
}

}  // namespace quern::internal
