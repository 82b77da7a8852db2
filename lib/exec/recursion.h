// WITH RECURSIVE: runs a step on the rows of the round before, until a round gives none.
#pragma once

#include <functional>

#include "exec/batch_store.h"

namespace quern::internal {

struct RecursionSpec {
  std::vector<Type> types;
  // UNION: a row that has been given before is dropped. All of those must fit in memory.
  bool distinct = false;
  // Makes the operators of one round.
  std::function<SourcePtr(const BatchStore& previous)> make_step;
};

// Gives the rows of `first`, and then those of each round. Rounds run only as their rows are asked
// for, so a LIMIT ends a recursion that has no end of its own.
SourcePtr MakeRecursion(SourcePtr first, RecursionSpec spec);

// Makes sources of the columns at some positions of `input`, which is read only once. They are
// started one after another.
std::function<SourcePtr(std::vector<size_t> positions)> ReadOnce(SourcePtr input);

}  // namespace quern::internal
