// Computing an aggregate over events from the states of groups of them.
//
// The groups are a rollup's rows, or those of an aggregate below a join. Each wanted state becomes
// an expression that gives one group's share of it, and the shares are then merged. For
// sum(2 * x + 1), a group's share is 2 * sum(x) + count(x).
#pragma once

#include "plan/layouts/conditions.h"

namespace quern::internal {

// What is known of each group. Arguments are expressions of events, and results of groups.
class StateSource {
 public:
  virtual ~StateSource() = default;

  // Null unless `expr` has one value for all the events of a group.
  virtual ExprPtr OnKeys(const ExprPtr& expr) = 0;
  // The value of `state`, its FILTER aside, over those events of a group that meet `conditions`.
  // Null if the groups do not hold it. A count is never NULL.
  virtual ExprPtr Stored(const State& state, const Conjunction& conditions) = 0;
  virtual bool IsNeverNull(ColumnId column) const = 0;
};

// The conjuncts of Where(expr, outcome), less tests of columns that are never NULL.
Conjunction NormalConditions(const ExprPtr& expr, ExprOutcome outcome, const StateSource& groups);

// `stored` where the conditions hold, and elsewhere the state of no rows.
ExprPtr StateWhere(Conjunction conditions, ExprPtr stored, const State& state);

// The state that merges `share`, an expression of groups, into `state`.
State MergeOfShares(const State& state, ExprPtr share);

class StateDeriver {
 public:
  explicit StateDeriver(StateSource& groups) : groups_(groups) {}

  // A state over groups that equals `wanted` over the events that meet `conditions`.
  std::optional<State> Derive(const State& wanted, Conjunction conditions);
  // The same for a state whose arguments and FILTER are all of keys.
  std::optional<State> DeriveFromKeys(const State& wanted);
  // Whether a group has an event that meets the conditions. Null if its states do not tell.
  ExprPtr Exists(const Conjunction& conditions);

  // Whether some result does its arithmetic on sums in a way that could show: it could miss an
  // overflow that one event would cause, or round much differently.
  bool reorders_arithmetic() const { return reorders_arithmetic_; }

 private:
  using Share = absl::FunctionRef<ExprPtr(const Conjunction&)>;

  // Each of these gives a group's share, or null if the states do not determine it.
  ExprPtr Count(const Conjunction& conditions);
  ExprPtr Sum(const ExprPtr& value, const Conjunction& conditions);
  ExprPtr SumOfLinear(const ExprPtr& value, const Conjunction& conditions);
  ExprPtr SumOfProduct(const ExprPtr& value, const Conjunction& conditions);
  ExprPtr SumOfBranches(const ExprPtr& value, const Conjunction& conditions);
  ExprPtr SumOfBranchOnKeys(std::span<const Branch> branches, const Conjunction& conditions);
  ExprPtr Extreme(bool greatest, const ExprPtr& value, const Conjunction& conditions);
  ExprPtr ExtremeWithinBound(bool greatest, const ExprPtr& value, const Conjunction& conditions);

  // For conditions that no stored FILTER matches: the shares of the two sides of an OR, or of a
  // wider set of events and of the unwanted ones in it. `combine` is told which.
  ExprPtr FromOtherFilters(const Conjunction& conditions, bool can_subtract, Share share,
                           absl::FunctionRef<ExprPtr(ExprPtr, ExprPtr, bool subtracts)> combine);

  std::optional<State> Weighted(State state, const Conjunction& conditions);
  ExprPtr CheckedForOverflow(const Expr& value, ExprPtr sum);
  Conjunction With(Conjunction conditions, const ExprPtr& expr, ExprOutcome outcome) const;

  StateSource& groups_;
  bool reorders_arithmetic_ = false;
  int parts_tried_ = 0;
  int search_depth_ = 0;
  int search_steps_ = 0;
};

}  // namespace quern::internal
