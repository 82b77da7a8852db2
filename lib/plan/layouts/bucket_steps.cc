#include "plan/layouts/bucket_steps.h"

#include <algorithm>

#include "base/bucket_edges.h"
#include "base/calendar.h"
#include "base/error.h"
#include "base/sandbox.h"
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

// Tries an expression of time on buckets.
class BucketProbe {
 public:
  BucketProbe(const ExprPtr& expr, const ExprPtr& time, const TimeGrain& grain)
      : expr_(InBatch(expr)), type_(time->type), grain_(grain) {
    const bool starts_are_dates = TimeGrain{.micros = kMicrosPerDay}.Refines(grain, {});
    if (type_ != TypeId::kDate || starts_are_dates) witnesses_ = WitnessesOfConstancy(expr, time);
    if (witnesses_) std::ranges::transform(*witnesses_, witnesses_->begin(), InBatch);
  }

  // Calls `visit` for each bucket that meets `spans`, with the value of the expression throughout
  // it, or nothing if it may vary. Returns false if `visit` does, or if the buckets cannot be
  // tried.
  bool ForEachBucket(const TimeSpans& spans,
                     absl::FunctionRef<bool(TimeSpan, const std::optional<Datum>&)> visit) const {
    if (!witnesses_) return false;
    BucketEdges edges(grain_);
    std::vector<TimeSpan> buckets;
    size_t tried = 0;
    for (const TimeSpan span : WholeBuckets(spans, grain_)) {
      if (!IsValidTimestamp(span.from) || !IsValidTimestamp(span.to)) return false;
      for (int64_t start = span.from; start < span.to; tried += buckets.size()) {
        // Batches start small, so that a rollup that is too coarse is ruled out quickly.
        const size_t size = std::clamp(tried, kMostCutBuckets + 1, kBatchRows);
        for (buckets.clear(); start < span.to && buckets.size() < size; start = buckets.back().to) {
          buckets.push_back({start, edges.Next(start)});
        }
        if (tried > kMostBucketsTried || !TryBatch(buckets, visit)) return false;
      }
    }
    return true;
  }

 private:
  static ExprPtr InBatch(const ExprPtr& of_time) {
    return RenumberColumns(of_time, [](ColumnId) -> ColumnId { return 0; });
  }

  bool TryBatch(std::span<const TimeSpan> buckets,
                absl::FunctionRef<bool(TimeSpan, const std::optional<Datum>&)> visit) const try {
    const Batch starts = BatchOfTimes(type_, buckets, false);
    const Batch ends = BatchOfTimes(type_, buckets, true);
    std::vector<bool> varies(buckets.size());
    for (const ExprPtr& witness : *witnesses_) {
      const Vector first = Evaluate(*witness, starts, ContextOfThread());
      const Vector last = Evaluate(*witness, ends, ContextOfThread());
      for (size_t i = 0; i < buckets.size(); ++i) {
        if (CompareRows(first, i, last, i) != 0) varies[i] = true;
      }
    }
    const Vector values = Evaluate(*expr_, starts, ContextOfThread());
    for (size_t i = 0; i < buckets.size(); ++i) {
      if (!visit(buckets[i], varies[i] ? std::nullopt : std::optional(values.Get(i)))) return false;
    }
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return false;  // The expression fails at some edge, on which no event need lie.
  }

  const ExprPtr expr_;
  const Type type_;
  const TimeGrain& grain_;
  std::optional<std::vector<ExprPtr>> witnesses_;
};

}  // namespace

std::optional<std::vector<int64_t>> StepsWithinBuckets(const ExprPtr& expr, const ExprPtr& time,
                                                       const TimeGrain& grain,
                                                       const TimeSpans& spans) {
  std::vector<int64_t> steps;
  bool has_whole_bucket = spans.empty();
  const auto note = [&](TimeSpan bucket, const std::optional<Datum>& value) {
    has_whole_bucket |= value.has_value();
    if (!value) steps.push_back(bucket.from + 1);
    return steps.size() <= kMostCutBuckets;
  };
  const bool are_known = BucketProbe(expr, time, grain).ForEachBucket(spans, note);
  return are_known && has_whole_bucket ? std::optional(std::move(steps)) : std::nullopt;
}

TimeSpans TimesRuledOutBy(const ExprPtr& condition, const ExprPtr& time, const TimeSpans& spans) {
  const TimeGrain grain = {.micros = time->type == TypeId::kDate ? kMicrosPerDay : kMicrosPerHour};
  TimeSpans ruled_out;
  BucketProbe(condition, time, grain)
      .ForEachBucket(spans, [&](TimeSpan bucket, const std::optional<Datum>& value) {
        if (value && *value != Datum::Boolean(true)) Extend(ruled_out, bucket);
        return true;
      });
  return ruled_out;
}

}  // namespace quern::internal
