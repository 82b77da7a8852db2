// Tells a scan below a join which keys the join's other input has.
#pragma once

#include "function/expr.h"

namespace quern::internal {

class IntegerBits;

class KeyFilter {
 public:
  // With a flat vector of all the keys.
  void Fill(const Vector& keys);

  // Conditions that hold wherever `key` equals one of the keys; none until it is filled.
  std::vector<ExprPtr> ConditionsOn(const ExprPtr& key) const;

 private:
  void FillIntegers(const Vector& keys);

  std::vector<ExprPtr> listed_;
  Datum least_;
  Datum most_;
  std::shared_ptr<const IntegerBits> bits_;
};

}  // namespace quern::internal
