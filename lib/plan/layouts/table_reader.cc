#include "plan/layouts/table_reader.h"

#include <algorithm>

#include "base/error.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/refusal.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

bool UsesRollups(const LayoutChoice& choice) {
  return std::ranges::any_of(choice.pieces,
                             [](const auto& piece) { return piece.match.has_value(); });
}

bool HasDistinctState(const LayoutScan& scan) {
  return std::ranges::any_of(scan.states, &State::distinct);
}

// The tail holds events that no layout has yet, so it is read for all of the request's time.
bool NeedsTail(const AggregateRequest& request) {
  const Table& table = request.table;
  if (table.tail.rows() == 0) return false;
  const TimeSpan held = table.time ? TailTime(table) : TimeSpan();
  return std::ranges::any_of(
      request.spans, [held](TimeSpan span) { return span.from < held.to && held.from < span.to; });
}

template <typename Columns>
void AppendColumnIds(const Columns& columns, std::vector<ColumnId>& ids) {
  for (const auto& column : columns) ids.push_back(column.id);
}

}  // namespace

bool CanMergeParts(const AggregateRequest& request, const LayoutChoice& choice) {
  if (!HasDistinctState(request.scan)) return true;
  if (choice.pieces.size() > 1) return false;
  if (!UsesRollups(choice)) return true;
  return !NeedsTail(request) &&
         choice.matches[*choice.pieces[0].match].rollup->layout.dirty.empty();
}

std::vector<LayoutPart> PartsOf(AggregateRequest request, LayoutChoice choice) {
  const bool with_tail = NeedsTail(request);
  std::vector<LayoutPart> parts;
  if (!UsesRollups(choice)) {
    // The request's own spans may include time that counts as empty, but still has expired rows.
    TimeSpans spans = choice.pieces.empty() ? TimeSpans{} : std::move(choice.pieces[0].spans);
    parts.push_back({nullptr, true, with_tail, std::move(spans), std::move(request.scan)});
    return parts;
  }
  for (auto& [match, spans] : choice.pieces) {
    if (!match) {
      parts.push_back({.spans = std::move(spans), .scan = request.scan});
      continue;
    }
    RollupMatch& chosen = choice.matches[*match];
    AddRollupParts({chosen.rollup, true, false, std::move(spans), std::move(chosen.scan)},
                   request.scan, parts);
  }
  if (with_tail) {
    parts.push_back({nullptr, false, true, std::move(request.spans), std::move(request.scan)});
  }
  return parts;
}

AggregateRequest TableReader::RequestFor(const TableNode& node,
                                         const AggregateNode* aggregate) const {
  AggregateRequest request = RequestOf(node, aggregate);
  request.time_uses = time_uses_;
  return request;
}

PlanPtr TableReader::Read(const TableNode& node, const AggregateNode* aggregate,
                          AggregateRequest request) {
  std::vector<ColumnId> ids;
  if (aggregate != nullptr) {
    if (PlanPtr counts = ReadByBitmaps(node, *aggregate, request)) return counts;
  }
  LayoutChoice choice = Choose(request, options_);
  if (!choice.gaps.empty()) return nullptr;
  ScanPlanner planner(node, columns_, options_);
  if (aggregate == nullptr) {
    AddNotes(request, choice);
    AppendColumnIds(node.columns, ids);
    return planner.Rows(std::move(PartsOf(std::move(request), std::move(choice))[0]),
                        std::move(ids));
  }
  // DISTINCT states are split off if they are all that the aggregate has, since grouping runs in
  // parallel, and if several layouts take part, since their results could not be merged.
  if (IsAllDistinct(*aggregate) || !CanMergeParts(request, choice)) {
    PlanPtr outer = MakePlan(*aggregate, MakePlan(node));
    SplitOffDistinct(*outer, columns_);
    PlanPtr& inner = outer->inputs[0];
    inner = Read(node, inner->As<AggregateNode>());
    if (inner != nullptr) return outer;
    AddNotes(request, choice);
    return GroupsWithDistinct(*aggregate, PartsOf(std::move(request), std::move(choice)), planner,
                              columns_);
  }
  AddNotes(request, choice);
  ids.reserve(aggregate->keys.size() + aggregate->states.size());
  AppendColumnIds(aggregate->keys, ids);
  AppendColumnIds(aggregate->states, ids);
  return planner.Groups(PartsOf(std::move(request), std::move(choice)), ids);
}

bool TableReader::CanRead(const TableNode& node, const AggregateNode* aggregate) const {
  return GapsOf(node, aggregate).empty();
}

TimeSpans TableReader::GapsOf(const TableNode& node, const AggregateNode* aggregate) const {
  const AggregateRequest request = RequestFor(node, aggregate);
  TimeSpans gaps = Choose(request, options_).gaps;
  const std::optional<AggregateRequest> of_bitmaps = WithBitmaps(request);
  return gaps.empty() || !of_bitmaps ? gaps : Choose(*of_bitmaps, options_).gaps;
}

void TableReader::Refuse(const TableNode& node, const AggregateNode* aggregate) const {
  const AggregateRequest request = RequestFor(node, aggregate);
  const AggregateRequest refused = WithBitmaps(request).value_or(request);
  const LayoutChoice choice = Choose(refused, options_);
  QUERN_CHECK(!choice.gaps.empty());
  RefuseQuery(refused, choice, options_);
}

PlanPtr TableReader::ReadByBitmaps(const TableNode& node, const AggregateNode& aggregate,
                                   const AggregateRequest& request) {
  const std::optional<AggregateRequest> of_bitmaps = WithBitmaps(request);
  if (!of_bitmaps) return nullptr;
  const LayoutChoice choice = Choose(*of_bitmaps, options_);
  if (!choice.gaps.empty() || !UsesRollups(choice)) return nullptr;
  AggregateNode with_bitmaps = aggregate;
  ProjectNode counts = CountByBitmaps(with_bitmaps, columns_, [&](size_t i) {
    return of_bitmaps->scan.states[i].name != request.scan.states[i].name;
  });
  PlanPtr bitmaps = Read(node, &with_bitmaps);
  return bitmaps != nullptr ? MakePlan(std::move(counts), std::move(bitmaps)) : nullptr;
}

void TableReader::AddNotes(const AggregateRequest& request, const LayoutChoice& choice) {
  if (!options_.explains) return;
  for (std::string& note : WhyPassedOver(request, choice, options_)) {
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(std::move(note));
  }
}

}  // namespace quern::internal
