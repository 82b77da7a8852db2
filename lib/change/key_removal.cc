#include "change/key_removal.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_lookup.h"
#include "catalog/layouts.h"
#include "change/key_conditions.h"
#include "change/table_query.h"
#include "function/evaluate.h"
#include "ingest/ordered_chunks.h"

namespace quern::internal {
namespace {

// Gathers the entries to cut from a table's key index.
class KeyCuts {
 public:
  KeyCuts(const Table& table, const Context& context)
      : table_(table), segments_(*table.key->index.segments), context_(context) {}

  // The keys of these events.
  void AddEvents(std::span<const Batch> events, const KeyColumns& columns) {
    const KeyList keys = SortedKeys(events, columns, context_);
    for (const FoundKey& found : FindKeys(table_, keys.entries, context_)) {
      if (found.segment != FoundKey::kInTail) RowsOf(found.segment).Add({&found.row, 1});
    }
  }

  // The keys of the sealed events in `spans` that meet the conditions.
  void AddStored(const TimeSpans& spans, const std::vector<ExprPtr>& conditions) {
    if (spans.empty()) return;
    ScanSpec scan = ScanOfLayout(table_, kEventsLayout, spans, conditions);
    scan.outputs = KeyExpressions(table_);
    const size_t memory = context_.memory ? context_.memory->limit() / 8 : kMostChunkBytes;
    ReadInChunks(*MakeScan(std::move(scan)),
                 {kMaxSegmentRows, std::min(memory, kMostChunkBytes), kKeyListBytesPerRow},
                 context_, [&](const std::vector<Batch>& keys, bool /*is_last*/) {
                   AddEvents(keys, KeyColumns::Leading(*table_.key));
                 });
  }

  // The entries in `spans` that meet `condition`, which is of the columns of DecodeKeys, or null.
  void AddEntries(const TimeSpans& spans, const ExprPtr& condition) {
    for (size_t i = 0; i < segments_.size() && !spans.empty(); ++i) {
      if (condition == nullptr && Includes(spans, segments_[i].segment->info().time)) {
        cuts_[i] = nullptr;
        continue;
      }
      ForEachKeyGroup(segments_[i], spans, context_, [&](std::span<const KeyEntry> entries) {
        std::vector<uint32_t> rows;
        if (condition == nullptr) {
          for (const KeyEntry& entry : entries) rows.push_back(entry.row);
        } else {
          rows = SelectRows(*condition, DecodeKeys(table_, entries), context_);
          for (uint32_t& row : rows) row = entries[row].row;
        }
        if (!rows.empty()) RowsOf(i).Add(rows);
      });
    }
  }

  LayoutEdit Edit() const {
    LayoutEdit edit = {.layout = kKeysLayout};
    for (const auto& [segment, rows] : cuts_) edit.cuts.push_back({segments_[segment], rows});
    return edit;
  }

 private:
  static constexpr size_t kMostChunkBytes = size_t{128} << 20;

  // No segment that goes whole is asked for.
  RowSet& RowsOf(size_t segment) {
    const auto [place, is_new] = cuts_.try_emplace(segment);
    if (is_new) place->second = std::make_shared<RowSet>();
    return *place->second;
  }

  const Table& table_;
  const std::vector<LiveSegment>& segments_;
  const Context& context_;
  std::map<size_t, std::shared_ptr<RowSet>> cuts_;  // By segment; null for all of it.
};

// The condition in terms of the columns of DecodeKeys. Nothing if it reads others.
std::optional<ExprPtr> ConditionOnEntries(const Table& table, const ExprPtr& condition) {
  if (condition == nullptr) return condition;
  std::vector<ColumnId> known = table.key->columns;
  if (table.time) known.push_back(table.time->id);
  const auto position_of = [&](ColumnId id) {
    return static_cast<ColumnId>(std::ranges::find(known, id) - known.begin());
  };
  for (const ColumnId id : ColumnsOf(*condition)) {
    if (position_of(id) == known.size()) return std::nullopt;
  }
  return RenumberColumns(condition, position_of);
}

void RequireNoneDeleted(const std::shared_ptr<const Table>& table, const TimeSpans& gone,
                        const std::vector<ExprPtr>& conditions, const Context& context) {
  try {
    if (CountEvents(table, AndWithin(*table, gone, conditions), context) == 0) return;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotAnswerable) throw;
  }
  Fail(ErrorCode::kNotAnswerable, "this DELETE cannot tell which keys of ", Quoted(table->name),
       " to free where the events are gone (", SpansText(OtherTimes(CoveredTime(table->events))),
       "), since its condition reads more than the primary key and the time column. Limit it to "
       "the time whose events are kept, or UPDATE the rows instead");
}

}  // namespace

LayoutEdit PlanKeyRemoval(const std::shared_ptr<const Table>& table, const DeletedEvents& deleted,
                          const Context& context) {
  KeyCuts cuts(*table, context);
  if (deleted.rows) {
    cuts.AddEvents(*deleted.rows, KeyColumns::Of(*table));
    return cuts.Edit();
  }
  const Layout& index = table->key->index;
  const TimeSpans keyed = Intersect(deleted.spans, CoveredTime(index));
  const TimeSpans gone = Intersect(keyed, TimeOfGoneEvents(*table));
  const std::optional<ExprPtr> on_entries =
      ConditionOnEntries(*table, MakeConjunction(deleted.conditions));
  uint64_t keys = 0;
  for (const LiveSegment& live : *index.segments) keys += LiveRows(live);
  // Looking a key up costs about as much as reading past this many entries.
  constexpr uint64_t kEntriesPerLookup = 16;
  if (on_entries && (!gone.empty() || deleted.count * kEntriesPerLookup >= keys)) {
    cuts.AddEntries(keyed, *on_entries);
  } else {
    if (!gone.empty()) RequireNoneDeleted(table, gone, deleted.conditions, context);
    cuts.AddStored(Intersect(keyed, CoveredTime(table->events)), deleted.conditions);
  }
  return cuts.Edit();
}

void ForgetKeys(Table& table, const TimeSpans& spans, const Context& context) {
  KeyCuts cuts(table, context);
  cuts.AddEntries(spans, nullptr);
  TableEdit{.layouts = {cuts.Edit()}}.ApplyTo(table);
  Layout& index = table.key->index;
  index.holes = Unite(index.holes, spans);
  Clip(index.holes, {.from = index.complete_from});
}

ExprPtr ConditionOfEvents(const Table& table, std::span<const KeyEntry> events,
                          const Context& context) {
  Batch keys = DecodeKeys(table, events);
  keys.columns.resize(table.key->columns.size());
  std::vector<TimeSpan> instants;
  instants.reserve(events.size());
  for (const KeyEntry& event : events) instants.push_back({event.time, event.time + 1});
  TimeSpans times = SortedSpans(std::move(instants));
  if (times.size() > kMostEventSpans) {
    // Each span costs a scan some work, so events that are close together share one.
    TimeSpans around;
    AddEventTimes(around, times);
    times = Intersect(around, CoveredTime(table.events));
  }
  return AndWithin(table, times,
                   Conjuncts(IsAmongKeys(KeyExpressions(table), {&keys, 1}, context)));
}

}  // namespace quern::internal
