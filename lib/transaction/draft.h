// What a transaction has done so far: steps, and after them rows that are not steps yet.
#pragma once

#include <list>

#include "transaction/steps.h"

namespace quern::internal {

struct Draft {
  enum class Phase { kOpen, kVoid, kOver };

  struct Pending {
    PendingRows rows;
    size_t shown = 0;  // How many of its batches `view` has.
  };

  void RequireOpen() const;
  void RequireWritable() const;
  // For work that cannot be taken back: the transaction is void unless it ends well.
  void AtRisk(absl::FunctionRef<void()> work);

  void Take(Step step, const Context& context);
  void Change(Step step);
  // Readies a change that depends on where the table's rows are, and returns the table.
  std::shared_ptr<const Table> BeginRewrite(const Table& basis, const Context& context);
  // The table, with its bounds where the clock puts them.
  std::shared_ptr<const Table> WithRetention(uint64_t table_id, const Context& context);

  PendingRows& PendingFor(const Table& table, const Context& context);
  // Whether the rows that it holds for the log, over all tables and steps, are too many.
  bool HoldsTooMuch();
  // Turns appended rows into steps, since the next step may depend on them.
  void Settle(const Context& context);
  void Settle(const Context& context, absl::FunctionRef<bool(const PendingRows&)> is_due);
  // Small appends stay pending, so that many of them still add up to a load.
  void ShowPending();

  bool Commit(std::span<const SourceAdvance> sources, const Context& context);
  bool Replay(std::span<const SourceAdvance> sources, const Context& context);
  // Lets go of every file, so that upkeep can remove those that are dead.
  void Forget();

  EngineParts& engine;
  const Transaction::Scope scope;
  SnapshotPtr stepped;  // What it began with, after `steps`.
  SnapshotPtr view;     // That, with the pending rows. Null if it has to be made again.
  std::vector<Step> steps;
  size_t bytes_in_steps = 0;                // Of rows for the log.
  std::list<Pending> pending;               // They come after the steps.
  std::vector<uint64_t> created_rollups;    // Their ids.
  std::vector<uint64_t> tables_with_drops;  // The ids of those of which it has dropped a rollup.
  std::unique_ptr<Upkeep::Pause> pause;
  Phase phase = Phase::kOpen;
};

}  // namespace quern::internal
