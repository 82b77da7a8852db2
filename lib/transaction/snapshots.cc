// The part of Transaction that keeps history and goes back to it.
#include <algorithm>

#include "base/error.h"
#include "change/restore.h"
#include "transaction/transaction_state.h"

namespace quern::internal {

void Transaction::CreateSnapshot(std::string name, bool replaces) {
  state_->RequireWritable();
  if (state_->scope != Scope::kStatement) {
    Fail(kActiveTransaction,
         "CREATE SNAPSHOT keeps what is committed, so it cannot be part of a transaction; run it "
         "before BEGIN or after COMMIT");
  }
  NamedSnapshotPtr old = state_->own->FindNamed(name);
  if (old != nullptr && !replaces) {
    Fail(kDuplicateObject, "a snapshot named ", Quoted(name), " already exists");
  }
  const NamedSnapshot made = {.name = std::move(name), .created = state_->storage.Now()};
  state_->snapshot_edits.push_back({std::move(old), std::make_shared<NamedSnapshot>(made)});
}

void Transaction::DropSnapshot(std::string_view name) {
  state_->RequireWritable();
  state_->snapshot_edits.push_back({.basis = state_->own->GetNamed(name)});
  state_->EditOwn([&](Snapshot& snapshot) { snapshot.named.Erase(AsciiLower(name)); });
}

uint64_t Transaction::RestoreTable(std::string_view name, const NamedSnapshotPtr& from) {
  state_->BeginChange(state_->storage.context);
  if (!from->state->HasName(name)) {
    Fail(kUndefinedTable, "snapshot ", Quoted(from->name), " has no table ", Quoted(name),
         Suggestion(name, from->state->Names()));
  }
  const std::shared_ptr<const Table> saved = from->state->GetTable(name);
  const SnapshotPtr present = state_->own;
  const std::shared_ptr<const Table> replaced = present->FindTable(name);
  Table table = Restored(*saved, state_->storage.NewId(), *present);
  for (const std::string_view needed : NamesOf(table)) {
    if (!present->HasName(needed)) continue;
    if (replaced != nullptr && present->OwnerOfName(needed) == replaced) continue;
    Fail(kDuplicateTable, "cannot restore table ", Quoted(saved->name), ": the name ",
         Quoted(needed),
         " now belongs to another table, rollup or view; rename or drop that first");
  }
  // This makes a write that comes in meanwhile a conflict, or its rows would go unreported.
  if (replaced != nullptr) DropTable(*replaced, /*may_be_copied=*/true);
  state_->VoidUnlessDone([&] {
    state_->restored_snapshots.push_back(from);
    state_->ChangesOf(table.id);
    state_->EditOwn([&](Snapshot& snapshot) { snapshot.Put(std::move(table)); });
  });
  return replaced == nullptr ? 0 : RowsWrittenSince(*replaced, *saved);
}

void Transaction::ResetSource(const std::string& source, std::optional<int64_t> position) {
  state_->RequireWritable();
  std::vector<SourceReset>& resets = state_->source_resets;
  auto reset = std::ranges::find(resets, source, &SourceReset::source);
  if (reset == resets.end()) {
    reset = resets.insert(resets.end(), {.source = source});
    if (state_->scope == Scope::kExplicit) reset->seen = state_->own->PositionOfSource(source);
  }
  reset->position = position;
  state_->EditOwn([&](Snapshot& snapshot) { reset->ApplyTo(snapshot.sources); });
}

}  // namespace quern::internal
