// A small table that the database makes up about itself.
#pragma once

#include "session/host/row_gatherer.h"
#include "statement/statement_run.h"

namespace quern::internal {

class Listing {
 public:
  explicit Listing(Schema schema);

  Listing& Add(ListOf<Value> row);

  // Both use up the rows.
  Outcome ToOutcome();
  TableSource ToTable();

 private:
  Schema schema_;
  RowGatherer rows_;
};

// Rows that are already in memory, to be read any number of times.
TableSource TableOfBatches(Schema schema, std::vector<Batch> batches);

}  // namespace quern::internal
