#include "catalog/snapshot.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"

namespace quern::internal {
namespace {

[[noreturn]] void FailToFind(const Snapshot& snapshot, std::string_view kind,
                             std::string_view name) {
  if (!snapshot.HasName(name)) {
    Fail(kUndefinedTable, "there is no ", kind, " ", Quoted(name),
         Suggestion(name, snapshot.Names()));
  }
  const std::string_view actual = snapshot.FindTable(name) != nullptr  ? "table"
                                  : snapshot.FindView(name) != nullptr ? "view"
                                                                       : "rollup";
  Fail(ErrorCode::kInvalid, Quoted(name), " is a ", actual, ", not a ", kind);
}

void ForgetNames(const Table& table, Snapshot& snapshot) {
  for (const std::string_view name : NamesOf(table)) {
    // Where one commit swaps names, another table may have taken this one already.
    const std::string key = AsciiLower(name);
    const auto* entry = snapshot.table_ids.Find(key);
    if (entry != nullptr && entry->second == table.id) snapshot.table_ids.Erase(key);
  }
}

// Whether a named snapshot has the table beside another of the same origin. That comes of renaming
// a table, and restoring it under its old name.
bool HasSibling(const Table& table, const Snapshot& snapshot) {
  for (const auto& [key, named] : snapshot.named) {
    const std::shared_ptr<const Table> saved = named->state->TableById(table.id);
    if (saved == nullptr || saved->name != table.name) continue;
    for (const auto& other : named->state->tables) {
      if (other->id != table.id && OriginOf(*other) == OriginOf(table)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string_view> NamesOf(const Table& table) {
  std::vector<std::string_view> names = {table.name};
  for (const Rollup& rollup : table.rollups) {
    if (!rollup.replaced) names.push_back(rollup.name);
  }
  return names;
}

uint64_t OriginOf(const Table& table) {
  return table.ancestors.empty() ? table.id : table.ancestors.front().id;
}

bool NamedSnapshot::IsVersionOf(const NamedSnapshot& other) const {
  return name == other.name && created == other.created && state->commit == other.state->commit;
}

NamedSnapshotPtr NamedSnapshot::With(Snapshot other_state) const {
  return std::make_shared<NamedSnapshot>(
      NamedSnapshot{name, created, std::make_shared<Snapshot>(std::move(other_state))});
}

std::shared_ptr<const Table> Snapshot::OwnerOfName(std::string_view name) const {
  const auto* entry = table_ids.Find(AsciiLower(name));
  return entry == nullptr ? nullptr : TableById(entry->second);
}

std::shared_ptr<const Table> Snapshot::FindTable(std::string_view name) const {
  std::shared_ptr<const Table> table = OwnerOfName(name);
  return table != nullptr && SameName(table->name, name) ? std::move(table) : nullptr;
}

RollupOfTable Snapshot::FindRollup(std::string_view name) const {
  const std::shared_ptr<const Table> table = OwnerOfName(name);
  if (table == nullptr) return {};
  for (const Rollup& rollup : table->rollups) {
    if (!rollup.replaced && SameName(rollup.name, name)) return {table, &rollup};
  }
  return {};
}

const View* Snapshot::FindView(std::string_view name) const {
  for (const View& view : *views) {
    if (!view.is_macro && SameName(view.name, name)) return &view;
  }
  return nullptr;
}

const View* Snapshot::FindMacro(std::string_view name) const {
  for (const View& view : *views) {
    if (view.is_macro && SameName(view.name, name)) return &view;
  }
  return nullptr;
}

const View& Snapshot::GetMacro(std::string_view name) const {
  const View* macro = FindMacro(name);
  if (macro == nullptr) Fail(kUndefinedFunction, "there is no macro ", Quoted(name));
  return *macro;
}

bool Snapshot::HasName(std::string_view name) const {
  return OwnerOfName(name) != nullptr || FindView(name) != nullptr;
}

std::vector<std::string> Snapshot::Names() const {
  std::vector<std::string> names;
  for (const auto& table : tables) {
    for (const std::string_view name : NamesOf(*table)) names.emplace_back(name);
  }
  for (const View& view : *views) {
    if (!view.is_macro) names.push_back(view.name);
  }
  return names;
}

std::shared_ptr<const Table> Snapshot::GetTable(std::string_view name) const {
  std::shared_ptr<const Table> table = FindTable(name);
  if (table == nullptr) FailToFind(*this, "table", name);
  return table;
}

RollupOfTable Snapshot::GetRollup(std::string_view name) const {
  RollupOfTable found = FindRollup(name);
  if (found.table == nullptr) FailToFind(*this, "rollup", name);
  return found;
}

const View& Snapshot::GetView(std::string_view name) const {
  const View* view = FindView(name);
  if (view == nullptr) FailToFind(*this, "view", name);
  return *view;
}

NamedSnapshotPtr Snapshot::FindNamed(std::string_view name) const {
  const auto* entry = named.Find(AsciiLower(name));
  return entry == nullptr ? nullptr : entry->second;
}

NamedSnapshotPtr Snapshot::GetNamed(std::string_view name) const {
  NamedSnapshotPtr found = FindNamed(name);
  // No name is suggested, since a tenant may not list them.
  if (found == nullptr) Fail(kUndefinedObject, "there is no snapshot ", Quoted(name));
  return found;
}

SnapshotPtr Snapshot::At(std::string_view name) const {
  auto state = std::make_shared<Snapshot>(*GetNamed(name)->state);
  state->pin = pin;
  return state;
}

Snapshot Snapshot::StateToKeep() const {
  Snapshot state = *this;
  state.named = {};
  state.clock = nullptr;
  state.pin = nullptr;
  return state;
}

void Snapshot::PutNamed(NamedSnapshotPtr snapshot) {
  std::string key = AsciiLower(snapshot->name);
  named.Put({std::move(key), std::move(snapshot)});
}

std::shared_ptr<const Table> Snapshot::Successor(const Table& earlier) const {
  if (std::shared_ptr<const Table> same = TableById(earlier.id)) return same;
  std::shared_ptr<const Table> newest;
  for (const auto& table : tables) {
    if (OriginOf(*table) != OriginOf(earlier)) continue;
    if (SameName(table->name, earlier.name) || !HasSibling(earlier, *this)) newest = table;
  }
  return newest;
}

std::vector<const Segment*> Snapshot::AllSegments() const {
  std::vector<const Segment*> all;
  absl::flat_hash_set<const Segment*> seen;
  const auto add = [&](const Snapshot& state) {
    for (const auto& table : state.tables) {
      for (const uint64_t layout : LayoutIds(*table)) {
        for (const LiveSegment& live : *LayoutOf(*table, layout).segments) {
          if (seen.insert(live.segment.get()).second) all.push_back(live.segment.get());
        }
      }
    }
  };
  add(*this);
  for (const auto& [key, snapshot] : named) add(*snapshot->state);
  return all;
}

int64_t Snapshot::PositionOfSource(std::string_view source) const {
  const auto* entry = sources.Find(source);
  return entry == nullptr ? 0 : entry->second;
}

std::shared_ptr<const Table> Snapshot::TableById(uint64_t id) const {
  const auto* table = tables.Find(id);
  return table == nullptr ? nullptr : *table;
}

void Snapshot::Put(Table table) {
  const std::shared_ptr<const Table> old = TableById(table.id);
  if (old == nullptr || old->version != table.version) {
    if (old != nullptr) ForgetNames(*old, *this);
    for (const std::string_view name : NamesOf(table)) table_ids.Put({AsciiLower(name), table.id});
  }
  tail_bytes += table.tail.bytes() - (old == nullptr ? 0 : old->tail.bytes());
  tables.Put(std::make_shared<const Table>(std::move(table)));
}

void Snapshot::Erase(uint64_t table_id) {
  const std::shared_ptr<const Table> old = TableById(table_id);
  if (old == nullptr) return;
  ForgetNames(*old, *this);
  tail_bytes -= old->tail.bytes();
  tables.Erase(table_id);
}

}  // namespace quern::internal
