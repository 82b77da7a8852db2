#include "transaction/steps.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/removal.h"
#include "change/table_query.h"
#include "ingest/event_checks.h"

namespace quern::internal {
namespace {

// Automatic rollups that a step knew nothing of give way to it.
void DropUnknownAutomatic(Table& table, std::span<const uint64_t> known_layouts) {
  const size_t dropped = std::erase_if(table.rollups, [&](const Rollup& rollup) {
    return rollup.automatic && std::ranges::count(known_layouts, rollup.id) == 0;
  });
  table.version += dropped;
  table.automatic_versions += dropped;
}

// The definition that a step was built against.
class KnownDefinition {
 public:
  explicit KnownDefinition(const Table& basis)
      : version_(basis.version - basis.automatic_versions), layouts_(LayoutIds(basis)) {}

  void Require(Table& table) const {
    if (table.version - table.automatic_versions != version_) {
      FailOvertaken(table.name, "changed the definition of");
    }
    DropUnknownAutomatic(table, layouts_);
  }

 private:
  uint64_t version_;
  std::vector<uint64_t> layouts_;
};

Step TailStep(const std::shared_ptr<const Table>& basis, std::vector<Batch> batches,
              TimeSpans times) {
  size_t rows = 0;
  for (const Batch& batch : batches) rows += batch.rows;
  auto add = [basis, batches = std::move(batches), times = std::move(times),
              first_serial = basis->tail.TakeSerials(rows)](Table& table, const Context& context) {
    int64_t serial = first_serial;
    for (const Batch& batch : batches) {
      if (table.version == basis->version) {
        table.tail.Append(batch, serial);
      } else {
        RequireSomeLayout(table);
        const Batch conformed = Conform(batch, *basis, table, context);
        AcceptEvents(table, conformed);
        for (const Rollup& rollup : table.rollups)
          ValidateForRollup(table, rollup, {&conformed, 1}, context);
        table.tail.Append(conformed, serial);
      }
      serial += static_cast<int64_t>(batch.rows);
    }
    AddEventTimes(table.event_times, times);
  };
  return TableStep(*basis, std::move(add));
}

// The part of a load's time that each layout was not given, since it did not cover it.
class PassedOver {
 public:
  PassedOver(const Table& basis, const TimeSpans& times) : times_(times) {
    for (const uint64_t id : LayoutIds(basis)) {
      by_layout_.emplace_back(id, Subtract(times, CoveredTime(LayoutOf(basis, id))));
    }
  }

  // Throws kConflict if a layout now covers such time, or has a hole where it was given rows.
  void RequireStillRight(const Table& table) const {
    for (const auto& [id, passed_over] : by_layout_) {
      const Layout* layout = FindLayout(table, id);
      if (layout == nullptr) continue;
      if (!Intersect(passed_over, CoveredTime(*layout)).empty() ||
          !Intersect(Subtract(times_, passed_over), layout->holes).empty()) {
        FailOvertaken(table.name, "added history to, or changed the coverage of,");
      }
    }
  }

 private:
  TimeSpans times_;
  std::vector<std::pair<uint64_t, TimeSpans>> by_layout_;
};

std::vector<LiveSegment> SegmentsOfAllLayouts(const Table& table) {
  std::vector<LiveSegment> all;
  for (const uint64_t id : LayoutIds(table)) {
    std::ranges::copy(*LayoutOf(table, id).segments, std::back_inserter(all));
  }
  return all;
}

}  // namespace

void FailOvertaken(std::string_view table, std::string_view how) {
  Fail(ErrorCode::kConflict, "another commit ", how, " table ", Quoted(table),
       " meanwhile; nothing was changed, so run the transaction again");
}

Step TableStep(const Table& basis, std::function<void(Table&, const Context&)> change) {
  return [id = basis.id, name = basis.name, change = std::move(change)](Snapshot& snapshot,
                                                                        const Context& context) {
    const std::shared_ptr<const Table> current = snapshot.TableById(id);
    if (current == nullptr) FailOvertaken(name, "dropped");
    Table table = *current;
    change(table, context);
    snapshot.Put(std::move(table));
  };
}

Step DefinitionStep(const Table& basis, std::function<void(Table&, const Context&)> change) {
  return TableStep(basis, [known = KnownDefinition(basis), change = std::move(change)](
                              Table& table, const Context& context) {
    known.Require(table);
    change(table, context);
    ++table.version;
  });
}

Step LoadStep(const Table& basis, TableEdit edit, TimeSpans times) {
  const PassedOver passed_over(basis, times);
  auto add = [edit = std::move(edit), times = std::move(times), layouts = LayoutIds(basis),
              passed_over, keep_events = basis.keep_events,
              events_from = basis.events.complete_from,
              next_column_id = basis.next_column_id](Table& table, const Context& /*context*/) {
    DropUnknownAutomatic(table, layouts);
    for (const Rollup& rollup : table.rollups) {
      if (std::ranges::count(layouts, rollup.id) == 0)
        FailOvertaken(table.name, "added a rollup to");
    }
    // Turning it off and on again can move the bound back.
    if (table.keep_events != keep_events || table.events.complete_from < events_from) {
      FailOvertaken(table.name, "changed keep_events of");
    }
    passed_over.RequireStillRight(table);
    for (const TableColumn& column : table.columns) {
      if (column.stored.id >= next_column_id && column.not_null && column.stored.absent.is_null()) {
        FailOvertaken(table.name, "added a NOT NULL column to");
      }
    }
    RequireSomeLayout(table);
    edit.ApplyTo(table);
    AddEventTimes(table.event_times, times);
  };
  return TableStep(basis, std::move(add));
}

Step AppendStep(PendingRows& rows, const Context& context) {
  if (rows.is_load()) return LoadStep(*rows.table(), rows.Finish(context), rows.times());
  return TailStep(rows.table(), rows.held(), rows.times());
}

PlannedDelete DeleteStep(EngineParts& engine, const std::shared_ptr<const Table>& basis,
                         const ExprPtr& where, const Context& context) {
  Removal planned = PlanRemoval(basis, where, engine.Target(), context);
  const uint64_t rows = planned.rows;
  if (rows == 0 && planned.counted_all) return {nullptr, 0};
  auto remove = [&engine, where, planned = std::move(planned), known = KnownDefinition(*basis),
                 rewrites = basis->rewrites, events_from = basis->events.complete_from,
                 earliest = EarliestBound(*basis)](Table& table, const Context& context) mutable {
    known.Require(table);
    const bool was_rewritten = table.rewrites != rewrites;
    // Of events that have expired, nothing tells whether the other commit changed them first.
    const bool has_expired = table.events.complete_from != events_from;
    if ((was_rewritten && has_expired) || !planned.edit.ApplyTo(table)) {
      if (was_rewritten) FailOvertaken(table.name, "deleted or updated rows of");
      if (EarliestBound(table) != earliest) FailOvertaken(table.name, "dropped old rows of");
      // Since rows were only added or moved, as many as before are the very same.
      const Removal again =
          PlanRemoval(std::make_shared<const Table>(table), where, engine.Target(), context);
      const bool is_as_many =
          again.rows == planned.rows && planned.counted_all && again.counted_all;
      if (!is_as_many || !again.edit.ApplyTo(table)) {
        FailOvertaken(table.name, "added rows that meet this one's condition to");
      }
    }
    ++table.rewrites;
    // At commit, only the time that was found empty the first time needs another look.
    planned.times = ForgetEmptiedTime(table, planned.times, context);
  };
  return {TableStep(*basis, std::move(remove)), rows};
}

Step NotReplacedStep(EngineParts& engine, const Table& basis, const ExprPtr& where) {
  return TableStep(basis, [&engine, where, known = KnownDefinition(basis),
                           rewrites = basis.rewrites](Table& table, const Context& context) {
    if (table.rewrites++ == rewrites) return;
    known.Require(table);
    const Removal left =
        PlanRemoval(std::make_shared<const Table>(table), where, engine.Target(), context);
    if (left.rows > 0) FailOvertaken(table.name, "replaced rows of");
  });
}

Step AddRollupStep(EngineParts& engine, const Table& basis, Rollup rollup) {
  struct Filling {
    alter::RollupStart start;
    std::vector<LiveSegment> sources;
    std::vector<LiveSegment> segments;
  };
  auto add = [&engine, rollup = std::move(rollup), now = engine.ReadClock().expiry,
              last = std::optional<Filling>()](Table& table, const Context& context) mutable {
    Filling filling{alter::StartOf(table, rollup, now), SegmentsOfAllLayouts(table)};
    ValidateForRollup(table, rollup, table.tail.Batches(), context);
    Rollup& added = table.rollups.emplace_back(rollup);
    added.layout.complete_from = filling.start.from;
    added.layout.holes = filling.start.holes;
    if (!last || last->start != filling.start ||
        !std::ranges::equal(last->sources, filling.sources, SameSegment)) {
      filling.segments = FillRollup(table, added, filling.start.to_fill, engine.Target(), context);
      last = std::move(filling);
    }
    AddSegments(added.layout, last->segments);
    table.automatic_versions += rollup.automatic;
  };
  return DefinitionStep(basis, std::move(add));
}

bool AdvanceSources(std::span<const SourceAdvance> sources, Snapshot& snapshot) {
  if (sources.empty()) return true;
  const auto stored = [&](const SourceAdvance& advance) {
    const auto found = snapshot.sources->find(advance.source);
    return found == snapshot.sources->end() ? 0 : found->second;
  };
  const auto astray = std::ranges::find_if(
      sources, [&](const SourceAdvance& advance) { return stored(advance) != advance.after; });
  if (astray == sources.end()) {
    auto positions = std::make_shared<SourcePositions>(*snapshot.sources);
    for (const SourceAdvance& advance : sources) (*positions)[advance.source] = advance.position;
    snapshot.sources = std::move(positions);
    return true;
  }
  const auto is_past = [&](const SourceAdvance& advance) {
    return stored(advance) >= advance.position;
  };
  if (std::ranges::all_of(sources, is_past)) return false;
  Fail(ErrorCode::kConflict, "source ", Quoted(astray->source), " stands at position ",
       stored(*astray), ", but this commit goes from ", astray->after, " to ", astray->position,
       ", which ", stored(*astray) < astray->after ? "leaves a gap" : "overlaps what is stored",
       "; nothing was changed, so send again from position ", stored(*astray));
}

}  // namespace quern::internal
