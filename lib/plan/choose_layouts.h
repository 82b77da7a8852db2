// Gives each span of a query's time to the cheapest layout that is exact for it.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Replaces every TableNode with scans, or throws kNotAnswerable. It runs after conditions have been
// pushed into TableNodes and unused columns pruned; rollups serve an AggregateNode that stands
// directly on its TableNode.
void ChooseLayouts(Query& query, const PlanOptions& options);

// Whether ChooseLayouts would succeed without running any part of the query, which it uses up.
bool CanChooseLayouts(Query query, PlanOptions options);

// For the maintenance of rollups. `wanted` may be one of the table's, and then does not fill
// itself.

// The time for which the table's layouts cannot fill `wanted`, whether it has events or not. That
// includes time that is gone from them all.
TimeSpans UnanswerableTime(const Table& table, const Rollup& wanted);

// The first edge of its buckets from which the table's layouts can fill `wanted`, and never before
// every layout's bound. kEndOfTime if they cannot fill it however late it starts.
int64_t AnswerableFrom(const Table& table, const Rollup& wanted);

// A query, to be compiled, whose outputs are the keys and then the states of `wanted`, for the
// events of `span` that are in segments. It leaves the tail out, and holds on to what it reads.
// Events that are gone from the other layouts are refused, not read as empty.
Query FillQuery(const Table& table, const Rollup& wanted, TimeSpan span);

// A condition on the table's columns as one on the keys of `rollup`: true for the rows in `span`
// all of whose events meet it. Throws kNotAnswerable, saying why, if it could be true for only some
// events of a row. Null stands for no condition, both ways.
ExprPtr ConditionOnKeys(const Table& table, const Rollup& rollup, const ExprPtr& condition,
                        TimeSpan span);

}  // namespace quern::internal
