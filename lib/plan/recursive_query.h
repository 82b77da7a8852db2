// A recursive WITH query. To the plan around it, it is a source; inside, it has two plans of its
// own.
#pragma once

#include "plan/binder.h"

namespace quern::internal {

// What the step of a recursive query reads under the query's own name: the rows of the round
// before. It is the `open` of a SourceNode, which each round replaces.
struct PreviousRound {
  // Throws: the node is somewhere that no round reaches.
  SourcePtr operator()(const std::vector<size_t>& positions) const;

  const sql::CommonTable* table;  // Tells nested recursions apart, and is never read through.
};

struct RecursiveQuery {
  const sql::CommonTable* table;
  Query first;
  Query step;  // With the types of `first`.
  bool distinct = false;
  PlanOptions options;
};

TableSource SourceOfRecursion(std::string label, RecursiveQuery query);

}  // namespace quern::internal
