// An expression is bound before the plan below it is built. So each aggregate, window, subquery and
// unnest() in it is bound to a reference to a deferred column, which is added to the plan later.
#pragma once

#include <map>

#include "plan/bind/relation.h"

namespace quern::internal::bind {

struct DeferredSubquery {
  sql::Subquery::Kind kind;
  Relation rows;
  // Of columns on both sides. For kAny it is the comparison. If a kScalar has one, that is its
  // value, in place of its column.
  ExprPtr test;
  bool selected = false;  // Its value is needed, and not only the rows for which it is true.
};

struct DeferredGrouping {
  ColumnId id;
  std::vector<ExprPtr> keys;
};

// A call that was simplified as it was made, as NOT (a > 1) is to a <= 1. An argument of it may be
// a key of GROUP BY.
struct WrittenCall {
  ExprPtr simplified;
  std::string name;
  std::vector<ExprPtr> args;
};

struct DeferredColumns {
  std::vector<AggregateNode::ComputedState> states;
  std::vector<ExprPtr> aggregates;  // Each call, as an expression of `states`.
  std::vector<DeferredGrouping> groupings;
  std::map<const Expr*, WrittenCall> written_calls;
  std::vector<WindowNode> windows;
  // These three hold only the columns that have not been added to the plan yet.
  std::vector<Computed> unnests;
  std::map<ColumnId, ExprPtr> random_values;
  std::map<ColumnId, DeferredSubquery> subqueries;

  ExprPtr NeedState(Binding& binding, State state);
  // `window` has exactly one call, whose id is assigned here.
  ExprPtr NeedWindow(Binding& binding, WindowNode window, Type type);

  // Whether `expr` uses a subquery, unnest or random value that is not in the plan yet.
  bool IsNeededBy(const Expr& expr) const;
  // Adds to the plan the subqueries, unnests and random values that `expr` uses.
  void AddToPlan(Binding& binding, Relation& relation, const ExprPtr& expr);
  void AddWindowsToPlan(Binding& binding, Relation& relation);
  // Calls AddToPlan for a condition, and then filters `relation` by it.
  void Filter(Binding& binding, Relation& relation, const ExprPtr& condition);

  // Forgets the subqueries and random values that were simplified away: those that neither `users`
  // nor another deferred column needs.
  void DropUnused(std::vector<ExprPtr> users);

  // Visits the expressions that are still to be added to the plan above an aggregation, and so must
  // be rewritten in terms of its output.
  void ForEachLateExpr(absl::FunctionRef<void(ExprPtr&)> visit);
};

}  // namespace quern::internal::bind
