// UNION, INTERSECT and EXCEPT.
#include <algorithm>
#include <unordered_map>

#include "function/call.h"
#include "plan/bind/queries.h"

namespace quern::internal::bind {
namespace {

// The columns of a query, with constants as such, so that '2026-01-31' can join a column of dates.
std::vector<ExprPtr> ValuesWithConstants(const Binding& binding, Relation& relation) {
  std::vector<ExprPtr> values = relation.Values(binding);
  if (const ProjectNode* project = relation.plan->As<ProjectNode>()) {
    for (size_t i = 0; i < std::min(values.size(), project->columns.size()); ++i) {
      const auto& [id, expr] = project->columns[i];
      if (id == values[i]->column && expr->is_constant()) values[i] = expr;
    }
  }
  return values;
}

// Gives each input the columns of all, in the order in which their names first occur.
void AlignByName(Binding& binding, std::vector<Relation>& inputs) {
  std::vector<std::string> names;
  std::unordered_map<std::string, size_t> positions;
  for (const Relation& input : inputs) {
    for (const NamedColumn& column : input.columns) {
      if (positions.try_emplace(AsciiLower(column.name), names.size()).second) {
        names.push_back(column.name);
      }
    }
  }
  if (names.size() > kMaxColumns) {
    Fail(ErrorCode::kLimit, "a query has at most ", kMaxColumns, " columns");
  }
  const ExprPtr absent = MakeConstant(Datum());
  for (Relation& input : inputs) {
    const std::vector<ExprPtr> own = ValuesWithConstants(binding, input);
    std::vector<ExprPtr> values(names.size(), absent);
    for (size_t c = 0; c < own.size(); ++c) {
      const std::string& name = input.columns[c].name;
      if (std::exchange(values[positions[AsciiLower(name)]], own[c]) != absent) {
        Invalid("a query of UNION BY NAME has more than one column ", Quoted(name));
      }
    }
    input.Project(binding, std::move(values), names);
  }
}

void UnifyColumns(Binding& binding, std::vector<Relation>& inputs, std::string_view operation) {
  const size_t width = inputs[0].columns.size();
  std::vector<std::vector<ExprPtr>> values;
  for (Relation& input : inputs) {
    if (input.columns.size() != width) {
      Invalid("the queries of ", operation, " need the same number of columns, and have ", width,
              " and ", input.columns.size());
    }
    values.push_back(ValuesWithConstants(binding, input));
  }
  std::vector<bool> changed(inputs.size());
  std::vector<ExprPtr> column(inputs.size());
  for (size_t c = 0; c < width; ++c) {
    for (size_t i = 0; i < inputs.size(); ++i) column[i] = values[i][c];
    if (operation != "UNION") CompareAsReals(column);
    const Type type = Unify(column, Concat("column ", c + 1, " of ", operation));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (values[i][c]->type != type) changed[i] = true;
      values[i][c] = column[i];
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (changed[i]) inputs[i].Project(binding, std::move(values[i]), inputs[i].Names());
  }
}

// Groups the rows of both sides, and keeps those that the right sides had. With ALL, the repeats of
// a row are numbered, so that they pair off.
Relation CompareSides(Binding& binding, std::vector<Relation> sides, bool intersect, bool all) {
  const size_t width = sides[0].columns.size();
  for (Relation& side : sides) {
    std::vector<ExprPtr> values = side.Values(binding);
    if (all) values.push_back(side.NumberRows(binding, values));
    values.push_back(BigIntConstant(&side == sides.data() ? 1 : 2));
    std::vector<std::string> names = side.Names();
    names.resize(values.size(), "side");
    side.Project(binding, std::move(values), std::move(names));
  }
  Relation rows = UnionOf(binding, std::move(sides));
  const ExprPtr side = binding.Reference(rows.columns.back().id);
  rows.columns.pop_back();
  RemoveRepeats(binding, rows);
  const ColumnId first = binding.AddColumn("first side", TypeId::kBigInt);
  const ColumnId last = binding.AddColumn("last side", TypeId::kBigInt);
  rows.plan->As<AggregateNode>()->states = {{first, MakeState("min", {side})},
                                            {last, MakeState("max", {side})}};
  rows.Filter({MakeCall("=", {binding.Reference(first), BigIntConstant(1)}),
               MakeCall("=", {binding.Reference(last), BigIntConstant(intersect ? 2 : 1)})});
  rows.columns.resize(width);
  return rows;
}

}  // namespace

void RemoveRepeats(Binding& binding, Relation& relation) {
  AggregateNode distinct;
  for (NamedColumn& column : relation.columns) {
    column.id = distinct.keys.emplace_back(binding.Compute(binding.Reference(column.id))).id;
  }
  relation.Push(std::move(distinct));
}

Relation BindSetOperation(Binding& binding, const sql::SetOperation& operation,
                          const Scope& scope) {
  std::vector<Relation> inputs;
  for (const sql::QueryPtr& input : operation.inputs)
    inputs.push_back(BindRelation(binding, *input, scope));
  return CombineRelations(binding, operation, std::move(inputs));
}

Relation CombineRelations(Binding& binding, const sql::SetOperation& operation,
                          std::vector<Relation> inputs) {
  using enum sql::SetOperation::Kind;
  if (operation.by_name) AlignByName(binding, inputs);
  UnifyColumns(binding, inputs,
               operation.kind == kUnion    ? "UNION"
               : operation.kind == kExcept ? "EXCEPT"
                                           : "INTERSECT");
  if (operation.kind != kUnion)
    return CompareSides(binding, std::move(inputs), operation.kind == kIntersect, operation.all);
  Relation rows = UnionOf(binding, std::move(inputs));
  if (!operation.all) RemoveRepeats(binding, rows);
  return rows;
}

}  // namespace quern::internal::bind
