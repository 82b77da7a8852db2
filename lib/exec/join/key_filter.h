// Tells a scan below a join which keys the join's other input has.
#pragma once

#include "function/expr.h"

namespace quern::internal {

class IntegerBits;

class KeyFilter {
 public:
  // With a flat vector of all the keys.
  void Fill(const Vector& keys, bool are_distinct);

  // Conditions that hold wherever `key` equals one of the keys; none until it is filled.
  std::vector<ExprPtr> ConditionsOn(const ExprPtr& key) const;

 private:
  // Returns false if a list would serve better.
  bool FillIntegers(const Vector& keys, bool are_distinct);

  std::vector<ExprPtr> listed_;
  Datum least_;
  Datum most_;
  std::shared_ptr<const IntegerBits> bits_;
};

}  // namespace quern::internal
