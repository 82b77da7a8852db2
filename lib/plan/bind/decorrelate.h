// Decorrelation: removes a subquery's references to the query around it.
//
// Conditions that mention the outer query are lifted through the subquery's plan, and end up in the
// join. Equalities pass through an aggregate or a window by becoming its keys. Where that is not
// enough, the plan is joined with its domain, the distinct outer values, which turns every
// reference into an equality (Neumann and Kemper, "Unnesting Arbitrary Queries", 2015). If the
// subquery is random, equal outer rows are numbered, and the number is part of the domain.
#pragma once

#include "plan/bind/plan_walks.h"
#include "plan/bind/relation.h"

namespace quern::internal::bind {

class Decorrelator {
 public:
  // For each outer row, the subquery's rows are those of `rows` that meet `conditions`.
  struct Lifted {
    Relation rows;
    std::vector<ExprPtr> conditions;
    std::vector<Computed> domain;  // If it has been joined: what stands for each outer column.
  };

  // `used` are the columns of `outer` that `subquery` refers to. Both may be changed, so that the
  // subquery draws its random values anew for each outer row.
  Decorrelator(Binding& binding, Relation& outer, Plan& subquery, ColumnSet used);

  Lifted Lift(PlanPtr plan);

  // Lifts an aggregate without keys as if it had some, so that an outer row may find no group.
  // Sets `states` to what its columns are after a left join, which makes up for that.
  Lifted LiftTotals(PlanPtr aggregate, std::vector<Computed>& states);

 private:
  Lifted LiftInput(Plan& plan);
  Lifted LiftProject(PlanPtr plan);
  Lifted LiftAggregate(PlanPtr plan);
  Lifted LiftLimit(PlanPtr plan);
  Lifted LiftJoin(PlanPtr plan);
  Lifted LiftUnion(PlanPtr plan);

  void DrawForEachRow(Relation& outer, Plan& subquery);
  bool DomainPassesThrough(const Plan& plan, const ColumnSet& columns) const;
  Lifted Domain();
  void JoinDomain(Lifted& lifted);
  // The inner sides of the conditions, having made each an equality.
  std::vector<ExprPtr> PartitionKeys(Lifted& lifted);
  ExprPtr InnerSide(const Expr& condition) const;
  void SetDomain(Lifted& lifted, std::vector<Computed> domain) const;
  void Sift(std::vector<ExprPtr>& conditions, Lifted& lifted) const;
  bool UsesOuter(Plan& node) const;
  bool NeedsConditionsFirst(Plan& node, const Lifted& input) const;

  Binding& binding_;
  Plan& outer_;
  ColumnSet used_;
  bool may_fail_ = false;  // Whether the subquery may fail for some outer values.
  // If the subquery is random: the column of `used_` that numbers outer rows with equal values.
  std::optional<ColumnId> repeat_number_;
};

}  // namespace quern::internal::bind
