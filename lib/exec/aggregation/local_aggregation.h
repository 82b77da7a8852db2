// One thread's part of an aggregation.
#pragma once

#include "exec/aggregation/array_aggregator.h"
#include "exec/aggregation/code_map.h"
#include "exec/aggregation/key_hasher.h"
#include "exec/aggregation/run.h"

namespace quern::internal {

// How large a lane's table may be, given that setting it aside or merging it makes copies that are
// not counted.
size_t MostBytesToCopy(const Context& context);

// Groups rows in a table while that stays small. A table that outgrows the processor's cache or the
// memory budget is put aside as a run; if it hardly merged any rows, the next ones skip the table.
class LocalAggregation {
 public:
  // The arguments outlive it.
  LocalAggregation(const GroupShape& shape, const Context& context, SpillFile& spill);

  void Consume(KeyedRows rows);
  size_t Bytes() const { return bytes_; }
  bool has_spilled() const { return has_spilled_; }

  // After the last row. Afterwards everything is in table() or runs().
  void Flush();
  // Then this leaves everything in runs().
  void SetTableAside();

  GroupTable& table() { return *table_; }
  const std::vector<GroupRun>& runs() const { return runs_; }

 private:
  bool IsTableFull() const;
  bool ConsumeByTally(const KeyedRows& rows);
  bool ConsumeByCodes(const KeyedRows& rows);
  void ConsumeByHashes(const KeyedRows& rows);
  void EndTally();
  void EndWideCodes();
  void TakeGroups(const KeyedRows& groups);
  void SetPendingAside();
  void AddRun(const KeyedRows& groups);
  void AddRun(std::span<const KeyedRows> parts, std::span<const uint64_t> hashes);
  void Account();

  const GroupShape& shape_;
  const Context& context_;
  SpillFile& spill_;

  std::optional<GroupTable> table_;
  size_t rows_seen_ = 0;
  size_t rows_in_table_ = 0;

  KeyHasher hasher_;
  std::vector<uint64_t> hashes_;

  std::optional<ArrayAggregator> tally_;
  size_t tally_credit_ = 0;  // Rows seen, less what tallies have cost to set up.

  // It numbers the groups of `table_` or, for large dictionaries, of `wide_states_`. Those groups
  // are not hashed until the dictionaries change.
  CodeMap codes_;
  std::optional<GroupStates> wide_states_;
  std::vector<uint32_t> ids_;

  size_t rows_to_pass_ = 0;
  std::vector<KeyedRows> pending_;
  std::vector<uint64_t> pending_hashes_;

  std::vector<GroupRun> runs_;
  size_t run_bytes_ = 0;
  Reservation memory_;
  size_t bytes_ = 0;
  bool has_spilled_ = false;
};

}  // namespace quern::internal
