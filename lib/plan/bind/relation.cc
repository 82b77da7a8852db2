#include "plan/bind/relation.h"

#include <algorithm>

#include "plan/traverse.h"

namespace quern::internal::bind {

void Relation::SetHeight(int levels) {
  if (levels > kMaxPlanHeight) {
    Fail(ErrorCode::kLimit, "this query would stack more than ", kMaxPlanHeight,
         " joins, subqueries and other steps; keep a part of it in a table");
  }
  height = levels;
}

void Relation::PushJoin(JoinNode node, Relation right) {
  plan = MakePlan(std::move(node), std::move(plan), std::move(right.plan));
  SetHeight(std::max(height, right.height) + 1);
}

void Relation::Filter(std::vector<ExprPtr> conditions) {
  if (!conditions.empty()) Push(FilterNode{std::move(conditions)});
}

void Relation::Extend(Binding& binding, std::vector<Computed> more) {
  if (more.empty()) return;
  for (const ColumnId id : OutputsOf(*plan)) more.push_back({id, binding.Reference(id)});
  binding.CountSteps(more.size());
  Push(ProjectNode{std::move(more)});
}

void Relation::Project(Binding& binding, std::vector<ExprPtr> values,
                       std::vector<std::string> names) {
  ProjectNode project;
  project.columns.reserve(values.size());
  columns.clear();
  for (size_t i = 0; i < values.size(); ++i) {
    project.columns.push_back(binding.Compute(std::move(values[i]), names[i]));
    columns.push_back({project.columns.back().id, std::move(names[i])});
  }
  Push(std::move(project));
}

ExprPtr Relation::NumberRows(Binding& binding, std::vector<ExprPtr> partition_by,
                             std::vector<OrderKey> order_by) {
  const ColumnId number = binding.AddColumn("row_number()", TypeId::kBigInt);
  Push(WindowNode{std::move(partition_by), std::move(order_by), {{number, "row_number"}}});
  return binding.Reference(number);
}

void Relation::Rename(std::string_view table, std::span<const std::string> names) {
  if (names.size() > columns.size()) {
    Invalid(Quoted(table), " is given ", names.size(), " column names, and has only ",
            columns.size());
  }
  for (size_t i = 0; i < names.size(); ++i) columns[i].name = names[i];
}

std::vector<ColumnId> Relation::Ids() const {
  std::vector<ColumnId> ids;
  ids.reserve(columns.size());
  for (const NamedColumn& column : columns) ids.push_back(column.id);
  return ids;
}

std::vector<std::string> Relation::Names() const {
  std::vector<std::string> names;
  for (const NamedColumn& column : columns) names.push_back(column.name);
  return names;
}

std::vector<ExprPtr> Relation::Values(const Binding& binding) const {
  std::vector<ExprPtr> values;
  for (const NamedColumn& column : columns) values.push_back(binding.Reference(column.id));
  return values;
}

Relation OneRow() {
  const auto open = [](const std::vector<size_t>& /*positions*/) {
    return MakeBatchSource({Batch{.rows = 1}});
  };
  return {MakePlan(SourceNode{.label = "one row", .open = open, .rows = 1})};
}

Relation RelationOf(Binding& binding, TableSource source) {
  Relation relation;
  SourceNode node = {std::move(source.label), {}, std::move(source.open), source.rows};
  for (Field& field : source.schema) {
    const ColumnId id = binding.AddColumn(field.name, field.type);
    node.columns.push_back({id, node.columns.size()});
    relation.columns.push_back({id, std::move(field.name)});
  }
  relation.plan = MakePlan(std::move(node));
  return relation;
}

Relation RelationOf(Binding& binding, std::shared_ptr<const Table> table) {
  Relation relation;
  TableNode node = {std::move(table)};
  relation.columns.reserve(node.table->columns.size());
  node.columns.reserve(node.table->columns.size());
  for (const TableColumn& column : node.table->columns) {
    const ColumnId id = binding.AddColumn(column.name, column.stored.type);
    node.columns.push_back({id, column.stored.id});
    relation.columns.push_back({id, column.name});
  }
  relation.plan = MakePlan(std::move(node));
  return relation;
}

Relation UnionOf(Binding& binding, std::vector<Relation> inputs) {
  Relation all = {MakePlan(UnionNode())};
  auto& node = std::get<UnionNode>(all.plan->node);
  for (const NamedColumn& column : inputs[0].columns) {
    node.ids.push_back(binding.AddColumn(column.name, binding.field(column.id).type));
    all.columns.push_back({node.ids.back(), column.name});
  }
  for (Relation& input : inputs) {
    node.from.push_back(input.Ids());
    all.plan->inputs.push_back(std::move(input.plan));
    all.SetHeight(std::max(all.height, input.height + 1));
  }
  return all;
}

TableSource SourceOfBatches(std::string label, Schema schema, std::vector<Batch> batches) {
  double rows = 0;
  for (const Batch& batch : batches) rows += static_cast<double>(batch.rows);
  const auto open = [all = std::make_shared<const std::vector<Batch>>(std::move(batches))](
                        const std::vector<size_t>& positions) {
    std::vector<Batch> picked;
    for (const Batch& batch : *all) {
      picked.push_back({.rows = batch.rows});
      for (const size_t position : positions)
        picked.back().columns.push_back(batch.columns[position]);
    }
    return MakeBatchSource(std::move(picked));
  };
  return {std::move(label), std::move(schema), open, rows};
}

Schema SchemaOf(const Binding& binding, const Relation& relation) {
  Schema schema;
  schema.reserve(relation.columns.size());
  for (const NamedColumn& column : relation.columns) {
    schema.push_back({column.name, binding.field(column.id).type});
  }
  return schema;
}

TableSource RunNow(Binding& binding, std::string label, Relation relation) {
  std::vector<Batch> rows;
  if (!binding.only_describes()) rows = binding.Run(std::move(relation.plan), relation.Ids());
  return SourceOfBatches(std::move(label), SchemaOf(binding, relation), std::move(rows));
}

Query FinishQuery(Binding& binding, Relation relation) {
  Schema schema = SchemaOf(binding, relation);
  return binding.Finish(std::move(relation.plan), relation.Ids(), std::move(schema));
}

}  // namespace quern::internal::bind
