#include "plan/row_policy.h"

#include <algorithm>

#include "base/error.h"
#include "plan/layouts/rollup_keys.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

bool IsReadByKey(ColumnId column, const Rollup& rollup) {
  bool is_read = false;
  for (const Rollup::Key& key : rollup.keys) {
    ForEachColumn(*key.expr, [&](ColumnId id) { is_read |= id == column; });
  }
  return is_read;
}

// The key that is the column itself. Null if there is none.
const Rollup::Key* KeyThatIs(ColumnId column, const Rollup& rollup) {
  const auto key = std::ranges::find_if(rollup.keys, [&](const Rollup::Key& each) {
    return each.expr->is_column() && each.expr->column == column;
  });
  return key != rollup.keys.end() ? &*key : nullptr;
}

}  // namespace

bool HasColumnsOf(const Table& table, const Policy& policy) {
  return std::ranges::all_of(policy.columns, [&](const Policy::Column& column) {
    return PositionOf(table, column.id) < table.columns.size();
  });
}

void ApplyPolicies(Plan& plan, const PlanOptions& options) {
  if (options.policies == nullptr) return;
  CheckStack();
  for (const PlanPtr& input : plan.inputs) ApplyPolicies(*input, options);
  if (TableNode* node = plan.As<TableNode>()) ApplyPolicy(*node, options);
}

void ApplyPolicy(TableNode& node, const PlanOptions& options) {
  const Table& table = *node.table;
  if (options.policies == nullptr || table.is_temporary || node.policy != nullptr) return;
  node.policy = options.policies->Of(table);
  // The binder does not find such names. This keeps the rows hidden even if it should.
  if (node.policy == nullptr ||
      (node.rollup != nullptr && !PolicyOfRollup(*node.policy, table, *node.rollup))) {
    Fail(ErrorCode::kInvalid, "there is no table ",
         Quoted(node.rollup != nullptr ? node.rollup->name : table.name));
  }
}

std::vector<ExprPtr> TestsOf(const ExprPtr& condition) {
  const bool passes_all = condition->is_constant() && condition->constant == Datum::Boolean(true);
  return passes_all ? std::vector<ExprPtr>() : Conjuncts(condition);
}

bool HasColumnsAsKeys(const Rollup& rollup, const RowPolicy& policy) {
  return std::ranges::all_of(policy.columns, [&](ColumnId id) { return KeyThatIs(id, rollup); });
}

std::optional<RollupPolicy> PolicyOfRollup(const RowPolicy& policy, const Table& table,
                                           const Rollup& rollup) {
  if (HasColumnsAsKeys(rollup, policy)) {
    const auto to_key = [&](ColumnId id) { return KeyThatIs(id, rollup)->id; };
    return RollupPolicy{RenumberColumns(policy.condition, to_key), {TimeSpan{}}};
  }
  const auto is_read = [&](ColumnId column) { return IsReadByKey(column, rollup); };
  if (!std::ranges::all_of(policy.columns, is_read)) return std::nullopt;
  const AggregateRequest request = {.table = table, .spans = {TimeSpan{}}, .grouped = true};
  RollupKeys keys(request, rollup, /*examines_steps=*/false);
  ExprPtr condition = keys.Translate(policy.condition);
  if (condition == nullptr) return std::nullopt;
  return RollupPolicy{std::move(condition),
                      rollup.time ? keys.UncutBuckets(request.spans) : request.spans};
}

}  // namespace quern::internal
