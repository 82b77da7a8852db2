#include "plan/bind/asof.h"

#include <algorithm>

#include "exec/join/terms.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

// The conditions of an ASOF JOIN, sorted by what they mean for the search.
class AsofConditions {
 public:
  AsofConditions(const Relation& left, const Relation& right, const ExprPtr& condition,
                 const DeferredColumns& deferred)
      : left_(OutputsOf(*left.plan)), right_(OutputsOf(*right.plan)) {
    const std::vector<ExprPtr> parts = Conjuncts(condition);
    const ExprPtr time_test = FindTime(parts);
    for (const ExprPtr& part : parts) {
      const std::optional<JoinKey> key = AsJoinKey(*part, [&](auto id) { return left_.Has(id); });
      const bool has_subquery = std::ranges::any_of(
          ColumnsOf(*part), [&](ColumnId id) { return deferred.subqueries.contains(id); });
      if (has_subquery || !IsDeterministic(*part)) {
        is_pairwise = true;
      } else if (right_.Covers(*part)) {
        of_right.push_back(part);
        continue;
      } else if (key && right_.Covers(*key->right)) {
        keys.push_back(key->right);
      } else if (part != time_test && right_.UsedBy(*part) && !LimitsDistance(*part)) {
        is_pairwise = true;
      }
      others.push_back(part);
    }
  }

  JoinBound time;
  std::vector<ExprPtr> keys;  // The right sides of the equalities.
  std::vector<ExprPtr> of_right;
  std::vector<ExprPtr> others;
  // Whether a farther row may match where a nearer one with the same keys does not.
  bool is_pairwise = false;

 private:
  std::optional<JoinBound> AsBound(const Expr& part) const {
    std::optional<JoinBound> bound = AsJoinBound(part, [&](ColumnId id) { return left_.Has(id); });
    return bound && !bound->nulls_may_pass && right_.Covers(*bound->right) ? bound : std::nullopt;
  }

  // The only inequality between the sides, or else the only one between two columns.
  ExprPtr FindTime(std::vector<ExprPtr> parts) {
    std::erase_if(parts, [&](const ExprPtr& part) { return !AsBound(*part); });
    if (parts.size() > 1) {
      std::erase_if(parts, [](const ExprPtr& part) {
        return !std::ranges::all_of(part->args, &Expr::is_column);
      });
    }
    if (parts.size() != 1) {
      Invalid(
          "ON of an ASOF JOIN needs one inequality between its two sides, such as a.ts >= b.ts, "
          "to say what is nearest");
    }
    time = AsBound(*parts[0]).value();
    return parts[0];
  }

  // Such as b.ts > a.ts - INTERVAL 1 HOUR, or a.ts - b.ts < INTERVAL 1 HOUR.
  bool LimitsDistance(const Expr& part) const {
    if (const std::optional<JoinBound> bound = AsBound(part)) {
      return SameExpr(bound->right, time.right) && bound->is_upper != time.is_upper;
    }
    if ((!part.Calls("<") && !part.Calls("<=")) || right_.UsedBy(*part.args[1])) return false;
    const Expr& distance = *part.args[0];
    return distance.Calls("-") && SameExpr(distance.args[time.is_upper ? 1 : 0], time.right) &&
           !right_.UsedBy(*distance.args[time.is_upper ? 0 : 1]);
  }

  const ColumnSet left_;
  const ColumnSet right_;
};

// Gives each right row the time of its neighbour, and returns the test that the neighbour is no
// nearer. With that test, what is left is an ordinary join on ranges.
ExprPtr NoNearerNeighbour(Binding& binding, Relation& right, const AsofConditions& conditions) {
  const JoinBound& time = conditions.time;
  const ColumnId id = binding.AddColumn("next time", time.right->type);
  right.Push(WindowNode{.partition_by = conditions.keys,
                        .order_by = {{time.right, /*descending=*/!time.is_upper}},
                        .calls = {{id, "lead", {time.right}}}});
  const ExprPtr next = binding.Reference(id);
  const std::string too_far = Concat(time.is_upper ? ">" : "<", time.is_strict ? "=" : "");
  return MakeCall("or", {MakeCall("is_null", {next}), MakeCall(too_far, {next, time.left})});
}

}  // namespace

void JoinNearest(Binding& binding, Relation& left, JoinKind kind, Relation right,
                 const ExprPtr& condition, DeferredColumns& deferred) {
  AddSubqueriesOfOneSide(binding, left, right, deferred);
  AsofConditions conditions(left, right, condition, deferred);
  right.Filter(conditions.of_right);
  if (!conditions.is_pairwise) {
    conditions.others.push_back(NoNearerNeighbour(binding, right, conditions));
  }
  const ExprPtr left_row = conditions.is_pairwise ? left.NumberRows(binding, {}) : nullptr;
  JoinOn(binding, left, kind, std::move(right), MakeConjunction(conditions.others), deferred);
  if (!conditions.is_pairwise) return;
  const OrderKey nearest_first = {conditions.time.right, /*descending=*/conditions.time.is_upper};
  const ExprPtr place = left.NumberRows(binding, {left_row}, {nearest_first});
  left.Filter({MakeCall("=", {place, BigIntConstant(1)})});
}

}  // namespace quern::internal::bind
