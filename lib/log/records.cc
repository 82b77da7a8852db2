#include "log/records.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/stack.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "catalog/segment_files.h"
#include "catalog/version1_rollups.h"

namespace quern::internal {
namespace {

// The bits of a rollup's traits.
constexpr uint64_t kAutomaticRollup = 1;
constexpr uint64_t kReplacedRollup = 2;
constexpr uint64_t kUnnestingRollup = 4;

bool IsCoherent(const PrimaryKey& key, const Table& table) {
  const auto exists = [&](ColumnId id) { return PositionOf(table, id) < table.columns.size(); };
  const auto is_version = [&](ColumnId id) {
    return exists(id) && CanBeVersion(table.columns[PositionOf(table, id)].stored.type);
  };
  return !key.columns.empty() && std::ranges::all_of(key.columns, exists) &&
         key.on_conflict <= OnConflict::kReplace && (!key.version || is_version(*key.version));
}

bool RefersOnlyTo(const ExprPtr& expr, std::span<const StoredColumn> columns) {
  CheckStack();
  if (expr == nullptr) return true;
  if (!expr->is_column()) {
    return std::ranges::all_of(expr->args,
                               [&](const ExprPtr& arg) { return RefersOnlyTo(arg, columns); });
  }
  const size_t position = PositionOf(columns, expr->column);
  return position < columns.size() && columns[position].type == expr->type;
}

bool IsCoherent(const SegmentShape& shape) {
  std::unordered_set<ColumnId> ids;
  for (const auto& [id, type, absent] : shape.columns) {
    if (!ids.insert(id).second || (id == shape.time_column && !IsTime(type))) return false;
    if (!absent.is_null() && PhysicalOf(absent.type()) != PhysicalOf(type)) return false;
  }
  return std::ranges::all_of(shape.sort_key, [&](ColumnId id) { return ids.contains(id); });
}

bool IsCoherent(const Rollup& rollup, const Table& table) {
  const std::vector<StoredColumn> events = StoredColumns(WithElements(table, rollup));
  const SegmentShape shape = ShapeOf(table, rollup.id);
  const auto is_of_events = [&](const ExprPtr& input) { return RefersOnlyTo(input, events); };
  const auto is_of_rollup = [&](const Rollup::Output& output) {
    return RefersOnlyTo(output.expr, shape.columns);
  };
  const auto can_be_kept = [](const Rollup::StoredState& stored) {
    return !stored.state.distinct && !stored.state.merges && stored.state.kind->fits_rollups;
  };
  return IsCoherent(shape) && rollup.time.has_value() == table.time.has_value() &&
         !rollup.states.empty() && std::ranges::all_of(rollup.states, can_be_kept) &&
         std::ranges::all_of(InputsOf(rollup), is_of_events) &&
         std::ranges::all_of(rollup.outputs, is_of_rollup);
}

// What the rest of the library takes for granted in a definition.
bool IsCoherent(const Table& table) {
  return IsCoherent(ShapeOf(table, kEventsLayout)) &&
         (!table.key || IsCoherent(*table.key, table)) &&
         std::ranges::all_of(table.rollups,
                             [&](const Rollup& each) { return IsCoherent(each, table); });
}

// Small enough that sums of a few cannot overflow.
void TransferClockValue(Archive& a, int64_t& value) {
  constexpr int64_t kLimit = int64_t{1} << 60;
  a(value);
  a.Expect(-kLimit < value && value < kLimit, "a reading of the clock is impossible");
}

}  // namespace

void Transfer(Archive& a, TimeColumn& time) {
  a(time.id, time.grain.micros, time.grain.months, time.grain.origin, time.grain.zone);
  a.Expect(time.grain.micros > 0 || time.grain.months > 0, "a bucket has no width");
}

void Transfer(Archive& a, Layout& layout) {
  a.Nullable(layout.retention);
  a(layout.cluster_by);
}

void Transfer(Archive& a, Rollup::Key& key) { a(key.id, key.expr); }
void Transfer(Archive& a, Rollup::Output& output) { a(output.name, output.expr); }

void Transfer(Archive& a, Rollup::Element& element) {
  a(element.list);
  a.Expect(element.list->type.id() == TypeId::kList && !ReadsElements(*element.list),
           "a rollup unnests what is not a list");
}

void Transfer(Archive& a, Rollup::StoredState& stored) {
  State& state = stored.state;
  a(stored.id, state.name, state.args, state.options);
  if (a.reads()) state = MakeState(state.name, state.args, state.options);
  a.Nullable(state.filter);
  a(state.distinct, state.merges);
}

void Transfer(Archive& a, RollupSource::Column& column) { a(column.id, column.name, column.type); }
void Transfer(Archive& a, std::pair<std::string, std::string>& macro) {
  a(macro.first, macro.second);
}

void Transfer(Archive& a, RollupSource& source) {
  a(source.sql, source.parameters, source.integer_division, source.columns, source.macros);
}

void Transfer(Archive& a, Rollup& rollup) {
  uint64_t traits = (rollup.automatic ? kAutomaticRollup : 0) |
                    (rollup.replaced ? kReplacedRollup : 0) |
                    (rollup.unnest.empty() ? 0 : kUnnestingRollup);
  a(rollup.id, rollup.name);
  a.Nullable(rollup.where);
  a(rollup.keys, rollup.states, rollup.outputs);
  a.Nullable(rollup.time);
  a(rollup.layout, traits);
  if ((traits & kUnnestingRollup) != 0) a(rollup.unnest);
  if (a.reads()) {
    rollup.automatic = (traits & kAutomaticRollup) != 0;
    rollup.replaced = (traits & kReplacedRollup) != 0;
    for (ColumnId i = 0; i < rollup.unnest.size(); ++i)
      rollup.unnest[i].id = kFirstElementColumn + i;
  }
  if (a.format_version() == 1) return UpgradeVersion1Rollup(rollup);
  a.Nullable(rollup.source);
  a(rollup.outdated);
}

void Transfer(Archive& a, Policy::Column& column) { a(column.id, column.name); }

void Transfer(Archive& a, Policy& policy) {
  a(policy.name, policy.condition, policy.table_name, policy.columns, policy.integer_division);
}

void Transfer(Archive& a, PrimaryKey& key) {
  a(key.columns);
  a.Fixed(key.on_conflict);
  a.Nullable(key.version);
  a(key.index);
}

void Transfer(Archive& a, TableColumn& column) {
  a(column.stored.id, column.name, column.stored.type, column.stored.absent, column.not_null);
  a.Nullable(column.default_value);
}

void Transfer(Archive& a, Table& table) {
  QUERN_CHECK(a.reads() || IsCoherent(table));
  a(table.version, table.name, table.next_column_id, table.columns);
  a.Nullable(table.time);
  a(table.keep_events, table.events, table.rollups);
  if (a.format_version() > 1) {
    a.Nullable(table.key);
    a(table.policies);
  }
  a.Expect(!a.reads() || IsCoherent(table), "a definition is impossible");
}

void Transfer(Archive& a, SegmentInfo& info) {
  a(info.file, info.file_bytes, info.footer_bytes);
  a.Expect(info.file.ends_with(kSegmentSuffix) && info.file.find('/') == std::string::npos,
           "a segment's name is impossible");
  a.Fixed(info.footer_checksum);
  a(info.rows, info.time.from, info.time.to, info.sort_key);
}

void Transfer(Archive& a, View& view) {
  a(view.name, view.sql);
  if (a.format_version() > 1) a(view.is_macro);
}

void Transfer(Archive& a, Ancestor& ancestor) { a(ancestor.id, ancestor.rows_written); }

void Transfer(Archive& a, WriteSummary& write) {
  a(write.earliest, write.deletes, write.changes_segments);
}

void Transfer(Archive& a, ClockRecord::Jump& jump) {
  TransferClockValue(a, jump.time);
  TransferClockValue(a, jump.age);
}

void Transfer(Archive& a, ClockRecord& clock) {
  a(clock.boot_id);
  TransferClockValue(a, clock.uptime);
  TransferClockValue(a, clock.confirmed);
  a(clock.jumps);
}

void Transfer(Archive& a, DatabaseIdentity& identity) {
  a.Fixed(identity.id);
  if (!identity.is_backup()) return;
  a.Fixed(identity.original_id);
  a(identity.original_commit, identity.backed_up_at, identity.is_written);
}

}  // namespace quern::internal
