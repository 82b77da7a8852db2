// Throwing quern::Error.
#pragma once

#include "base/text.h"
#include "quern/error.hpp"

namespace quern::internal {

// Throws with the message that Concat makes of `parts`.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, Concat(parts...));
}

[[noreturn, gnu::cold]] void FailCheck(const char* condition, const char* function);

}  // namespace quern::internal

// Checks an invariant that only a bug in Quern can break. It is on in every build.
#define QUERN_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::quern::internal::FailCheck(#condition, __func__))
