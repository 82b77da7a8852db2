// Tells a scan below a join which keys the join's other input has, so that the scan can leave out
// rows that will find no match.
#pragma once

#include "function/expr.h"

namespace quern::internal {

class IntegerBits;

class KeyFilter {
 public:
  // How a row of the scan must compare with one of the keys.
  enum class Match : uint8_t { kEqual, kAtLeast, kAtMost };

  explicit KeyFilter(Match match) : match_(match) {}

  // With a flat vector of all the keys.
  void Fill(const Vector& keys, bool are_distinct);

  // Conditions that hold wherever `key` matches one of the keys; none until it is filled.
  std::vector<ExprPtr> ConditionsOn(const ExprPtr& key) const;

 private:
  void FillBound(const Vector& keys);
  // Returns false if a list would serve better.
  bool FillIntegers(const Vector& keys, bool are_distinct);
  void FillHashes(const Vector& keys);

  const Match match_;
  std::vector<ExprPtr> listed_;
  Datum least_;
  Datum most_;
  std::shared_ptr<const IntegerBits> bits_;
  // Tests a Bloom filter, for keys that are too many to list and too far apart for `bits_`.
  Kernel may_be_key_;
};

}  // namespace quern::internal
