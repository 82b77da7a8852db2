#include "change/keyed_append.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/key_removal.h"
#include "change/keyed_steps.h"
#include "ingest/event_checks.h"

namespace quern::internal {
namespace {

// The time in which every bucket of every rollup could be made anew from the events.
TimeSpans TimeWithWholeBuckets(const Table& table) {
  const TimeSpans gone = TimeOfGoneEvents(table);
  TimeSpans whole = CoveredTime(table.events);
  for (const Rollup& rollup : table.rollups) {
    if (!rollup.time) continue;
    whole = Subtract(whole,
                     Intersect(WholeBuckets(gone, rollup.time->grain), CoveredTime(rollup.layout)));
  }
  return whole;
}

}  // namespace

KeyIdentity::KeyIdentity(const Table& table) : key_size_(table.key->columns.size()) {
  std::vector<ColumnId> ids = table.key->columns;
  if (table.key->version) ids.push_back(*table.key->version);
  for (const ColumnId id : ids) columns_.push_back(table.columns[PositionOf(table, id)].stored);
}

void KeyIdentity::RequireIn(const Table& table) const {
  const auto is_kept = [](const StoredColumn& was, const StoredColumn& is) {
    return was.id == is.id && KeepsKeyEntries(was.type, is.type);
  };
  if (table.key && table.key->columns.size() == key_size_ &&
      std::ranges::equal(columns_, KeyIdentity(table).columns_, is_kept)) {
    return;
  }
  FailConflict(table.name, "changed the primary key of");
}

void DeleteReplaced(std::span<const KeyEntry> replaced, Table& table, Preconditions& needs,
                    SegmentTarget target, const Context& context) {
  if (replaced.empty()) return;
  const auto basis = std::make_shared<const Table>(table);
  const ExprPtr where = ConditionOfEvents(table, replaced, context);
  Removal removal = PlanRemoval(basis, where, target, context);
  QUERN_CHECK(removal.rows == replaced.size());
  const std::pair before = {needs.same_definition, needs.deleted_rows_remain};
  DeleteOperation(target, *basis, where, std::move(removal))(table, needs, context);
  std::tie(needs.same_definition, needs.deleted_rows_remain) = before;
}

Settlement SettleIn(Table& table, std::vector<Batch> rows, const KeyedWrite& write,
                    Preconditions& needs, const Context& context) {
  RequireSomeLayout(table);
  ConflictRule rule = ConflictRule::Of(table, write.on_conflict);
  if (rule.on_conflict != OnConflict::kReplace)
    return Settle(table, std::move(rows), rule, context);
  try {
    Settlement settlement = Settle(table, rows, rule, context);
    DeleteReplaced(settlement.replaced, table, needs, write.target, context);
    return settlement;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotAnswerable) throw;
  }
  // A stored event shares its bucket with some that are gone. It counts as gone too, so that the
  // stream goes on.
  rule.replaceable = TimeWithWholeBuckets(table);
  Settlement settlement = Settle(table, std::move(rows), rule, context);
  DeleteReplaced(settlement.replaced, table, needs, write.target, context);
  return settlement;
}

void RelyOnKeys(const Settlement& settlement, Preconditions& needs) {
  constexpr size_t kMostLists = 16;
  if (settlement.hashes == nullptr || needs.key_hashes.size() == kMostLists) {
    needs.rows_read_before = kEndOfTime;
  } else {
    needs.key_hashes.push_back(settlement.hashes);
  }
}

Operation KeyedTailOperation(const Table& basis, std::vector<Batch> rows, KeyedWrite write) {
  return [identity = KeyIdentity(basis), columns = StoredColumns(basis), version = basis.version,
          offered = std::move(rows), write = std::move(write), reported = ReportedOutcomes(),
          kept_before = std::optional<std::vector<uint32_t>>()](Table& table, Preconditions& needs,
                                                                const Context& context) mutable {
    identity.RequireIn(table);
    std::vector<Batch> rows = offered;
    const bool is_redefined = table.version != version;
    if (is_redefined) {
      for (Batch& batch : rows) batch = Conform(batch, columns, table);
    }
    const Settlement settlement = SettleIn(table, std::move(rows), write, needs, context);
    if (is_redefined) ValidateForRollups(table, settlement.kept, context);
    RelyOnKeys(settlement, needs);
    std::vector<uint32_t> kept(settlement.keys.entries.size());
    std::ranges::transform(settlement.keys.entries, kept.begin(), &KeyEntry::row);
    needs.kept_other_rows |= kept_before && *kept_before != kept;
    kept_before = std::move(kept);
    if (!settlement.kept.empty()) {
      TableEdit{.tail_rows = settlement.kept,
                .added_times = settlement.times,
                .summary = {settlement.times.front().from}}
          .ApplyTo(table);
    }
    reported.Set(settlement.count, write);
  };
}

}  // namespace quern::internal
