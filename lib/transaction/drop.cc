#include "transaction/drop.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "base/text.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/table_query.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/request.h"

namespace quern::internal {
namespace {

// How many events of `span` are in one layout of `table`, or in its tail. Segments that `other`
// has too are left out, so that comparing two versions reads only what differs.
int64_t CountEventsApartFrom(const Table& other, Table table, uint64_t layout_id, TimeSpan span,
                             const Context& context) {
  std::unordered_map<const Segment*, const RowSet*> shared;
  for (const LiveSegment& live : *LayoutOf(other, layout_id).segments) {
    shared[live.segment.get()] = live.deleted.get();
  }
  Layout& layout = LayoutOf(table, layout_id);
  auto segments = std::make_shared<std::vector<LiveSegment>>(*layout.segments);
  std::erase_if(*segments, [&](const LiveSegment& live) {
    const auto found = shared.find(live.segment.get());
    return found != shared.end() && found->second == live.deleted.get();
  });
  layout.segments = std::move(segments);

  SourcePtr rows;
  if (layout_id != kEventsLayout) {
    rows = CountsOfRollup(table, layout_id, span);
  } else {
    table.rollups.clear();
    table.events.complete_from = span.from;
    const ExprPtr within = table.time ? MakeSpansCondition(TimeColumnOf(table), {span}) : nullptr;
    rows = CountEvents(std::make_shared<const Table>(std::move(table)), within, {});
  }
  std::atomic<int64_t> count = 0;
  Drain(*rows, context, [&](size_t /*lane*/, const Batch& batch) {
    const Vector& counts = batch.columns[0];
    for (size_t row = 0; row < batch.rows; ++row) {
      if (!counts.IsNull(row)) count += counts.At<int64_t>(row);
    }
  });
  return count;
}

// Whether a commit between the two versions wrote to the layout within `span`. Sealing and
// compaction only move events, and retention only moves the bound, so appends show in the count.
bool WasWrittenTo(const Table& before, const Table& after, uint64_t layout_id, TimeSpan span,
                  const Context& context) {
  span.from = std::max({span.from, LayoutOf(before, layout_id).complete_from,
                        LayoutOf(after, layout_id).complete_from});
  if (span.empty()) return false;
  return before.rewrites != after.rewrites ||
         CountEventsApartFrom(after, before, layout_id, span, context) !=
             CountEventsApartFrom(before, after, layout_id, span, context);
}

// The part of `lost` in which no rollup of `created` has every event that meets `where`. A new
// rollup is filled again at commit, and so takes in the latest rows.
TimeSpans NotCarriedOver(TimeSpans lost, const Table& table, const std::vector<uint64_t>& created,
                         const ExprPtr& where) {
  for (const Rollup& rollup : table.rollups) {
    if (std::ranges::count(created, rollup.id) == 0) continue;
    if (rollup.where == nullptr || (where != nullptr && SameExpr(rollup.where, where))) {
      lost = Subtract(lost, CoveredTime(rollup.layout));
    }
  }
  return lost;
}

}  // namespace

Step DropUnchangedTableStep(std::shared_ptr<const Table> basis) {
  const Step check = DefinitionStep(*basis, [basis](Table& table, const Context& context) {
    const auto was_written_to = [&](uint64_t layout_id) {
      return WasWrittenTo(*basis, table, layout_id, TimeSpan{}, context);
    };
    if (std::ranges::any_of(LayoutIds(table), was_written_to)) {
      FailOvertaken(table.name, "wrote to");
    }
  });
  return [basis = std::move(basis), check](Snapshot& snapshot, const Context& context) {
    const std::shared_ptr<const Table> table = snapshot.TableById(basis->id);
    if (table != nullptr && table != basis) check(snapshot, context);
    snapshot.Erase(basis->id);
  };
}

Step DropUnchangedRollupStep(std::shared_ptr<const Table> basis, uint64_t rollup_id,
                             std::vector<uint64_t> created) {
  std::erase(created, rollup_id);
  return DefinitionStep(*basis, [=](Table& table, const Context& context) {
    if (const Rollup* dropped = FindRollup(table, rollup_id)) {
      TimeSpans lost =
          NotCarriedOver(UnanswerableTime(table, *dropped), table, created, dropped->where);
      if (dropped->time) lost = WholeBuckets(lost, dropped->time->grain);
      for (const TimeSpan span : lost) {
        if (!WasWrittenTo(*basis, table, rollup_id, span, context)) continue;
        FailOvertaken(table.name, Concat("wrote to rollup ", Quoted(dropped->name), " of"));
      }
    }
    alter::DropRollup(table, rollup_id, /*force=*/true, context);
  });
}

Step RequireUnchangedEventsStep(std::shared_ptr<const Table> basis, int64_t bound,
                                std::vector<uint64_t> created) {
  return TableStep(*basis, [=](Table& table, const Context& context) {
    TimeSpans removed = CoveredTime(table.events);
    Clip(removed, {.to = bound});
    for (const TimeSpan span : NotCarriedOver(removed, table, created, nullptr)) {
      if (WasWrittenTo(*basis, table, kEventsLayout, span, context)) {
        FailOvertaken(table.name, "wrote to");
      }
    }
  });
}

}  // namespace quern::internal
