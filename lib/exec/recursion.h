// WITH RECURSIVE: runs a step on the rows of the round before, until a round gives none.
#pragma once

#include <functional>

#include "column/source.h"

namespace quern::internal {

// Makes a source of the columns at these positions, any number of times.
using OpenColumns = std::function<SourcePtr(std::vector<size_t> positions)>;

struct RecursionSpec {
  std::vector<Type> types;
  // UNION: a row that has been given before is dropped. All of those must fit in memory.
  bool distinct = false;
  // Makes the operators of one round.
  std::function<SourcePtr(const OpenColumns& previous_round)> make_step;
};

// Gives the rows of `first`, and then those of each round. Rounds run only as their rows are asked
// for, so a LIMIT ends a recursion that has no end of its own.
SourcePtr MakeRecursion(SourcePtr first, RecursionSpec spec);

// `input` is read only once, and kept. The sources must be started one after another.
OpenColumns ReadOnce(SourcePtr input);

}  // namespace quern::internal
