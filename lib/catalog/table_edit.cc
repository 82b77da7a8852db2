#include "catalog/table_edit.h"

#include <algorithm>
#include <unordered_map>

#include "catalog/layouts.h"

namespace quern::internal {
namespace {

std::optional<Layout> Edited(Layout layout, const LayoutEdit& edit) {
  std::unordered_map<const Segment*, const LayoutEdit::Cut*> cuts;
  for (const LayoutEdit::Cut& cut : edit.cuts) cuts[cut.from.segment.get()] = &cut;
  auto kept = std::make_shared<std::vector<LiveSegment>>();
  std::optional<size_t> place;
  for (LiveSegment live : *layout.segments) {
    if (const auto found = cuts.extract(live.segment.get())) {
      const LayoutEdit::Cut& cut = *found.mapped();
      if (edit.in_place && !place) place = kept->size();
      if (cut.rows == nullptr) {
        if (LiveRows(live) != LiveRows(cut.from)) return std::nullopt;
        continue;
      }
      auto deleted = std::make_shared<RowSet>(*cut.rows);
      if (live.deleted != nullptr) {
        if (live.deleted->Intersects(*cut.rows)) return std::nullopt;
        deleted->Add(*live.deleted);
      }
      live.deleted = std::move(deleted);
    }
    if (LiveRows(live) > 0) kept->push_back(std::move(live));
  }
  // A segment that retention took needs no cutting.
  for (const auto& [segment, cut] : cuts) {
    if (edit.in_place || segment->info().time.to > layout.complete_from) return std::nullopt;
  }
  layout.segments = std::move(kept);
  AddSegments(layout, edit.added, place);
  return layout;
}

}  // namespace

bool TableEdit::ApplyTo(Table& table) const {
  const std::optional<std::vector<uint32_t>> positions = table.tail.Find(tail_cuts);
  if (!positions) return false;
  std::vector<std::pair<Layout*, Layout>> changed;
  for (const LayoutEdit& edit : layouts) {
    Layout* layout = FindLayout(table, edit.layout);
    if (layout == nullptr || (edit.cuts.empty() && edit.added.empty())) continue;
    std::optional<Layout> edited = Edited(*layout, edit);
    if (!edited) return false;
    changed.emplace_back(layout, *std::move(edited));
  }
  for (auto& [layout, edited] : changed) *layout = std::move(edited);
  table.tail.Remove(*positions);
  return true;
}

}  // namespace quern::internal
