// Binding a query once for many runs.
#pragma once

#include "plan/binder.h"

namespace quern::internal {

// Keeps a bound query whose WHERE clauses are left open wherever they use a parameter or the time.
// It holds no data and chooses no layouts. For one thread.
class QueryTemplate {
 public:
  QueryTemplate();
  ~QueryTemplate();

  // Gives what BindQuery gives. `query` is the same each time, and outlives this.
  Query Bind(const sql::Query& query, Environment& environment);

 private:
  class Kept;
  std::unique_ptr<Kept> kept_;
  bool has_run_ = false;
  bool can_be_kept_ = true;
};

}  // namespace quern::internal
