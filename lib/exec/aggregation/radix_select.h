// Finds the values of some ranks among many integers, without sorting or moving them.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>

#include "base/context.h"

namespace quern::internal {

// Integers in pieces that may be read any number of times, and by several threads at once.
struct IntegerPieces {
  using Visit = absl::FunctionRef<void(std::span<const int64_t>)>;

  size_t count;
  absl::FunctionRef<void(size_t piece, Visit visit)> read;
  int64_t least;  // Of all the integers.
  int64_t greatest;
};

struct RankedValue {
  size_t rank;  // How many integers come before it in order.
  int64_t value = 0;
};

// Sets the value of each of `wanted`, which are in the order of their ranks. It takes two passes
// for most data, and little memory however many integers there are.
void SelectRanks(const IntegerPieces& pieces, std::span<RankedValue> wanted,
                 const Context& context);

// The same for integers that it may reorder.
void SelectRanks(std::span<int64_t> values, std::span<RankedValue> wanted, const Context& context);

}  // namespace quern::internal
