// Narrows a join's candidates by its inequalities, so that a join on ranges is not quadratic.
#pragma once

#include "exec/join/table.h"
#include "exec/join/terms.h"

namespace quern::internal {

// Each chain of a JoinTable, put in the order of the upper bound's right side. The rows that pass
// that bound are then a prefix. The lower bound cuts that prefix's start, up to where the greatest
// value so far reaches it, which is tight both for a band around a point and for intervals that
// seldom overlap. It only rules rows out: the join still checks its conditions.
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
    Vector values;  // For each place; they never go down within a chain.
  };
  struct Places {
    uint32_t first = 0;
    uint32_t end = 0;
  };

  void Order(const JoinTable& table, size_t size, const Context& context);

  std::optional<Edge> upper_;
  std::optional<Edge> lower_;
  std::vector<uint32_t> rows_;
  std::vector<Places> chains_;  // At each chain's first row.
};

}  // namespace quern::internal
