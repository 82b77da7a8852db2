// Groups and their states, for one thread.
#pragma once

#include "exec/aggregation/group_index.h"
#include "function/state_column.h"

namespace quern::internal {

// The shape of an aggregation, with its states reading a batch of just their inputs.
struct GroupShape {
  // Whether some state is a sketch, a list or the like, rather than a number.
  bool HasObjects() const;

  std::vector<Type> key_types;
  std::vector<State> states;
  bool is_key_range = false;  // As in AggregationSpec.
};

// Keys and, row for row, either the states' inputs or states that were exported.
struct KeyedRows {
  std::vector<Vector> keys;
  Batch values;
  bool exported = false;
};

class GroupTable {
 public:
  // `shape` and `context` outlive it.
  GroupTable(const GroupShape& shape, const Context& context,
             KeyTable::Strings strings = KeyTable::Strings::kCopied);

  size_t size() const { return index_.size(); }
  bool is_packed() const { return index_.is_packed(); }
  size_t Bytes() const;
  void Reserve(size_t groups) { index_.Reserve(groups); }

  // Takes rows of the input.
  void Consume(const KeyedRows& rows);
  // Takes exported groups, or rows that were partitioned. `hashes` are HashKeys', or null.
  void Combine(const KeyedRows& rows, const uint64_t* hashes = nullptr);

  KeyedRows Export();
  // The keys, then the finished states.
  Batch Finish(size_t first, size_t count);

 private:
  void Update(const KeyedRows& rows, Groups groups);

  const InstructionSet instruction_set_;
  GroupIndex index_;
  std::vector<StateColumn> states_;
  std::vector<uint32_t> run_ends_;  // A member, so that its capacity is reused between batches.
};

}  // namespace quern::internal
