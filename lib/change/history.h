// History from elsewhere: finished rows that go into a rollup, for time whose events are not kept.
#pragma once

#include "change/operations.h"

namespace quern::internal {

// What an INSERT into `rollup` is bound against: a column for each of its outputs. One that a
// sketch stands behind takes the sketch. Throws kInvalid if the outputs hide something it stores.
Table HistoryColumns(const Table& table, const Rollup& rollup);

struct PlannedHistory {
  Operation operation;  // Null if no row is kept.
  uint64_t rows = 0;
  uint64_t expired = 0;  // Those of `rows` that are past the rollup's retention.
};

// `rows` has the HistoryColumns. The operation may move the rollup's bound back.
PlannedHistory PlanHistory(Storage& storage, const Table& basis, const Rollup& rollup, Source& rows,
                           const Context& context);

}  // namespace quern::internal
