// Binding and planning a query once for many runs.
#pragma once

#include "column/source.h"
#include "plan/binder.h"

namespace quern::internal {

struct CompiledQuery {
  Schema schema;
  SourcePtr rows;
};

// Keeps a bound query whose WHERE clauses are left open wherever they use a parameter or the time,
// and a GenericPlan of it if there can be one. It holds no data. For one thread.
class QueryTemplate {
 public:
  QueryTemplate();
  ~QueryTemplate();

  // Gives what BindQuery and Compile would. `query` is the same each time, and outlives this.
  CompiledQuery Compile(const sql::Query& query, Environment& environment);

 private:
  class Kept;
  std::unique_ptr<Kept> kept_;
  bool has_run_ = false;
  bool can_be_kept_ = true;
};

}  // namespace quern::internal
