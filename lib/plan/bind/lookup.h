// Rows that were computed beforehand, as functions of their keys. DELETE, UPDATE and MERGE give the
// writer expressions of one table, and this is how those see the outcome of a join.
#pragma once

#include "function/expr.h"

namespace quern::internal::bind {

class Lookup {
 public:
  // The first columns of each batch are the values of `keys`. NULL equals NULL.
  Lookup(std::vector<ExprPtr> keys, std::span<const Type> value_types, std::span<const Batch> rows);

  bool empty() const;
  // Whether two rows with the same keys differ in this value.
  bool Conflicts(size_t value) const;
  // Of the first row with the keys; NULL if there is none.
  ExprPtr Value(size_t value) const;
  // Conditions that the keys of every row meet, and that a scan can prune by.
  std::vector<ExprPtr> Bounds() const;

 private:
  struct Rows;

  std::vector<ExprPtr> keys_;
  std::shared_ptr<const Rows> rows_;
};

}  // namespace quern::internal::bind
