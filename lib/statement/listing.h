// Builds a small table in memory, for system tables and for the results of statements like SHOW.
#pragma once

#include "session/host/row_gatherer.h"
#include "statement/statement_run.h"

namespace quern::internal {

class Listing {
 public:
  explicit Listing(Schema schema);

  Listing& Add(ListOf<Value> row);

  // Each of these consumes the rows.
  Outcome ToOutcome();
  TableSource ToTable();

 private:
  Schema schema_;
  RowGatherer rows_;
};

// Escaped unless it is UTF-8, which a source's name or text that failed as SQL need not be.
std::string ListedText(const std::string& text);

// Rows that are already in memory, to be read any number of times.
TableSource TableOfBatches(Schema schema, std::vector<Batch> batches);

}  // namespace quern::internal
