#include "catalog/snapshot.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"

namespace quern::internal {
namespace {

[[noreturn]] void FailToFind(const Snapshot& snapshot, std::string_view kind,
                             std::string_view name) {
  if (!snapshot.HasName(name)) {
    Fail(ErrorCode::kInvalid, "there is no ", kind, " ", Quoted(name),
         Suggestion(name, snapshot.Names()));
  }
  const std::string_view actual = snapshot.FindTable(name) != nullptr  ? "table"
                                  : snapshot.FindView(name) != nullptr ? "view"
                                                                       : "rollup";
  Fail(ErrorCode::kInvalid, Quoted(name), " is a ", actual, ", not a ", kind);
}

template <typename Tables>
auto PlaceOfTable(Tables& tables, uint64_t id) {
  return std::ranges::lower_bound(tables, id, {}, [](const auto& table) { return table->id; });
}

}  // namespace

std::shared_ptr<const Table> Snapshot::FindTable(std::string_view name) const {
  for (const auto& table : tables) {
    if (SameName(table->name, name)) return table;
  }
  return nullptr;
}

RollupOfTable Snapshot::FindRollup(std::string_view name) const {
  for (const auto& table : tables) {
    for (const Rollup& rollup : table->rollups) {
      if (!rollup.replaced && SameName(rollup.name, name)) return {table, &rollup};
    }
  }
  return {};
}

const View* Snapshot::FindView(std::string_view name) const {
  for (const View& view : *views) {
    if (SameName(view.name, name)) return &view;
  }
  return nullptr;
}

bool Snapshot::HasName(std::string_view name) const {
  return FindTable(name) != nullptr || FindRollup(name).table != nullptr ||
         FindView(name) != nullptr;
}

std::vector<std::string> Snapshot::Names() const {
  std::vector<std::string> names;
  for (const auto& table : tables) {
    names.push_back(table->name);
    for (const Rollup& rollup : table->rollups) {
      if (!rollup.replaced) names.push_back(rollup.name);
    }
  }
  for (const View& view : *views) names.push_back(view.name);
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

std::vector<const Segment*> Snapshot::AllSegments() const {
  std::vector<const Segment*> all;
  for (const auto& table : tables) {
    for (const uint64_t layout : LayoutIds(*table)) {
      for (const LiveSegment& live : *LayoutOf(*table, layout).segments) {
        all.push_back(live.segment.get());
      }
    }
  }
  return all;
}

std::shared_ptr<const Table> Snapshot::TableById(uint64_t id) const {
  const auto place = PlaceOfTable(tables, id);
  return place != tables.end() && (*place)->id == id ? *place : nullptr;
}

void Snapshot::Put(Table table) {
  auto place = PlaceOfTable(tables, table.id);
  if (place == tables.end() || (*place)->id != table.id) place = tables.emplace(place);
  *place = std::make_shared<const Table>(std::move(table));
}

void Snapshot::Erase(uint64_t table_id) {
  std::erase_if(tables, [&](const auto& table) { return table->id == table_id; });
}

}  // namespace quern::internal
