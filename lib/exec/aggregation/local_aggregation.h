// One thread's part of an aggregation.
#pragma once

#include "exec/aggregation/array_aggregator.h"
#include "exec/hash_partitions.h"

namespace quern::internal {

// How large a thread's table may be, given that setting it aside or merging it makes copies that
// are not counted.
size_t MostBytesToCopy(const Context& context);

// Rows or exported groups that wait, partitioned by their keys, to be aggregated at the end.
struct GroupRun {
  // Adds the partitions [from, to) to a table. Thread-safe.
  void AddTo(GroupTable& table, size_t from, size_t to) const;

  HashPartitions rows;  // The keys, then the values.
  size_t key_count;
  bool exported;
  bool has_hashes;  // As a last column, since strings are costly to hash again.
};

// Each batch is aggregated by the first strategy that suits it.
enum class AggregationStrategy : uint8_t {
  // The keys are dictionary codes, which give the group's place in an array.
  kArray,
  // The keys are looked up in a table. One that outgrows the processor's cache or the memory
  // budget is set aside as a run, and a new one is started.
  kHashTable,
  // The last table hardly merged any rows, so rows go straight into runs for a while.
  kRadixPartitions,
};

class LocalAggregation {
 public:
  // The arguments outlive it.
  LocalAggregation(const GroupShape& shape, const Context& context, SpillFile& spill);

  void Consume(KeyedRows rows);
  size_t Bytes() const { return bytes_; }
  bool has_spilled() const { return has_spilled_; }
  size_t rows_by(AggregationStrategy strategy) const {
    return rows_by_strategy_[static_cast<size_t>(strategy)];
  }

  // Call it after the last row. Afterwards everything is in table() or runs().
  void Flush();
  // Moves the table's groups to runs().
  void SetTableAside();

  GroupTable& table() { return *table_; }
  const std::vector<GroupRun>& runs() const { return runs_; }

 private:
  bool TryConsumeInArray(const KeyedRows& rows);
  void ConsumeInTable(const KeyedRows& rows);
  void ConsumeInPartitions(KeyedRows rows);

  bool IsTableFull() const;
  void FlushArray();
  void FlushPending();
  void AddRun(KeyedRows groups);
  void AddRun(std::span<const Batch> parts, std::span<const uint64_t> hashes, bool exported);
  // Reserves the memory that is held, or else spills.
  void ReserveOrSpill();

  const GroupShape& shape_;
  const Context& context_;
  SpillFile& spill_;
  std::array<size_t, 3> rows_by_strategy_{};

  std::optional<ArrayAggregator> array_;
  size_t array_credit_ = 0;  // Rows seen, less what arrays have cost to set up.

  std::optional<GroupTable> table_;
  size_t rows_in_table_ = 0;

  size_t rows_to_partition_ = 0;
  std::vector<Batch> pending_;  // For the next run.
  std::vector<uint64_t> pending_hashes_;

  KeyHasher hasher_;
  std::vector<GroupRun> runs_;
  size_t run_bytes_ = 0;

  Reservation memory_;
  size_t bytes_ = 0;
  bool has_spilled_ = false;
};

}  // namespace quern::internal
