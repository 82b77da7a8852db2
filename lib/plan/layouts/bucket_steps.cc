#include "plan/layouts/bucket_steps.h"

#include <algorithm>

#include "base/bucket_edges.h"
#include "base/calendar.h"
#include "base/error.h"
#include "function/evaluate.h"
#include "plan/layouts/monotonicity.h"

namespace quern::internal {
namespace {

constexpr size_t kMostCutBuckets = 15;
// Eight years of minutes, which take a fraction of a second to try.
constexpr size_t kMostBucketsTried = 1 << 22;

Batch BatchOfTimes(Type type, std::span<const TimeSpan> buckets, bool of_ends) {
  Vector times = Vector::Flat(type, buckets.size());
  std::ranges::transform(buckets, times.mutable_values<int64_t>(), [&](TimeSpan bucket) {
    const int64_t time = of_ends ? bucket.to - 1 : bucket.from;
    return type == TypeId::kDate ? DayOf(time) : time;
  });
  return {{std::move(times)}, buckets.size()};
}

void AddCutBuckets(std::span<const ExprPtr> witnesses, Type type, std::span<const TimeSpan> buckets,
                   std::vector<int64_t>& steps) {
  const Batch starts = BatchOfTimes(type, buckets, false);
  const Batch ends = BatchOfTimes(type, buckets, true);
  std::vector<bool> is_cut(buckets.size());
  for (const ExprPtr& witness : witnesses) {
    const Vector first = Evaluate(*witness, starts, Context{});
    const Vector last = Evaluate(*witness, ends, Context{});
    for (size_t i = 0; i < buckets.size(); ++i) {
      if (CompareRows(first, i, last, i) != 0) is_cut[i] = true;
    }
  }
  for (size_t i = 0; i < buckets.size(); ++i) {
    if (is_cut[i]) steps.push_back(buckets[i].from + 1);
  }
}

}  // namespace

std::optional<std::vector<int64_t>> StepsWithinBuckets(const ExprPtr& expr, const ExprPtr& time,
                                                       const TimeGrain& grain,
                                                       const TimeSpans& spans) {
  const bool starts_are_dates = TimeGrain{.micros = kMicrosPerDay}.Refines(grain, {});
  if (time->type == TypeId::kDate && !starts_are_dates) return std::nullopt;
  std::optional<std::vector<ExprPtr>> witnesses = WitnessesOfConstancy(expr, time);
  if (!witnesses) return std::nullopt;
  for (ExprPtr& witness : *witnesses) {
    witness = RenumberColumns(witness, [](ColumnId) -> ColumnId { return 0; });
  }

  std::vector<int64_t> steps;
  std::vector<TimeSpan> buckets;
  size_t tried = 0;
  BucketEdges edges(grain);
  try {
    for (const TimeSpan span : WholeBuckets(spans, grain)) {
      if (!IsValidTimestamp(span.from) || !IsValidTimestamp(span.to)) return std::nullopt;
      for (int64_t start = span.from; start < span.to;) {
        // Batches start small, so that a rollup that is too coarse is ruled out quickly.
        const size_t size = std::clamp(tried, kMostCutBuckets + 1, kBatchRows);
        for (buckets.clear(); start < span.to && buckets.size() < size; start = buckets.back().to) {
          buckets.push_back({start, edges.Next(start)});
        }
        AddCutBuckets(*witnesses, time->type, buckets, steps);
        tried += buckets.size();
        if (steps.size() > kMostCutBuckets || tried > kMostBucketsTried) return std::nullopt;
      }
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return std::nullopt;  // The expression fails at some edge, which no event need lie on.
  }
  if (tried > 0 && steps.size() == tried) return std::nullopt;
  return steps;
}

}  // namespace quern::internal
