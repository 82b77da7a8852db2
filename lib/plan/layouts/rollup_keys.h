// Turning expressions of events into expressions of a rollup's keys.
#pragma once

#include <variant>

#include "plan/layouts/request.h"

namespace quern::internal {

// The first reason that was found why a rollup cannot answer. Columns are the table's.
struct MissingKey {
  ExprPtr column;
};
struct MissingState {
  State state;
};
struct CoarseTime {
  ExprPtr needed;  // An expression of time that changes within the rollup's buckets.
};
struct MissingEvents {
  ExprPtr where;  // The rollup has only these events, and the request may be about others.
};
struct OtherElements {};  // The rollup unnests lists that the request does not.
struct NeedsEvents {};
struct LacksPolicy {};  // The rollup cannot tell which rows a tenant may see.
using Mismatch = std::variant<MissingKey, MissingState, CoarseTime, MissingEvents, OtherElements,
                              NeedsEvents, LacksPolicy>;

// The buckets that decide the value of `expr`, if it is one function of the time column, perhaps
// shifted.
std::optional<TimeGrain> GrainOf(const Expr& expr, ColumnId time);

// A function of time that has one value throughout a bucket is computed from the bucket's start.
// One that changes only within a few buckets is translated too, and those buckets are then *cut*:
// the rollup cannot answer for them.
class RollupKeys {
 public:
  // With `examines_steps`, other functions of time are tried on each bucket that has events now.
  RollupKeys(const AggregateRequest& request, const Rollup& rollup, bool examines_steps)
      : request_(request),
        table_(request.table),
        rollup_(rollup),
        examines_steps_(examines_steps) {}

  // Null if the events of one row may differ in `expr`; mismatch() then says why.
  ExprPtr Translate(const ExprPtr& expr);
  const Mismatch& mismatch() const { return mismatch_; }
  // Whether a translation may hold only for the time in which the table has events now.
  bool relies_on_data() const { return relies_on_data_; }

  // These are for a rollup with a time key, and expressions of the time column alone.
  bool IsConstantOnBuckets(const ExprPtr& of_time);
  ExprPtr AtBucketStart(const ExprPtr& of_time) const;
  // The whole buckets within `spans` that no translated expression cuts.
  TimeSpans UncutBuckets(const TimeSpans& spans);

 private:
  struct KnownSteps {
    ExprPtr expr;
    std::optional<std::vector<int64_t>> times;
  };

  ExprPtr TranslateParts(const ExprPtr& expr, bool examines_steps);
  ExprPtr FindKey(const ExprPtr& expr) const;
  // These two return false if they cannot tell where the expression changes.
  bool AddCutsOf(const ExprPtr& condition);
  bool AddStepsOf(const ExprPtr& of_time);
  // Whether the start of a row's bucket decides which of the `needed` buckets its events are in.
  bool Decides(const TimeGrain& needed);
  bool Refines(const TimeGrain& needed,
               decltype(&TimeGrain::Refines) refines = &TimeGrain::Refines);

  const AggregateRequest& request_;
  const Table& table_;
  const Rollup& rollup_;
  const bool examines_steps_;
  bool uses_keys_ = true;  // If false, only the bucket of time is known of a row.
  bool relies_on_data_ = false;
  Mismatch mismatch_;
  std::vector<int64_t> cuts_;  // Times at which some expression changes its value.
  std::vector<KnownSteps> steps_;
};

}  // namespace quern::internal
