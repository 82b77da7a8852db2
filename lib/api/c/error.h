// The edge of the C API, where exceptions become quern_error and null pointers are refused.
#pragma once

#include <string_view>

#include "base/error.h"
#include "quern/quern.h"

namespace quern::internal {

// The exception that is being handled, as an error for the caller to free.
quern_error* CurrentError() noexcept;

// Throws what a host's callback returned, and frees it.
void ThrowIfError(quern_error* error);

// Runs `body`, and returns null or what it threw.
template <typename Body>
quern_error* Catching(Body&& body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return CurrentError();
  }
}

// Returns `pointer`, or throws if the caller gave NULL for the argument `name`.
template <typename T>
T* Given(T* pointer, std::string_view name) {
  if (pointer == nullptr) Fail(ErrorCode::kInvalid, "the argument `", name, "` must not be NULL");
  return pointer;
}

// Sets `*out` to the new handle that holds what `make` returns, or to null if that throws.
template <typename Handle, typename Make>
quern_error* MakeHandle(Handle** out, Make&& make) noexcept {
  return Catching([&] {
    *Given(out, "out") = nullptr;
    *out = new Handle{make()};
  });
}

}  // namespace quern::internal
