// A plan under construction, with the names that SQL knows its columns by.
#pragma once

#include "plan/bind/binding.h"

namespace quern::internal::bind {

struct NamedColumn {
  ColumnId id;
  std::string name;
  std::string table;
  bool needs_table = false;  // Hidden by USING, so only table.column finds it.
  // The table's name means this column too, as in SELECT e FROM json_array_elements(j) e.
  bool goes_by_table = false;
};

struct Relation {
  PlanPtr plan;
  std::vector<NamedColumn> columns;  // The plan may give more.
  int height = 1;

  // Makes `node` the root.
  template <typename Node>
  void Push(Node node) {
    plan = MakePlan(std::move(node), std::move(plan));
    SetHeight(height + 1);
  }
  // Leaves `columns` as they are.
  void PushJoin(JoinNode node, Relation right);
  void Filter(std::vector<ExprPtr> conditions);
  // Gives these columns as well as those that the plan has.
  void Extend(Binding& binding, std::vector<Computed> more);
  // Gives just these values, as columns of these names.
  void Project(Binding& binding, std::vector<ExprPtr> values, std::vector<std::string> names);
  // Adds row_number(), and returns it.
  ExprPtr NumberRows(Binding& binding, std::vector<ExprPtr> partition_by,
                     std::vector<OrderKey> order_by = {});

  // Gives its first columns these names. `table` is for errors.
  void Rename(std::string_view table, std::span<const std::string> names);

  std::vector<ColumnId> Ids() const;
  std::vector<std::string> Names() const;
  std::vector<ExprPtr> Values(const Binding& binding) const;
  void SetHeight(int levels);
};

// One row without columns.
Relation OneRow();
Relation RelationOf(Binding& binding, TableSource source);
// All of its columns.
Relation RelationOf(Binding& binding, std::shared_ptr<const Table> table);
// The rows of each, which have the same types. The names are those of the first.
Relation UnionOf(Binding& binding, std::vector<Relation> inputs);
// It can be opened any number of times.
TableSource SourceOfBatches(std::string label, Schema schema, std::vector<Batch> batches);

Schema SchemaOf(const Binding& binding, const Relation& relation);
// Runs `relation`, so that all who read the source see the same rows.
TableSource RunNow(Binding& binding, std::string label, Relation relation);

Query FinishQuery(Binding& binding, Relation relation);

inline ExprPtr BigIntConstant(int64_t value) { return MakeConstant(Datum::BigInt(value)); }
inline ExprPtr BooleanConstant(bool value) { return MakeConstant(Datum::Boolean(value)); }
inline ExprPtr TextConstant(std::string_view text) { return MakeConstant(Datum::Varchar(text)); }
inline ExprPtr NullConstant(Type type) { return MakeConstant(Datum::Null(type)); }

}  // namespace quern::internal::bind
