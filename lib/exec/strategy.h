// How an operator chose to do its work, for EXPLAIN ANALYZE.
#pragma once

#include <string>

namespace quern::internal {

class ReportsStrategy {
 public:
  // Valid once the operator has started. Empty if there was nothing to choose.
  virtual std::string Strategy() const = 0;

 protected:
  ~ReportsStrategy() = default;
};

}  // namespace quern::internal
