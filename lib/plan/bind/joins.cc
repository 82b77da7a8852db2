// JOIN, with ON, USING or NATURAL. The right side may always refer to the left.
#include <algorithm>

#include "plan/bind/asof.h"
#include "plan/bind/plan_walks.h"
#include "plan/bind/queries.h"
#include "plan/bind/subquery.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

JoinKind KindOf(sql::Join::Kind kind) {
  switch (kind) {
    case sql::Join::Kind::kLeft:
      return JoinKind::kLeft;
    case sql::Join::Kind::kRight:
      return JoinKind::kRight;
    case sql::Join::Kind::kFull:
      return JoinKind::kFull;
    case sql::Join::Kind::kSemi:
      return JoinKind::kSemi;
    case sql::Join::Kind::kAnti:
      return JoinKind::kAnti;
    default:
      return JoinKind::kInner;
  }
}

size_t PositionOfShared(std::span<const NamedColumn> columns, const std::string& name,
                        std::string_view side) {
  const NamedColumn* column = Scope{.columns = columns}.FindHere({"", name});
  if (column != nullptr) return column - columns.data();
  std::vector<std::string> known;
  for (const NamedColumn& other : columns) known.push_back(other.name);
  Fail(kUndefinedColumn, "the ", side, " side has no column ", Quoted(name), " for USING",
       Suggestion(name, known));
}

std::vector<std::string> SharedNames(const Relation& left, const Relation& right) {
  std::vector<std::string> names;
  for (const NamedColumn& column : left.columns) {
    if (!column.needs_table &&
        Scope{.columns = right.columns}.FindHere({"", column.name}) != nullptr) {
      names.push_back(column.name);
    }
  }
  if (names.empty()) Invalid("the sides of this NATURAL JOIN have no column name in common");
  return names;
}

// Of each pair that USING equates, one column is left to go by the bare name, in the left one's
// place. Returns those that have to be computed.
std::vector<Computed> MergeShared(Binding& binding, JoinKind kind,
                                  std::span<const std::string> names,
                                  std::vector<NamedColumn>& left, std::vector<NamedColumn>& right) {
  std::vector<Computed> computed;
  for (const std::string& name : names) {
    const size_t position = PositionOfShared(left, name, "left");
    NamedColumn& twin = right[PositionOfShared(right, name, "right")];
    twin.needs_table = true;
    if (kind != JoinKind::kRight && kind != JoinKind::kFull) continue;
    NamedColumn merged = {twin.id, left[position].name};
    if (kind == JoinKind::kFull) {
      ExprPtr either =
          MakeCall("coalesce", {binding.Reference(left[position].id), binding.Reference(twin.id)});
      merged.id = computed.emplace_back(binding.Compute(std::move(either), name)).id;
    }
    left[position].needs_table = true;
    left.insert(left.begin() + static_cast<ptrdiff_t>(position), std::move(merged));
  }
  return computed;
}

// FROM t, unnest(t.tags) repeats the rows of t, with no need for a join. So does json_each, whose
// columns are a projection of the element. Returns false, changing nothing, for any other join.
bool RepeatRowsByUnnest(Binding& binding, const sql::Join& join, Relation& left, Plan& right) {
  ProjectNode* project = right.As<ProjectNode>();
  Plan& unnest = project != nullptr ? *right.inputs[0] : right;
  if (join.kind != sql::Join::Kind::kInner || unnest.As<UnnestNode>() == nullptr ||
      !std::holds_alternative<sql::TableCall>(join.right->source) ||
      !unnest.inputs[0]->inputs.empty()) {
    return false;
  }
  left.Push(std::move(*unnest.As<UnnestNode>()));
  if (project != nullptr) left.Extend(binding, std::move(project->columns));
  return true;
}

// For a RIGHT or FULL JOIN whose condition has subqueries of both sides. Each left row is joined
// with the distinct right values that pass, from a copy of the right side, and then with the right
// rows that have those values.
void JoinThroughMatches(Binding& binding, Relation& left, JoinKind kind, Relation right,
                        const ExprPtr& condition, DeferredColumns& deferred) {
  if (!IsRepeatable(*right.plan)) {
    Fail(ErrorCode::kUnsupported,
         "a subquery in this ON refers to rows that are made at random; name them with WITH first");
  }
  const ColumnSet columns(OutputsOf(*right.plan));
  std::vector<ColumnId> ids;
  const auto note = [&](const ExprPtr& expr) {
    std::ranges::copy_if(ColumnsOf(*expr), std::back_inserter(ids),
                         [&](ColumnId id) { return columns.Has(id); });
  };
  note(condition);
  deferred.ForEachLateExpr(note);
  const ColumnSet used(std::move(ids));
  std::vector<ColumnId> copies = used.ids();
  Relation matches = {.plan = CopyPlan(binding, *right.plan, copies), .height = right.height};

  std::vector<Computed> counterparts;
  AggregateNode distinct = {
      .states = {{binding.AddColumn("matches", TypeId::kBigInt), MakeState("count", {})}}};
  std::vector<ExprPtr> tests = {
      MakeCall(">", {binding.Reference(distinct.states[0].id), BigIntConstant(0)})};
  for (size_t i = 0; i < copies.size(); ++i) {
    counterparts.push_back({used.ids()[i], binding.Reference(copies[i])});
    const ColumnId key = distinct.keys.emplace_back(binding.Compute(counterparts[i].expr)).id;
    tests.push_back(MakeCall("not", {MakeCall("is_distinct", {binding.Reference(key),
                                                              binding.Reference(used.ids()[i])})}));
  }
  deferred.ForEachLateExpr([&](ExprPtr& expr) { expr = Substitute(expr, counterparts); });
  deferred.Filter(binding, matches, Substitute(condition, counterparts));
  matches.Push(std::move(distinct));
  JoinCorrelated(binding, left, {JoinKind::kLeft}, std::move(matches));
  JoinCorrelated(binding, left, {kind, std::move(tests)}, std::move(right));
}

}  // namespace

void AddSubqueriesOfOneSide(Binding& binding, Relation& left, Relation& right,
                            DeferredColumns& deferred) {
  // A subquery that is compared with another has the lesser id, and so comes first.
  for (auto next = deferred.subqueries.begin(); next != deferred.subqueries.end();) {
    const ColumnId id = next->first;
    const DeferredSubquery& subquery = next->second;
    const auto depends_on = [&](const Relation& side) {
      const ColumnSet columns(OutputsOf(*side.plan));
      return !UsedColumns(*subquery.rows.plan, columns).empty() ||
             (subquery.test != nullptr && columns.UsedBy(*subquery.test));
    };
    const auto is_waiting = [&](ColumnId used) {
      return used != id && deferred.subqueries.contains(used);
    };
    const bool waits =
        subquery.test != nullptr && std::ranges::any_of(ColumnsOf(*subquery.test), is_waiting);
    if (!waits && !(depends_on(left) && depends_on(right))) {
      deferred.AddToPlan(binding, depends_on(left) ? left : right, binding.Reference(id));
    }
    next = deferred.subqueries.upper_bound(id);
  }
}

std::vector<ExprPtr> EquateColumns(Binding& binding, const Relation& left, const Relation& right,
                                   std::span<const std::string> names) {
  std::vector<ExprPtr> equalities;
  for (const std::string& name : names) {
    equalities.push_back(MakeCall(
        "=",
        {binding.Reference(left.columns[PositionOfShared(left.columns, name, "left")].id),
         binding.Reference(right.columns[PositionOfShared(right.columns, name, "right")].id)}));
  }
  return equalities;
}

void JoinOn(Binding& binding, Relation& left, JoinKind kind, Relation right,
            const ExprPtr& condition, DeferredColumns& deferred) {
  if (kind == JoinKind::kInner && !deferred.subqueries.empty()) {
    JoinCorrelated(binding, left, {kind}, std::move(right));
    deferred.Filter(binding, left, condition);
    return;
  }
  AddSubqueriesOfOneSide(binding, left, right, deferred);
  if (deferred.subqueries.empty()) {
    JoinCorrelated(binding, left, {kind, Conjuncts(condition)}, std::move(right));
  } else if (KeepsUnmatchedRight(kind)) {
    JoinThroughMatches(binding, left, kind, std::move(right), condition, deferred);
  } else {
    // The right side is filtered for each left row, as if it were LATERAL.
    deferred.Filter(binding, right, condition);
    JoinCorrelated(binding, left, {kind}, std::move(right));
  }
}

Relation BindJoin(Binding& binding, const sql::Join& join, const Scope& scope) {
  const Binding::DepthGuard depth_guard(binding, 1);
  Relation left = BindFrom(binding, *join.left, scope);
  Relation right = BindFrom(binding, *join.right, {&scope, left.columns});
  const JoinKind kind = KindOf(join.kind);
  const std::vector<std::string> shared =
      join.natural ? SharedNames(left, right) : join.using_columns;
  std::vector<ExprPtr> equalities = EquateColumns(binding, left, right, shared);
  if (join.asof && !shared.empty() && equalities.back()->Calls("=")) {
    equalities.back() = MakeCall(">=", equalities.back()->args);
  }
  ExprPtr condition = MakeConjunction(std::move(equalities));
  std::vector<Computed> merged = MergeShared(binding, kind, shared, left.columns, right.columns);

  const size_t left_columns = left.columns.size();
  left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  const Scope both = {&scope, left.columns};
  ExpressionBinder binder(binding, both);
  if (join.on) condition = binder.BindCondition(*join.on, {"ON"});
  if (!join.asof && RepeatRowsByUnnest(binding, join, left, *right.plan)) {
    binder.deferred().Filter(binding, left, condition);
    return left;
  }
  (join.asof ? JoinNearest : JoinOn)(binding, left, kind, std::move(right), condition,
                                     binder.deferred());
  left.Extend(binding, std::move(merged));
  if (kind == JoinKind::kSemi || kind == JoinKind::kAnti) left.columns.resize(left_columns);
  return left;
}

}  // namespace quern::internal::bind
