// A query with all that its plan depends on, so that another process comes to the same plan.
#pragma once

#include "plan/split.h"
#include "statement/statement_run.h"

namespace quern::internal {

struct PinnedQuery {
  static PinnedQuery Read(ByteReader& in, SegmentFiles& files);
  void Write(ByteWriter& out) const;

  // The first call, which is for the process that splits, fills in `fixed_rows`, `tenant` and
  // `policies`, and leaves in `snapshot` only what the query names. Throws kUnsupported if it reads
  // what only this process has.
  SplitPlan Plan(const sql::Query& query, StatementRun& run);

  std::string sql;
  std::vector<Datum> parameters;
  PlanOptions options;
  int64_t now = 0;
  Snapshot snapshot;
  std::string reading_at;  // The connection's option `snapshot`.
  // What was computed while binding, such as a WITH query that makes random values.
  std::vector<std::vector<Batch>> fixed_rows;
  std::optional<std::string> tenant;
  std::vector<ResolvedPolicy> policies;  // For a tenant, those of the tables that the query reads.
  bool is_split = false;                 // Whether that first call is over.
};

[[noreturn]] void RefuseToSplit(std::string_view reason);

}  // namespace quern::internal
