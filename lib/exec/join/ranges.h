// Narrows a join's candidates by its inequalities, so that a join on ranges is not quadratic.
#pragma once

#include "exec/join/table.h"
#include "exec/join/terms.h"

namespace quern::internal {

// Each chain of a JoinTable, ordered so that the rows which pass one bound are a prefix. A second
// bound cuts that prefix's start, up to the first row that passes it. That is tight both for a band
// around a point and for intervals that seldom overlap, and where one match is enough, it finds one
// at once. It only rules rows out: the join still checks its conditions.
class JoinRanges {
 public:
  // Nothing if there is no bound, or no chain to narrow.
  static std::optional<JoinRanges> Of(const JoinTerms& terms, const JoinTable& table,
                                      const Batch& right, const Context& context);

  // Turns the first row of each left row's chain into the place of its first candidate, or kNoRow,
  // and sets the place after its last.
  void Narrow(const Batch& left, std::span<uint32_t> firsts, std::span<uint32_t> ends,
              const Context& context) const;
  uint32_t RowAt(uint32_t place) const { return rows_[place]; }

 private:
  struct Edge {
    JoinBound bound;
    Vector values;  // For each place.
  };
  struct Places {
    uint32_t first = 0;
    uint32_t end = 0;
  };

  void Order(const JoinTable& table, size_t size, const Context& context);

  Edge ordering_;
  // At each place it has the value, of those so far in the chain, that passes most easily.
  std::optional<Edge> second_;
  std::vector<uint32_t> rows_;
  std::vector<Places> chains_;  // At each chain's first row.
};

}  // namespace quern::internal
