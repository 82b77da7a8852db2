#include "exec/aggregation/group_table.h"

#include <algorithm>

#include "exec/runs.h"

namespace quern::internal {
namespace {

// Which of two equal floats a group meets first depends on the plan, so results have only one zero
// and one NaN.
Vector WithCanonicalFloats(const Vector& floats) {
  Vector canonical = Vector::Flat(floats.type(), floats.size());
  for (size_t row = 0; row < floats.size(); ++row) {
    canonical.mutable_values<double>()[row] =
        FromOrderedBits(OrderedBits(floats.At<double>(row) + 0.0));
    if (floats.IsNull(row)) canonical.SetNull(row);
  }
  return canonical;
}

}  // namespace

bool GroupShape::HasObjects() const {
  return std::ranges::any_of(
      states, [](const State& state) { return PhysicalOf(state.type()) == Physical::kBytes; });
}

GroupTable::GroupTable(const GroupShape& shape, const Context& context, KeyTable::Strings strings)
    : instruction_set_(context.instruction_set), index_(shape.key_types, context, strings) {
  states_.reserve(shape.states.size());
  for (const State& state : shape.states) states_.emplace_back(state, context).Resize(size());
}

size_t GroupTable::Bytes() const {
  size_t bytes = index_.Bytes();
  for (const StateColumn& state : states_) bytes += state.Bytes();
  return bytes;
}

void GroupTable::Consume(const KeyedRows& rows) {
  // An accumulator is much quicker for rows of one group, but each call has a fixed cost.
  constexpr size_t kLeastRunRows = 256;
  const Groups groups = index_.Find(rows.keys, rows.values.rows);
  if (groups.ids == nullptr || states_.empty() ||
      !FindLongRuns({groups.ids, groups.rows}, kLeastRunRows, instruction_set_, run_ends_)) {
    return Update(rows, groups);
  }
  for (size_t begin = 0; const size_t end : run_ends_) {
    Update({.values = rows.values.Slice(begin, end - begin)},
           {.rows = end - begin, .only = groups.ids[begin]});
    begin = end;
  }
}

void GroupTable::Combine(const KeyedRows& rows, const uint64_t* hashes) {
  Update(rows, index_.FindByValue(rows.keys, rows.values.rows, hashes));
}

void GroupTable::Update(const KeyedRows& rows, Groups groups) {
  for (size_t s = 0; s < states_.size(); ++s) {
    states_[s].Resize(size());
    if (rows.exported) {
      states_[s].Merge(groups, rows.values.columns[s]);
    } else {
      states_[s].Consume(groups, rows.values);
    }
  }
}

KeyedRows GroupTable::Export() {
  KeyedRows groups = {index_.Keys(0, size()), {.rows = size()}, /*exported=*/true};
  for (StateColumn& state : states_) groups.values.columns.push_back(state.Export(0, size()));
  return groups;
}

Batch GroupTable::Finish(size_t first, size_t count) {
  Batch batch = {index_.Keys(first, count), count};
  for (StateColumn& state : states_) batch.columns.push_back(state.Finish(first, count));
  for (Vector& column : batch.columns) {
    if (IsFloat(column.type())) column = WithCanonicalFloats(column);
  }
  return batch;
}

}  // namespace quern::internal
