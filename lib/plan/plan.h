// The logical plan of a query. Every column that a node makes has a ColumnId that is unique in the
// query, and expressions refer to those, so nodes can be moved without renumbering.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "base/stack.h"
#include "catalog/table.h"
#include "exec/join/kind.h"
#include "exec/scan.h"
#include "exec/window/frame.h"

namespace quern::internal {

// Hands out a query's column ids, and remembers what to call them in EXPLAIN.
class PlanColumns {
 public:
  ColumnId Add(std::string name, Type type) {
    fields_.push_back({std::move(name), type});
    return static_cast<ColumnId>(fields_.size() - 1);
  }
  size_t size() const { return fields_.size(); }
  const Field& operator[](ColumnId id) const { return fields_[id]; }
  ExprPtr Reference(ColumnId id) const { return MakeColumn(id, fields_[id].type); }

 private:
  std::vector<Field> fields_;
};

struct Computed {
  ColumnId id;
  ExprPtr expr;
};

struct RowPolicy;

// The events of a table, whichever layouts hold them.
struct TableNode {
  struct Column {
    ColumnId id;
    ColumnId stored;
  };
  std::shared_ptr<const Table> table;
  std::vector<Column> columns;
  std::vector<ExprPtr> conditions;  // Of `columns`.
  // If set, the query names this rollup of the table, and `stored` counts its keys and states.
  const Rollup* rollup = nullptr;
  // kept_events(): time whose events are gone reads as empty.
  bool kept_only = false;
  // If there are any, the node gives a row for each element of these lists, which are of `columns`.
  // The elements are among `columns` too, and `stored` has their ids.
  std::vector<Rollup::Element> unnest;
  // If set, the node gives only the rows that pass it. See plan/row_policy.h.
  std::shared_ptr<const RowPolicy> policy;
};

// Some of one layout. ChooseLayouts puts these in place of every TableNode.
struct ScanNode {
  ScanSpec spec;
  std::vector<ColumnId> ids;  // Of spec.outputs.
  std::string explain;        // Which layout, for which time.
  double rows = 0;            // An estimate, before the conditions.
};

// Rows from elsewhere: VALUES, range(), a file, a host's table function.
struct SourceNode {
  struct Column {
    ColumnId id;
    size_t position;  // Among all that the source has.
  };
  std::string label;
  std::vector<Column> columns;
  // Makes a source of just the columns at these positions.
  std::function<SourcePtr(std::vector<size_t> positions)> open;
  double rows = 0;  // An estimate.
};

struct FilterNode {
  std::vector<ExprPtr> conditions;
};

// Gives only these columns. One that is passed through may keep its id.
struct ProjectNode {
  std::vector<Computed> columns;
};

// Gives the keys, then the states; a projection above finishes them. DISTINCT has no states.
struct AggregateNode {
  struct ComputedState {
    ColumnId id;
    State state;
  };
  std::vector<Computed> keys;
  std::vector<ComputedState> states;
};

struct OrderKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = false;
};

struct SortNode {
  std::vector<OrderKey> keys;
};

struct LimitNode {
  std::optional<uint64_t> limit;
  uint64_t offset = 0;
};

// The rows of all inputs, one after another.
struct UnionNode {
  std::vector<ColumnId> ids;
  std::vector<std::vector<ColumnId>> from;  // For each input, its columns in the order of `ids`.
};

struct JoinNode {
  JoinKind kind = JoinKind::kInner;
  std::vector<ExprPtr> conditions;  // Of both inputs' columns.
  ColumnId mark = 0;
  // For `x IN (subquery)`, the comparison. Among the rows that pass `conditions`, the mark is true
  // if it is true for one, else NULL if it is NULL for one.
  ExprPtr mark_test;
};

// Gives its input's columns and one more for each call.
struct WindowNode {
  struct Call {
    ColumnId id;
    // row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead, first_value,
    // last_value or nth_value; empty for a state over the frame.
    std::string function;
    std::vector<ExprPtr> args;
    bool ignore_nulls = false;
    std::optional<State> state;
    WindowFrame frame;
  };
  std::vector<ExprPtr> partition_by;
  std::vector<OrderKey> order_by;
  std::vector<Call> calls;
  std::optional<size_t> top;  // As in WindowSpec.
};

// Repeats each row for the elements of its lists, side by side, and adds a column for each list.
struct UnnestNode {
  std::vector<Computed> lists;
};

// Repeats each row once for each grouping set, with NULL for the keys that the set leaves out. It
// stands between an aggregate by all keys and one that merges its states.
struct ExpandNode {
  std::vector<Computed> keys;
  std::vector<std::vector<bool>> sets;  // For each set, whether it has each key.
  ColumnId set_number = 0;              // A BIGINT column: the set's position.
};

struct Plan;
using PlanPtr = std::unique_ptr<Plan>;

struct Plan {
  std::variant<TableNode, ScanNode, SourceNode, FilterNode, ProjectNode, AggregateNode, SortNode,
               LimitNode, UnionNode, JoinNode, WindowNode, UnnestNode, ExpandNode>
      node;
  Nested<std::vector<PlanPtr>> inputs;

  template <typename Node>
  Node* As() {
    return std::get_if<Node>(&node);
  }
};

template <typename Node, typename... Inputs>
PlanPtr MakePlan(Node node, Inputs... inputs) {
  auto plan = std::make_unique<Plan>(Plan{std::move(node)});
  (plan->inputs.push_back(std::move(inputs)), ...);
  return plan;
}

struct Query {
  PlanColumns columns;
  PlanPtr root;
  std::vector<ColumnId> outputs;   // The result's columns, among the root's. One may repeat.
  Schema schema;                   // Their names and types.
  std::vector<std::string> notes;  // For EXPLAIN: why rollups were passed over.
};

class Environment;
class ResultCache;
class RowPolicies;
class Workload;

// What a connection's settings say about planning.
struct PlanOptions {
  bool integer_division = false;
  bool rollups_only = false;  // Refuse as if the events were gone.
  bool use_rollups = true;    // If false, a rollup serves only time whose events are gone.
  bool use_indexes = true;
  bool explains = false;         // Describe scans and name what they compute, which takes time.
  Workload* workload = nullptr;  // If set, it is told what queries ask of tables.
  ResultCache* result_cache = nullptr;
  // If set, the planner may run parts of a query that it would otherwise have to refuse, to learn
  // their bounds on time, or whether the events that are left settle the answer.
  Environment* environment = nullptr;
  RowPolicies* policies = nullptr;  // Set for a tenant.
};

}  // namespace quern::internal
