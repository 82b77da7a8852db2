// What the functions of time share.
#pragma once

#include "base/calendar.h"
#include "function/scalars/registry.h"

namespace quern::internal {

// Throws kInvalid unless the argument, which is not NULL, is a constant such as 'hour'.
TimeGrain UnitArgument(const ScalarCall& call, size_t arg);

[[noreturn]] void FailTimeRange(std::string_view what);

inline int64_t CheckedTimestamp(Int128 time) {
  if (time < kFirstTimestamp || time >= Int128{kDayLimit} * kMicrosPerDay) {
    FailTimeRange("TIMESTAMP");
  }
  return static_cast<int64_t>(time);
}

// What a DATE's or TIMESTAMP's physical value counts.
constexpr int64_t MicrosPerStep(Type type) { return type == TypeId::kDate ? kMicrosPerDay : 1; }

}  // namespace quern::internal
