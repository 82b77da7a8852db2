// An expression is bound before the plan that it needs is built. Where it has an aggregate, a
// window, a subquery or unnest(), it refers to a column that the plan promises to give.
#pragma once

#include <map>

#include "plan/bind/relation.h"

namespace quern::internal::bind {

struct PromisedSubquery {
  sql::Subquery::Kind kind;
  Relation rows;
  ExprPtr test;           // For kAny: the comparison, of columns on both sides.
  bool selected = false;  // Its value is needed, and not only the rows for which it is true.
};

struct PromisedGrouping {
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

struct Promises {
  std::vector<AggregateNode::ComputedState> states;
  std::vector<ExprPtr> aggregates;  // Each call, as an expression of `states`.
  std::vector<PromisedGrouping> groupings;
  std::map<const Expr*, WrittenCall> written_calls;
  std::vector<WindowNode> windows;
  // These three hold only what has not been added to the plan yet.
  std::vector<Computed> unnests;
  std::map<ColumnId, ExprPtr> random_values;
  std::map<ColumnId, PromisedSubquery> subqueries;

  ExprPtr NeedState(Binding& binding, State state);
  // `window` has the one call, whose id is given here.
  ExprPtr NeedWindow(Binding& binding, WindowNode window, Type type);

  // Adds to the plan the subqueries, unnests and random values that `expr` uses.
  void Keep(Binding& binding, Relation& relation, const ExprPtr& expr);
  void KeepWindows(Binding& binding, Relation& relation);
  // The same for a condition, which is then applied.
  void Filter(Binding& binding, Relation& relation, const ExprPtr& condition);

  // Forgets the subqueries and random values that were simplified away: those that neither `users`
  // nor any other promise needs.
  void DropUnused(std::vector<ExprPtr> users);

  // Of all that is still to be added after an aggregation, and would see its columns.
  void ForEachLateExpr(absl::FunctionRef<void(ExprPtr&)> visit);
};

}  // namespace quern::internal::bind
