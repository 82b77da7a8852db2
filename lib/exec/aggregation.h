// GROUP BY: the one operator behind queries, ingest and compaction.
#pragma once

#include <memory>

#include "column/source.h"
#include "function/aggregate.h"

namespace quern::internal {

// Columns are positions in the input. The result has the keys, then the states, in no order; with
// no keys it has one row, whatever the input.
struct AggregationSpec {
  std::vector<ExprPtr> keys;
  std::vector<State> states;
  // Keeps the keys -0.0 and 0.0 apart, as the rows of a rollup do. Otherwise both are given as 0.0.
  bool exact_keys = false;
  // The input is one key range of a larger one. Its table may grow beyond the processor's cache,
  // since partitioning its few rows would cost more than that does.
  bool is_key_range = false;
};

// How many rows each strategy took, for EXPLAIN ANALYZE.
struct AggregationUsage {
  std::string Describe() const;

  size_t array_rows = 0;
  size_t hashed_rows = 0;
  size_t partitioned_rows = 0;
  bool has_spilled = false;
};

// For those who push their batches. `context` outlives it.
class Aggregation {
 public:
  Aggregation(AggregationSpec spec, const Context& context);
  ~Aggregation();

  // A lane is below context.threads(), and on one thread at a time.
  void Consume(size_t lane, const Batch& batch);
  // Memory held. Thread-safe.
  size_t Bytes() const;
  // Call it before Finish, when no Consume is under way.
  AggregationUsage usage() const;
  // Call it once, when no Consume is under way. The source needs nothing more of this object.
  SourcePtr Finish();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

SourcePtr MakeAggregate(SourcePtr input, AggregationSpec spec);

}  // namespace quern::internal
