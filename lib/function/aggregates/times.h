// Aggregates of times and intervals, made of aggregates of numbers.
#pragma once

#include "function/aggregates/registry.h"

namespace quern::internal {

// Adds months, days and microseconds apart, as + does.
ExprPtr SumOfIntervals(const AggregateBinder& call);

// A TIMESTAMP for times. For intervals it is their average length, in days and microseconds.
ExprPtr AverageOfTimes(const AggregateBinder& call);

}  // namespace quern::internal
