#include "plan/bind/subquery.h"

#include "plan/bind/decorrelate.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

ColumnSet OuterColumnsOf(const Relation& inner, const Relation& outer) {
  return UsedColumns(*inner.plan, ColumnSet(OutputsOf(*outer.plan)));
}

// SELECT count(*) FROM ... and the like, which has one row whatever the outer row is.
bool IsTotals(Plan& plan) {
  if (plan.As<ProjectNode>() == nullptr) return false;
  const auto* aggregate = plan.inputs[0]->As<AggregateNode>();
  return aggregate != nullptr && aggregate->keys.empty();
}

// The projection is computed after the join, so equalities need no domain.
void JoinTotals(Binding& binding, Relation& relation, Plan& totals, ColumnSet used) {
  std::vector<Computed> states;
  Decorrelator::Lifted groups = Decorrelator(binding, relation, totals, std::move(used))
                                    .LiftTotals(std::move(totals.inputs[0]), states);
  relation.PushJoin({JoinKind::kLeft, std::move(groups.conditions)}, std::move(groups.rows));
  std::vector<Computed> values = std::move(totals.As<ProjectNode>()->columns);
  for (Computed& value : values) value.expr = Substitute(value.expr, states);
  relation.Extend(binding, std::move(values));
}

}  // namespace

void JoinCorrelated(Binding& binding, Relation& left, JoinNode join, Relation right) {
  if (ColumnSet used = OuterColumnsOf(right, left); !used.empty()) {
    if (join.kind == JoinKind::kRight || join.kind == JoinKind::kFull) {
      Invalid("the right side of a RIGHT or FULL JOIN cannot refer to its left side");
    }
    Decorrelator decorrelator(binding, left, *right.plan, std::move(used));
    Decorrelator::Lifted lifted = decorrelator.Lift(std::move(right.plan));
    join.conditions.insert(join.conditions.end(), lifted.conditions.begin(),
                           lifted.conditions.end());
    right = std::move(lifted.rows);
  }
  left.PushJoin(std::move(join), std::move(right));
}

void JoinSubquery(Binding& binding, Relation& relation, ColumnId id, DeferredSubquery subquery) {
  if (subquery.kind != sql::Subquery::Kind::kScalar) {
    JoinCorrelated(binding, relation, {JoinKind::kMark, {}, id, std::move(subquery.test)},
                   std::move(subquery.rows));
    return;
  }
  ColumnSet used = OuterColumnsOf(subquery.rows, relation);
  if (IsTotals(*subquery.rows.plan) && !used.empty()) {
    JoinTotals(binding, relation, *subquery.rows.plan, std::move(used));
  } else {
    JoinCorrelated(binding, relation, {JoinKind::kSingle}, std::move(subquery.rows));
  }
  if (subquery.test != nullptr) relation.Extend(binding, {{id, std::move(subquery.test)}});
}

}  // namespace quern::internal::bind
