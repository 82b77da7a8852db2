// Throwing quern::Error.
#pragma once

#include "base/text.h"
#include "quern/error.hpp"

namespace quern::internal {

// A cause of errors that programs tell apart from others of its code, with its SQLSTATE.
struct Cause {
  ErrorCode code;
  const char* sqlstate;
};

inline constexpr Cause kUndefinedTable = {ErrorCode::kInvalid, "42P01"};  // Or rollup, or view.
inline constexpr Cause kUndefinedColumn = {ErrorCode::kInvalid, "42703"};
inline constexpr Cause kUndefinedFunction = {ErrorCode::kInvalid, "42883"};
inline constexpr Cause kUndefinedObject = {ErrorCode::kInvalid, "42704"};
inline constexpr Cause kDuplicateTable = {ErrorCode::kInvalid, "42P07"};
inline constexpr Cause kDuplicateColumn = {ErrorCode::kInvalid, "42701"};
inline constexpr Cause kDuplicateObject = {ErrorCode::kInvalid, "42710"};
inline constexpr Cause kInsufficientPrivilege = {ErrorCode::kInvalid, "42501"};
inline constexpr Cause kReadOnlyViolation = {ErrorCode::kInvalid, "25006"};
inline constexpr Cause kActiveTransaction = {ErrorCode::kInvalid, "25001"};
inline constexpr Cause kNoActiveTransaction = {ErrorCode::kInvalid, "25P01"};
inline constexpr Cause kVoidTransaction = {ErrorCode::kInvalid, "25P02"};
inline constexpr Cause kDatabaseClosed = {ErrorCode::kInvalid, "08003"};
inline constexpr Cause kNotNullViolation = {ErrorCode::kData, "23502"};
inline constexpr Cause kUniqueViolation = {ErrorCode::kData, "23505"};
inline constexpr Cause kTimeoutExpired = {ErrorCode::kCancelled, "HYT00"};

// For throwing an error again with more words.
inline Cause CauseOf(const Error& error) { return {error.code(), error.sqlstate()}; }

// Throws with the message that Concat makes of `parts`.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, Concat(parts...));
}

template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(Cause cause, const Parts&... parts) {
  throw Error(cause.code, Concat(parts...), cause.sqlstate);
}

[[noreturn, gnu::cold]] void FailCheck(const char* condition, const char* function);

}  // namespace quern::internal

// Checks an invariant that only a bug in Quern can break. It is on in every build.
#define QUERN_CHECK(condition) \
  ((condition) ? static_cast<void>(0) : ::quern::internal::FailCheck(#condition, __func__))
