// What it takes to add an aggregate: an Accumulator, a line that names its kind of state, and a
// line that binds the SQL function to states. basic.cc is the example.
#pragma once

#include <span>

#include "function/aggregate.h"

namespace quern::internal {

// One call of an aggregate, while it is being split into states.
class AggregateBinder {
 public:
  AggregateBinder(const AggregateCall& call, NeedState need) : call_(call), need_(need) {}

  const AggregateCall& call() const { return call_; }
  size_t size() const { return call_.args.size(); }
  const ExprPtr& arg(size_t i) const { return call_.args[i]; }
  // Throws unless the argument is a constant that is not NULL and converts to `type`.
  Datum Option(size_t i, Type type) const;

  // The column of a state, with the call's FILTER and DISTINCT.
  ExprPtr Need(std::string_view state, std::vector<ExprPtr> args,
               std::vector<Datum> options = {}) const;

  // The result of another aggregate, with the call's FILTER, DISTINCT and ORDER BY.
  ExprPtr BindAs(std::string_view name, std::vector<ExprPtr> args) const;

  // The column of count(*), with this condition added to the FILTER.
  ExprPtr Counting(const ExprPtr& condition) const;
  // A BLOB that sorts as the call's ORDER BY does. Throws if it has none.
  ExprPtr OrderKey() const;

  // Throws kInvalid: "<name> takes <wanted>, not (<the arguments' types>)".
  [[noreturn]] void Refuse(std::string_view wanted) const;

 private:
  const AggregateCall& call_;
  NeedState need_;
};

struct StateEntry {
  std::string_view name;
  size_t least_args;
  size_t most_args;
  StateKind (*fit)(std::span<const Type> args, std::span<const Datum> options);
};

// A name may have several entries, for different numbers of arguments.
struct AggregateEntry {
  std::string_view name;
  size_t least_args;
  size_t most_args;
  ExprPtr (*bind)(const AggregateBinder&);
};

// The entries of one file. registry.cc lists the families.
struct AggregateFamily {
  std::span<const StateEntry> states;
  std::span<const AggregateEntry> aggregates;
};

AggregateFamily BasicAggregates();
AggregateFamily BehaviourAggregates();
AggregateFamily FoldAggregates();
AggregateFamily JsonAggregates();
AggregateFamily ListAggregates();
AggregateFamily MomentAggregates();
AggregateFamily OrderedSetAggregates();
AggregateFamily PickAggregates();
AggregateFamily SetAggregates();
AggregateFamily ShapeAggregates();
AggregateFamily SketchAggregates();
AggregateFamily TopNAggregates();
AggregateFamily TimeSeriesAggregates();

// Argument `i` as a constant DOUBLE from 0 to 1, or a list of them.
ExprPtr QuantileOption(const AggregateBinder& call, size_t i);

// Calls visit(group, value) for each row of a vector without NULLs, in a loop fitted to its form.
template <typename T, typename Visit>
void ForEachValue(Groups groups, const Vector& vector, Visit visit) {
  const T* values = vector.values<T>();
  if (groups.ids != nullptr && vector.is_flat()) {
    for (size_t row = 0; row < groups.rows; ++row) visit(groups.ids[row], values[row]);
  } else if (groups.ids != nullptr && vector.is_dictionary()) {
    const uint32_t* codes = vector.codes();
    for (size_t row = 0; row < groups.rows; ++row) visit(groups.ids[row], values[codes[row]]);
  } else {
    for (size_t row = 0; row < groups.rows; ++row) visit(groups[row], values[vector.Index(row)]);
  }
}

}  // namespace quern::internal
