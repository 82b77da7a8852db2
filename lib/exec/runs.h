// Finds runs of equal numbers. Events are stored by entity and time, so keys often come in runs,
// and work that is done once for each run costs next to nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "simd/vectorized.h"

namespace quern::internal {

// Appends each position whose value differs from the one before it. Stops early, and returns false,
// once `changes` has more than `most`.
template <typename T>
bool AppendChanges(const T* values, size_t count, InstructionSet instruction_set,
                   std::vector<uint32_t>& changes, size_t most = SIZE_MAX) {
  constexpr size_t kStep = 64 / sizeof(T);
  for (size_t at = 1; at < count && changes.size() <= most;) {
    // Skips the steps that have no change.
    at = simd::Vectorized(instruction_set, [=] {
      size_t from = at;
      for (; from + kStep <= count; from += kStep) {
        T differing = 0;
        for (size_t i = 0; i < kStep; ++i) differing |= values[from + i] ^ values[from + i - 1];
        if (differing != 0) break;
      }
      return from;
    });
    for (const size_t end = std::min(at + kStep, count); at < end; ++at) {
      if (values[at] != values[at - 1]) changes.push_back(at);
    }
  }
  return changes.size() <= most;
}

// Sets `ends` to the position that follows each run, if the runs are on average at least this long.
inline bool FindLongRuns(std::span<const uint32_t> values, size_t least_mean_length,
                         InstructionSet instruction_set, std::vector<uint32_t>& ends) {
  // Most keys are in no order at all, which the first few values show.
  constexpr size_t kGlance = 16;
  ends.clear();
  if (values.size() < std::max(kGlance, least_mean_length)) return false;
  size_t early_changes = 0;
  for (size_t i = 1; i < kGlance; ++i) early_changes += values[i] != values[i - 1] ? 1 : 0;
  if (early_changes > 2 || !AppendChanges(values.data(), values.size(), instruction_set, ends,
                                          values.size() / least_mean_length)) {
    return false;
  }
  ends.push_back(values.size());
  return true;
}

}  // namespace quern::internal
