#include "plan/bind/asof.h"

#include "exec/join/terms.h"
#include "plan/bind/plan_walks.h"
#include "plan/traverse.h"

namespace quern::internal::bind {

ExprPtr KeepToNearest(Binding& binding, const Relation& left, Relation& right,
                      const ExprPtr& condition) {
  const ColumnSet left_columns(OutputsOf(*left.plan));
  const ColumnSet right_columns(OutputsOf(*right.plan));
  const auto is_left = [&](ColumnId id) { return left_columns.Has(id); };
  constexpr std::string_view kRule =
      "ON of an ASOF JOIN has any equalities and one inequality, each between its two sides";

  WindowNode neighbours;
  std::optional<JoinBound> time;
  for (const ExprPtr& part : Conjuncts(condition)) {
    const std::optional<JoinKey> key = AsJoinKey(*part, is_left);
    if (key && right_columns.Covers(*key->right)) {
      neighbours.partition_by.push_back(key->right);
      continue;
    }
    if (time) Invalid(kRule);
    time = AsJoinBound(*part, is_left);
    if (!time || time->nulls_may_pass || !right_columns.Covers(*time->right)) Invalid(kRule);
  }
  if (!time) Invalid(kRule);

  const ColumnId id = binding.AddColumn("next time", time->right->type);
  neighbours.order_by = {{time->right, /*descending=*/!time->is_upper}};
  neighbours.calls.push_back({id, "lead", {time->right}});
  right.Push(std::move(neighbours));

  const ExprPtr next = binding.Reference(id);
  const std::string too_far = Concat(time->is_upper ? ">" : "<", time->is_strict ? "=" : "");
  return MakeCall("and", {condition, MakeCall("or", {MakeCall("is_null", {next}),
                                                     MakeCall(too_far, {next, time->left})})});
}

}  // namespace quern::internal::bind
