#include "change/commit.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/dirty_groups.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "ingest/event_checks.h"

namespace quern::internal {
namespace {

using enum Verdict::Kind;

Verdict ConflictOver(std::string_view table, std::string_view how) {
  return {kConflict, Concat("another commit ", how, " table ", Quoted(table),
                            " meanwhile; nothing was changed, so run the transaction again")};
}

Verdict ConflictBecause(const auto&... why) {
  return {kConflict, Concat("another commit got in the way, and nothing was changed: ", why...)};
}

Verdict ValidateSourceResets(std::span<const SourceReset> resets, const Snapshot& latest) {
  for (const SourceReset& reset : resets) {
    const int64_t position = latest.PositionOfSource(reset.source);
    if (reset.seen.value_or(position) == position) continue;
    return ConflictBecause("source ", Quoted(reset.source), " has moved to position ", position);
  }
  return {};
}

Verdict ValidateSnapshots(const Commit& commit, const Snapshot& latest) {
  const auto gone = [](const NamedSnapshot& snapshot) {
    return ConflictBecause("snapshot ", Quoted(snapshot.name), " was dropped or replaced");
  };
  for (const NamedSnapshotPtr& restored : commit.restored_snapshots) {
    const NamedSnapshotPtr found = latest.FindNamed(restored->name);
    if (found == nullptr || !found->IsVersionOf(*restored)) return gone(*restored);
    // The table would bring back the files that the purge has replaced.
    if (found->state->purged_at != restored->state->purged_at) {
      return ConflictBecause("snapshot ", Quoted(found->name), " was purged");
    }
  }
  for (const auto& [basis, replacement] : commit.snapshots) {
    const NamedSnapshotPtr found = latest.FindNamed((basis ? basis : replacement)->name);
    if (replacement != nullptr && replacement->state != nullptr) {
      if (found != basis) return {kStale};
    } else if (found != nullptr && basis == nullptr) {
      return ConflictBecause("a snapshot named ", Quoted(found->name), " already exists");
    } else if (found != nullptr && !found->IsVersionOf(*basis)) {
      return gone(*basis);
    }
  }
  return {};
}

// Whether the name will belong to something other than `table_id` once the commit is applied.
bool IsTaken(std::string_view name, uint64_t table_id, const Commit& commit,
             const Snapshot& latest) {
  if (const View* view = latest.FindView(name)) {
    return std::ranges::count(commit.dropped_views, *view) == 0;
  }
  const std::shared_ptr<const Table> owner = latest.OwnerOfName(name);
  if (owner == nullptr || owner->id == table_id) return false;
  const auto changed = commit.tables.find(owner->id);
  if (changed == commit.tables.end()) return true;
  const std::shared_ptr<const Table>& definition = changed->second.edit.definition;
  const auto is_same = [&](std::string_view kept) { return SameName(kept, name); };
  return !changed->second.drops_table &&
         (definition == nullptr || std::ranges::any_of(NamesOf(*definition), is_same));
}

Verdict ValidateNames(const Commit& commit, const Snapshot& latest) {
  for (const View& view : commit.dropped_views) {
    if (std::ranges::count(*latest.views, view) > 0) continue;
    return ConflictBecause(view.is_macro ? "macro " : "view ", Quoted(view.name),
                           " was dropped or replaced");
  }
  std::vector<std::pair<std::string_view, uint64_t>> names;
  for (const View& view : commit.added_views) {
    if (!view.is_macro) names.emplace_back(view.name, 0);
    const View* macro = view.is_macro ? latest.FindMacro(view.name) : nullptr;
    if (macro != nullptr && std::ranges::count(commit.dropped_views, *macro) == 0) {
      return ConflictBecause("a macro named ", Quoted(view.name), " already exists");
    }
  }
  for (const auto& [id, table] : commit.tables) {
    if (table.edit.definition == nullptr) continue;
    for (const std::string_view name : NamesOf(*table.edit.definition))
      names.emplace_back(name, id);
  }
  for (const auto& [name, table_id] : names) {
    if (!IsTaken(name, table_id, commit, latest)) continue;
    return ConflictBecause("a table, rollup or view named ", Quoted(name), " already exists");
  }
  return {};
}

// Automatic rollups come and go unasked, so they must not cause conflicts.
uint64_t UserVersion(const Table& table) { return table.version - table.automatic_versions; }

bool ChangesKeyIndex(const Table& basis, const Table& definition) {
  if (!definition.key) return false;
  return !basis.key || basis.key->index.segments != definition.key->index.segments ||
         basis.key->index.holes != definition.key->index.holes;
}

// Whether a commit since the basis may have added or deleted a key that this one has looked for.
// While all of their rows are in the tail, that can be told without reading a file.
bool MayHaveTouchedKeys(const Preconditions& needs, const Table& table, const WriteSummary& since) {
  if (needs.key_hashes.empty() || since.earliest == kEndOfTime) return false;
  if (since.changes_segments || !table.key) return true;
  const std::vector<size_t> columns = KeyColumns::Of(table).key;
  for (const Batch& rows : table.tail.BatchesFrom(needs.basis->tail.rows())) {
    for (const uint64_t hash : HashesOfKeys(rows, columns)) {
      const auto has_it = [&](const auto& list) { return std::ranges::binary_search(*list, hash); };
      if (std::ranges::any_of(needs.key_hashes, has_it)) return true;
    }
  }
  return false;
}

// For an edit that brings a definition, which replaces the bounds and holes of every layout. If a
// layout is new or covers more time, the edit has filled it from the segments of `basis`, so no
// rows may have entered or left segments since. Rows appended to the tail since are fine if the new
// rollups can take them, because sealing will put them there.
Verdict ValidateDefinition(const Table& definition, const Table& basis, const Table& table,
                           const WriteSummary& since) {
  if (table.version != basis.version) return {kStale};
  if (GainsCoverage(basis, table) || GainsCoverage(table, basis)) return {kStale};
  if (since.changes_segments && GainsCoverage(basis, definition)) return {kStale};
  if (since.changes_segments && ChangesKeyIndex(basis, definition)) return {kStale};
  // Groups that have become dirty since hold their keys in the old types.
  if (since.deletes && HasDirtyGroups(table) && !SameColumns(table, definition)) return {kStale};
  for (const Rollup& rollup : definition.rollups) {
    if (FindRollup(basis, rollup.id) != nullptr) continue;
    if (since.changes_segments) return {kStale};
    std::vector<Batch> appended = table.tail.BatchesFrom(basis.tail.rows());
    for (Batch& rows : appended) rows = Conform(rows, StoredColumns(table), definition);
    try {
      ValidateForRollup(definition, rollup, appended, {});
    } catch (const Error& error) {
      return ConflictBecause(error.what());
    }
  }
  return {};
}

void Apply(const SnapshotEdit& edit, Snapshot& snapshot) {
  if (edit.replacement == nullptr) return snapshot.named.Erase(AsciiLower(edit.basis->name));
  const NamedSnapshotPtr& named = edit.replacement;
  snapshot.PutNamed(named->state != nullptr ? named : named->With(snapshot.StateToKeep()));
}

// Whether the edit would leave a dirty group without all of the events that it is computed from.
bool StrandsDirtyGroup(const TableEdit& edit, const Table& table) {
  int64_t bound = kStartOfTime;
  DirtyGroups dirty;
  for (const Rollup& rollup : table.rollups) {
    dirty.insert(dirty.end(), rollup.layout.dirty.begin(), rollup.layout.dirty.end());
  }
  for (const LayoutEdit& each : edit.layouts) {
    if (each.layout == kEventsLayout) bound = each.bound;
    dirty = GroupsApartFrom(each.refreshed, std::move(dirty));
    dirty.insert(dirty.end(), each.dirtied.begin(), each.dirtied.end());
  }
  return std::ranges::any_of(dirty, [&](const auto& group) {
    return group->bucket.from < bound || !Covers(table.events, group->bucket) ||
           (edit.definition != nullptr && !Covers(edit.definition->events, group->bucket));
  });
}

void Apply(const Commit& commit, Snapshot& snapshot) {
  for (const auto& [id, change] : commit.tables) {
    if (change.drops_table) {
      snapshot.Erase(id);
      continue;
    }
    Table table = change.preconditions.basis ? *snapshot.TableById(id) : *change.edit.definition;
    change.edit.ApplyTo(table);
    snapshot.Put(std::move(table));
  }
  if (!commit.dropped_views.empty() || !commit.added_views.empty()) {
    auto views = std::make_shared<std::vector<View>>(*snapshot.views);
    for (const View& view : commit.dropped_views) std::erase(*views, view);
    views->insert(views->end(), commit.added_views.begin(), commit.added_views.end());
    snapshot.views = std::move(views);
  }
  for (const SourceAdvance& each : commit.sources)
    snapshot.sources.Put({each.source, each.position});
  for (const SourceReset& reset : commit.source_resets) reset.ApplyTo(snapshot.sources);
  if (snapshot.identity.id == 0) snapshot.identity.id = NewDatabaseId();
  snapshot.identity.is_written |= commit.is_write && snapshot.identity.is_backup();
  for (const SnapshotEdit& edit : commit.snapshots) Apply(edit, snapshot);
}

}  // namespace

void SourceReset::ApplyTo(SourcePositions& sources) const {
  if (position) return sources.Put({source, *position});
  sources.Erase(source);
}

Verdict ValidateSources(std::span<const SourceAdvance> sources, const Snapshot& latest) {
  const auto stored = [&](const SourceAdvance& each) {
    return latest.PositionOfSource(each.source);
  };
  const auto is_off = [&](const SourceAdvance& each) { return stored(each) != each.after; };
  const auto is_past = [&](const SourceAdvance& each) { return stored(each) >= each.position; };
  const auto off = std::ranges::find_if(sources, is_off);
  if (off == sources.end()) return {};
  if (std::ranges::all_of(sources, is_past)) return {kRepeat};
  return {kConflict,
          Concat("source ", Quoted(off->source), " stands at position ", stored(*off),
                 ", but this commit goes from ", off->after, " to ", off->position, ", which ",
                 stored(*off) < off->after ? "leaves a gap" : "overlaps what is stored",
                 "; nothing was changed, so send again from position ", stored(*off))};
}

Verdict Validate(const TableCommit& commit, const Snapshot& latest) {
  const auto& [needs, edit, drops_table] = commit;
  if (needs.basis == nullptr) return {};
  const Table& basis = *needs.basis;
  const std::shared_ptr<const Table> table = latest.TableById(basis.id);
  if (table == nullptr) return drops_table ? Verdict{} : ConflictOver(basis.name, "dropped");

  const bool is_redefined = UserVersion(*table) != UserVersion(basis);
  if (is_redefined && needs.same_definition) {
    return ConflictOver(basis.name, "changed the definition of");
  }
  if (table->writes.Since(needs.writes_at_start).earliest < needs.unwritten_before) {
    const std::string& rollup = needs.dropped_rollup;
    return ConflictOver(basis.name, rollup.empty()
                                        ? "wrote to"
                                        : Concat("wrote to rollup ", Quoted(rollup), " of"));
  }
  if (drops_table || table == needs.basis) return {};

  const WriteSummary since = table->writes.Since(basis.writes.count());
  const bool fits = edit.Fits(*table);
  if (needs.deleted_rows_remain && since.deletes) {
    // Two deletes are independent only if their rows can be seen to differ. That is impossible once
    // maintenance has moved the rows, or events have expired on either side.
    const int64_t bound = std::max(table->events.complete_from, edit.layouts.front().bound);
    if (!fits || bound != basis.events.complete_from) {
      return ConflictOver(basis.name, "deleted or updated rows of");
    }
  }
  if (is_redefined || !fits || since.earliest < needs.rows_read_before ||
      (since.deletes && needs.no_deletes) || StrandsDirtyGroup(edit, *table) ||
      MayHaveTouchedKeys(needs, *table, since) ||
      (edit.summary.changes_segments && GainsCoverage(basis, *table))) {
    return {kStale};
  }
  return edit.definition ? ValidateDefinition(*edit.definition, basis, *table, since) : Verdict{};
}

Verdict Validate(const Commit& commit, const Snapshot& latest) {
  Verdict verdict = ValidateSources(commit.sources, latest);
  if (verdict.kind == kValid) verdict = ValidateSourceResets(commit.source_resets, latest);
  if (verdict.kind == kValid) verdict = ValidateSnapshots(commit, latest);
  if (verdict.kind != kValid) return verdict;
  for (const auto& [id, table] : commit.tables) {
    Verdict of_table = Validate(table, latest);
    if (of_table.kind == kConflict) return of_table;
    if (of_table.kind == kStale) verdict = std::move(of_table);
  }
  return verdict.kind == kValid ? ValidateNames(commit, latest) : verdict;
}

Verdict TryCommit(Storage& storage, const Commit& commit, const Context& context) {
  Verdict verdict;
  storage.log->Commit([&](Snapshot& snapshot) {
    context.CheckCancelled();
    verdict = Validate(commit, snapshot);
    if (verdict.kind != kValid) return;
    Apply(commit, snapshot);
    snapshot.next_id = std::max<uint64_t>(snapshot.next_id, storage.next_id);
    storage.RecordClock(snapshot);
    if (!snapshot.purged_at && !snapshot.tables.empty()) snapshot.purged_at = storage.Now();
  });
  return verdict;
}

bool TryCommit(Storage& storage, std::shared_ptr<const Table> basis, TableEdit edit) {
  Commit commit;
  TableCommit& table = commit.tables[basis->id];
  table = {{.basis = std::move(basis)}, std::move(edit)};
  return TryCommit(storage, commit, {}).kind == kValid;
}

void FailConflict(std::string_view table, std::string_view how) {
  Fail(ErrorCode::kConflict, ConflictOver(table, how).reason);
}

}  // namespace quern::internal
