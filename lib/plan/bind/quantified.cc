#include "plan/bind/quantified.h"

#include <algorithm>

#include "function/call.h"
#include "plan/bind/expression.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

// An aggregate passes such references on as its keys. Others would join it with every outer value.
bool IsCorrelatedOnlyByEqualities(Plan& plan, const ColumnSet& outer) {
  bool only_equalities = true;
  ForEachExprBelow(plan, [&](const ExprPtr& expr) {
    if (!outer.UsedBy(*expr) || outer.Covers(*expr)) return;
    const Expr& test = expr->Calls("not") ? *expr->args[0] : *expr;
    const auto is_key = [&](size_t i) {
      return outer.Covers(*test.args[i]) && !outer.UsedBy(*test.args[1 - i]);
    };
    only_equalities &=
        test.Calls(&test == expr.get() ? "=" : "is_distinct") && (is_key(0) || is_key(1));
  });
  return only_equalities;
}

// Whether the comparison orders the candidates as min and max do.
bool KeepsOrder(const ExprPtr& compared, const ExprPtr& candidate) {
  const bool is_text = candidate->type == TypeId::kVarchar || candidate->type == TypeId::kJson;
  return IsDeterministic(*compared) && (!is_text || compared->type == candidate->type);
}

// Rows, made of aggregates of `fields`, that compare as all the rows together do.
std::vector<std::vector<ExprPtr>> ExtremeRows(std::span<const ExprPtr> fields,
                                              std::string_view comparison, const ExprPtr& count,
                                              NeedState need) {
  std::vector<std::vector<ExprPtr>> rows;
  const auto add_row = [&](absl::FunctionRef<ExprPtr(const ExprPtr&)> value_of) {
    std::ranges::transform(fields, std::back_inserter(rows.emplace_back()), value_of);
  };
  const bool wants_greatest = comparison[0] == '<';
  if (comparison != "<>" && fields.size() > 1) {
    // With NULL as the least value, this row is the likeliest to give true. With NULL as the
    // greatest, it is the least likely to give false.
    for (const bool nulls_first : {false, true}) {
      std::vector<AggregateCall::Key> order;
      for (const ExprPtr& field : fields) order.push_back({field, wants_greatest, nulls_first});
      add_row([&](const ExprPtr& field) {
        return BindAggregate({.name = "first", .args = {field}, .order_by = order}, need);
      });
    }
    return rows;
  }
  if (comparison == "<>") {
    add_row([&](const ExprPtr& field) { return BindAggregate({"min", {field}}, need); });
  }
  const auto extreme = [&](const ExprPtr& field) {
    return BindAggregate({wants_greatest ? "max" : "min", {field}}, need);
  };
  add_row(extreme);
  add_row([&](const ExprPtr& field) {
    const ExprPtr has_no_nulls = MakeCall("=", {BindAggregate({"count", {field}}, need), count});
    return MakeCall("case", {has_no_nulls, extreme(field), NullConstant(field->type)});
  });
  return rows;
}

// Null if equal values of some field may differ in their bytes.
ExprPtr RowInSet(std::span<const ExprPtr> row,
                 std::span<const std::vector<ExprPtr>* const> candidates) {
  std::vector<ExprPtr> tests;
  std::vector<ExprPtr> fields;
  std::vector<ExprPtr> lists;
  for (size_t i = 0; i < row.size(); ++i) {
    std::vector<ExprPtr> values = {row[i]};
    for (const std::vector<ExprPtr>* candidate : candidates) values.push_back((*candidate)[i]);
    // The whole test implies this one, which a scan can prune by.
    tests.push_back(MakeCall("in", values));
    CompareAsReals(values);
    if (Unify(values, "IN") == TypeId::kInterval) return nullptr;
    fields.push_back(values[0]);
    lists.push_back(MakeCall("list_value", {values.begin() + 1, values.end()}));
    if (!lists.back()->is_constant()) return nullptr;
  }
  fields.insert(fields.end(), lists.begin(), lists.end());
  tests.push_back(MakeCall("$row_in", std::move(fields)));
  return MakeConjunction(std::move(tests));
}

}  // namespace

void ReduceToExtremes(Binding& binding, DeferredSubquery& subquery, std::string_view comparison,
                      std::span<const ExprPtr> compared, const Scope& scope) {
  Relation& rows = subquery.rows;
  const std::vector<ExprPtr> fields = rows.Values(binding);
  if ((comparison[0] != '<' && comparison[0] != '>') ||
      !std::ranges::equal(compared, fields, KeepsOrder) ||
      !IsCorrelatedOnlyByEqualities(*rows.plan, scope.AllColumns())) {
    return;
  }
  DeferredColumns totals;
  const auto need = [&](State state) { return totals.NeedState(binding, std::move(state)); };
  const ExprPtr count = BindAggregate({"count"}, need);
  std::vector<std::vector<ExprPtr>> extremes = ExtremeRows(fields, comparison, count, need);

  ProjectNode project;
  const auto select = [&](const ExprPtr& value) {
    return binding.Reference(project.columns.emplace_back(binding.Compute(value)).id);
  };
  std::vector<ExprPtr> tests;
  for (std::vector<ExprPtr>& extreme : extremes) {
    for (ExprPtr& value : extreme) value = select(value);
    tests.push_back(CompareFields(comparison, compared, extreme));
  }
  subquery.kind = sql::Subquery::Kind::kScalar;
  subquery.test = MakeCall(
      "and", {MakeCall(">", {select(count), BigIntConstant(0)}), MakeCall("or", std::move(tests))});
  rows.Push(AggregateNode{.states = std::move(totals.states)});
  rows.Push(std::move(project));
}

std::optional<DeferredSubquery> SplitInequality(Binding& binding, DeferredSubquery& subquery) {
  const ExprPtr test = subquery.test;
  if (subquery.kind != sql::Subquery::Kind::kAny || !test->Calls("<>") || !IsDeterministic(*test) ||
      !IsRepeatable(*subquery.rows.plan)) {
    return std::nullopt;
  }
  std::vector<ColumnId> ids = subquery.rows.Ids();
  DeferredSubquery greater = {.kind = subquery.kind, .selected = subquery.selected};
  greater.rows = {.plan = CopyPlan(binding, *subquery.rows.plan, ids),
                  .height = subquery.rows.height};
  std::vector<Computed> counterparts;
  for (size_t i = 0; i < ids.size(); ++i) {
    counterparts.push_back({subquery.rows.columns[i].id, binding.Reference(ids[i])});
  }
  greater.test = Substitute(MakeCall(">", test->args), counterparts);
  subquery.test = MakeCall("<", test->args);
  return greater;
}

ExprPtr RowInList(std::span<const ExprPtr> row, std::span<const std::vector<ExprPtr>> candidates) {
  // Up to this many, vectorized comparisons are as quick as a set.
  constexpr size_t kMostCompared = 64;
  std::vector<const std::vector<ExprPtr>*> constants;
  std::vector<const std::vector<ExprPtr>*> others;
  for (const std::vector<ExprPtr>& candidate : candidates) {
    const bool is_constant =
        candidate.size() == row.size() && std::ranges::all_of(candidate, &Expr::is_constant);
    (is_constant ? constants : others).push_back(&candidate);
  }
  std::vector<ExprPtr> tests;
  const bool is_repeatable = std::ranges::all_of(row, &Expr::deterministic);
  if (ExprPtr in_set =
          is_repeatable && constants.size() > kMostCompared ? RowInSet(row, constants) : nullptr) {
    tests.push_back(std::move(in_set));
    for (const auto* other : others) tests.push_back(CompareFields("=", row, *other));
  } else {
    for (const auto& candidate : candidates) tests.push_back(CompareFields("=", row, candidate));
  }
  return tests.size() == 1 ? tests[0] : MakeCall("or", std::move(tests));
}

}  // namespace quern::internal::bind
