// Aggregates. A call is split into states, each one column that can be updated from rows, stored
// and merged, and a scalar expression that finishes them: avg(x) is sum(x) / count(x), and
// approx_count_distinct(x) is hll_estimate(hll_sketch(x)). Operators and rollups know only states.
#pragma once

#include "function/expr.h"

namespace quern::internal {

// The group of each row of a batch.
struct Groups {
  const uint32_t* ids = nullptr;  // Null if every row is in the group `only`.
  size_t rows = 0;
  uint32_t only = 0;

  uint32_t operator[](size_t row) const { return ids == nullptr ? only : ids[row]; }
};

// One state for each group, for one thread. Vectors come in any form, and have no NULLs unless the
// state has `sees_nulls`: FILTER, DISTINCT and NULLs are dealt with outside, by StateColumn.
class Accumulator {
 public:
  virtual ~Accumulator() = default;
  // The number of groups only grows. New groups have seen no rows.
  virtual void Resize(size_t groups) = 0;
  virtual void Update(Groups groups, std::span<const Vector> args) = 0;
  // Combines states that Store produced, possibly in another process or version.
  virtual void Merge(Groups groups, const Vector& states) = 0;
  // The states of `count` groups, as a flat vector. NULL stands for a state that has seen no rows.
  virtual Vector Store(size_t first, size_t count) = 0;
  // The same for the aggregation's result, after which those groups are not used again. It differs
  // only where Store gives an intermediate form, which then is for Merge in this query alone.
  virtual Vector Finish(size_t first, size_t count) { return Store(first, count); }

  // Roughly the memory held. Called once a batch, so it does not walk the groups.
  virtual size_t Bytes() const = 0;
};

// A state that a rollup may have stored, apart from its arguments.
struct StateName {
  std::string_view name;
  std::vector<Datum> options;
};

// A kind of state, fitted to its arguments' types and options.
struct StateKind {
  Type type;  // Of the stored column.
  std::function<std::unique_ptr<Accumulator>(const Context&)> make;
  // Seeing a row twice changes nothing, as for min or a HyperLogLog.
  bool ignores_repeats = false;
  // False if it grows with its rows, as for median, and so has no place in a rollup.
  bool fits_rollups = true;
  // Rows with a NULL argument are passed in rather than skipped.
  bool sees_nulls = false;
  // Its one option is a size, and a state of a larger size answers for a smaller one.
  bool larger_serves = false;

  // Set for a kind that only queries use, and that can merge two kinds of stored state.
  struct Sources {
    StateName preferred;
    // Less accurate, and so read only for time that has neither events nor the preferred state.
    StateName fallback;
  };
  std::optional<Sources> sources;
};

// One state of one query or rollup.
struct State {
  std::string name;            // "count", "sum", "hll": stored in the catalog.
  std::vector<ExprPtr> args;   // Vary by row. count(*) has none.
  std::vector<Datum> options;  // Fixed, such as a sketch's size; defaults are filled in.
  ExprPtr filter;
  bool distinct = false;
  std::shared_ptr<const StateKind> kind;

  // The one argument is a column of stored states, to be merged.
  bool merges = false;
  // If set, each row counts this many times: it is a rollup's row, standing for its events.
  ExprPtr weight;

  // The type of the column that aggregating gives.
  Type type() const { return kind->type; }
};

// Looks up the kind by name. Throws kInvalid if it does not take these arguments.
State MakeState(std::string_view name, std::vector<ExprPtr> args, std::vector<Datum> options = {});
// What a rollup stores to serve `state`: the state itself, or its preferred source.
State StoredStateFor(State state);
// The state that merges columns of `state`.
State MergeOf(const State& state, ExprPtr stored);
bool SameState(const State& a, const State& b);
// Applies `rewrite` to the arguments, filter and weight.
State RewriteState(State state, absl::FunctionRef<ExprPtr(const ExprPtr&)> rewrite);
std::string ToSql(const State& state, ColumnNamer name_of);

struct AggregateCall {
  std::string name;
  std::vector<ExprPtr> args;  // None for count(*).
  bool distinct = false;
  ExprPtr filter;
  // For CREATE ROLLUP, where count(DISTINCT x) of an integer is kept as a bitmap.
  bool in_rollup = false;

  // ORDER BY within the call. Only aggregates whose result depends on order look at it.
  struct Key {
    ExprPtr expr;
    bool descending = false;
    bool nulls_first = false;
  };
  std::vector<Key> order_by;
};

// Is given each state that a call needs, and returns the column that will hold it.
using NeedState = absl::FunctionRef<ExprPtr(State)>;

bool IsAggregate(std::string_view name);
// Returns the expression that finishes the call from its states.
ExprPtr BindAggregate(const AggregateCall& call, NeedState need);
std::vector<std::string> AggregateNames();

}  // namespace quern::internal
