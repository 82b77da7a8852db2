#include "log/definition.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "base/stack.h"
#include "catalog/key_codec.h"
#include "catalog/layouts.h"
#include "catalog/version1_rollups.h"
#include "column/serialize.h"

namespace quern::internal {
namespace {

// The bits of a rollup's traits.
constexpr uint64_t kAutomaticRollup = 1;
constexpr uint64_t kReplacedRollup = 2;
constexpr uint64_t kUnnestingRollup = 4;

bool WriteFlag(bool flag, ByteWriter& out) {
  out.Fixed<uint8_t>(flag);
  return flag;
}
bool ReadFlag(ByteReader& in) { return in.Fixed<uint8_t>() != 0; }

ColumnId ReadColumnId(ByteReader& in) { return static_cast<ColumnId>(in.Varint()); }

void WriteOptionalExpr(const ExprPtr& expr, ByteWriter& out) {
  if (WriteFlag(expr != nullptr, out)) WriteExpr(*expr, out);
}
ExprPtr ReadOptionalExpr(ByteReader& in) { return ReadFlag(in) ? ReadExpr(in) : nullptr; }

void WriteTimeColumn(const std::optional<TimeColumn>& time, ByteWriter& out) {
  WriteFlag(time.has_value(), out);
  if (!time) return;
  out.Varint(time->id);
  out.Signed(time->grain.micros);
  out.Signed(time->grain.months);
  out.Signed(time->grain.origin);
  out.Text(time->grain.zone);
}

std::optional<TimeColumn> ReadTimeColumn(ByteReader& in) {
  if (!ReadFlag(in)) return std::nullopt;
  TimeColumn time{.id = ReadColumnId(in)};
  time.grain.micros = in.Signed();
  time.grain.months = static_cast<int32_t>(in.Signed());
  time.grain.origin = in.Signed();
  time.grain.zone = in.Text();
  in.Expect(time.grain.micros > 0 || time.grain.months > 0, "a bucket has no width");
  return time;
}

void WriteLayoutOptions(const Layout& layout, ByteWriter& out) {
  WriteFlag(layout.retention.has_value(), out);
  if (layout.retention) WriteDatum(*layout.retention, out);
  WriteColumnIds(layout.cluster_by, out);
}

Layout ReadLayoutOptions(ByteReader& in) {
  Layout layout;
  if (ReadFlag(in)) layout.retention = ReadDatum(in);
  layout.cluster_by = ReadColumnIds(in);
  return layout;
}

void WriteStoredState(const Rollup::StoredState& stored, ByteWriter& out) {
  const State& state = stored.state;
  out.Varint(stored.id);
  out.Text(state.name);
  out.Varint(state.args.size());
  for (const ExprPtr& arg : state.args) WriteExpr(*arg, out);
  out.Varint(state.options.size());
  for (const Datum& option : state.options) WriteDatum(option, out);
  WriteOptionalExpr(state.filter, out);
  WriteFlag(state.distinct, out);
  WriteFlag(state.merges, out);
}

Rollup::StoredState ReadStoredState(ByteReader& in) {
  const ColumnId id = ReadColumnId(in);
  const std::string_view name = in.Text();
  std::vector<ExprPtr> args(in.Count());
  for (ExprPtr& arg : args) arg = ReadExpr(in);
  std::vector<Datum> options(in.Count());
  for (Datum& option : options) option = ReadDatum(in);
  State state = MakeState(name, std::move(args), std::move(options));
  state.filter = ReadOptionalExpr(in);
  state.distinct = ReadFlag(in);
  state.merges = ReadFlag(in);
  return {id, std::move(state)};
}

void WriteRollupSource(const RollupSource& source, ByteWriter& out) {
  out.Text(source.sql);
  out.Varint(source.parameters.size());
  for (const Datum& parameter : source.parameters) WriteDatum(parameter, out);
  WriteFlag(source.integer_division, out);
  out.Varint(source.columns.size());
  for (const auto& [id, name, type] : source.columns) {
    out.Varint(id);
    out.Text(name);
    WriteType(type, out);
  }
  out.Varint(source.macros.size());
  for (const auto& [name, sql] : source.macros) {
    out.Text(name);
    out.Text(sql);
  }
}

RollupSource ReadRollupSource(ByteReader& in) {
  RollupSource source = {.sql = std::string(in.Text())};
  source.parameters.resize(in.Count());
  for (Datum& parameter : source.parameters) parameter = ReadDatum(in);
  source.integer_division = ReadFlag(in);
  source.columns.resize(in.Count());
  for (auto& [id, name, type] : source.columns) {
    id = ReadColumnId(in);
    name = in.Text();
    type = ReadType(in);
  }
  source.macros.resize(in.Count());
  for (auto& [name, sql] : source.macros) {
    name = in.Text();
    sql = in.Text();
  }
  return source;
}

void WriteRollupDefinition(const Rollup& rollup, ByteWriter& out) {
  out.Varint(rollup.id);
  out.Text(rollup.name);
  WriteOptionalExpr(rollup.where, out);
  out.Varint(rollup.keys.size());
  for (const Rollup::Key& key : rollup.keys) {
    out.Varint(key.id);
    WriteExpr(*key.expr, out);
  }
  out.Varint(rollup.states.size());
  for (const Rollup::StoredState& stored : rollup.states) WriteStoredState(stored, out);
  out.Varint(rollup.outputs.size());
  for (const Rollup::Output& output : rollup.outputs) {
    out.Text(output.name);
    WriteExpr(*output.expr, out);
  }
  WriteTimeColumn(rollup.time, out);
  WriteLayoutOptions(rollup.layout, out);
  out.Varint((rollup.automatic ? kAutomaticRollup : 0) | (rollup.replaced ? kReplacedRollup : 0) |
             (rollup.unnest.empty() ? 0 : kUnnestingRollup));
  if (!rollup.unnest.empty()) out.Varint(rollup.unnest.size());
  for (const Rollup::Element& element : rollup.unnest) WriteExpr(*element.list, out);
  if (WriteFlag(rollup.source != nullptr, out)) WriteRollupSource(*rollup.source, out);
  WriteFlag(rollup.outdated, out);
}

Rollup ReadRollupDefinition(ByteReader& in, uint64_t format_version) {
  Rollup rollup{.id = in.Varint()};
  rollup.name = in.Text();
  rollup.where = ReadOptionalExpr(in);
  rollup.keys.resize(in.Count());
  for (Rollup::Key& key : rollup.keys) {
    key.id = ReadColumnId(in);
    key.expr = ReadExpr(in);
  }
  rollup.states.resize(in.Count());
  for (Rollup::StoredState& stored : rollup.states) stored = ReadStoredState(in);
  rollup.outputs.resize(in.Count());
  for (Rollup::Output& output : rollup.outputs) {
    output.name = in.Text();
    output.expr = ReadExpr(in);
  }
  rollup.time = ReadTimeColumn(in);
  rollup.layout = ReadLayoutOptions(in);
  const uint64_t traits = in.Varint();
  rollup.automatic = (traits & kAutomaticRollup) != 0;
  rollup.replaced = (traits & kReplacedRollup) != 0;
  rollup.unnest.resize((traits & kUnnestingRollup) != 0 ? in.Count() : 0);
  for (ColumnId id = kFirstElementColumn; Rollup::Element & element : rollup.unnest) {
    element = {id++, ReadExpr(in)};
    in.Expect(element.list->type.id() == TypeId::kList && !ReadsElements(*element.list),
              "a rollup unnests what is not a list");
  }
  if (format_version == 1) {
    UpgradeVersion1Rollup(rollup);
    return rollup;
  }
  if (ReadFlag(in)) rollup.source = std::make_shared<const RollupSource>(ReadRollupSource(in));
  rollup.outdated = ReadFlag(in);
  return rollup;
}

void WritePolicy(const Policy& policy, ByteWriter& out) {
  out.Text(policy.name);
  out.Text(policy.condition);
  out.Text(policy.table_name);
  out.Varint(policy.columns.size());
  for (const auto& [id, name] : policy.columns) {
    out.Varint(id);
    out.Text(name);
  }
  WriteFlag(policy.integer_division, out);
}

Policy ReadPolicy(ByteReader& in) {
  Policy policy;
  policy.name = in.Text();
  policy.condition = in.Text();
  policy.table_name = in.Text();
  policy.columns.resize(in.Count());
  for (auto& [id, name] : policy.columns) {
    id = ReadColumnId(in);
    name = in.Text();
  }
  policy.integer_division = ReadFlag(in);
  return policy;
}

void WritePrimaryKey(const PrimaryKey& key, ByteWriter& out) {
  WriteColumnIds(key.columns, out);
  out.Fixed(key.on_conflict);
  if (WriteFlag(key.version.has_value(), out)) out.Varint(*key.version);
  WriteLayoutOptions(key.index, out);
}

PrimaryKey ReadPrimaryKey(ByteReader& in) {
  PrimaryKey key = {ReadColumnIds(in), in.Fixed<OnConflict>()};
  if (ReadFlag(in)) key.version = ReadColumnId(in);
  key.index = ReadLayoutOptions(in);
  return key;
}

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

}  // namespace

void WriteColumnIds(std::span<const ColumnId> ids, ByteWriter& out) {
  out.Varint(ids.size());
  for (const ColumnId id : ids) out.Varint(id);
}

std::vector<ColumnId> ReadColumnIds(ByteReader& in) {
  std::vector<ColumnId> ids(in.Count());
  for (ColumnId& id : ids) id = ReadColumnId(in);
  return ids;
}

void WriteDefinition(const Table& table, ByteWriter& out) {
  QUERN_CHECK(IsCoherent(table));
  out.Varint(table.version);
  out.Text(table.name);
  out.Varint(table.next_column_id);
  out.Varint(table.columns.size());
  for (const TableColumn& column : table.columns) {
    out.Varint(column.stored.id);
    out.Text(column.name);
    WriteType(column.stored.type, out);
    WriteDatum(column.stored.absent, out);
    WriteFlag(column.not_null, out);
    WriteOptionalExpr(column.default_value, out);
  }
  WriteTimeColumn(table.time, out);
  WriteFlag(table.keep_events, out);
  WriteLayoutOptions(table.events, out);
  out.Varint(table.rollups.size());
  for (const Rollup& rollup : table.rollups) WriteRollupDefinition(rollup, out);
  if (WriteFlag(table.key.has_value(), out)) WritePrimaryKey(*table.key, out);
  out.Varint(table.policies.size());
  for (const Policy& policy : table.policies) WritePolicy(policy, out);
}

Table ReadDefinition(ByteReader& in, uint64_t format_version) {
  Table table;
  table.version = in.Varint();
  table.name = in.Text();
  table.next_column_id = ReadColumnId(in);
  table.columns.resize(in.Count());
  for (TableColumn& column : table.columns) {
    column.stored.id = ReadColumnId(in);
    column.name = in.Text();
    column.stored.type = ReadType(in);
    column.stored.absent = ReadDatum(in);
    column.not_null = ReadFlag(in);
    column.default_value = ReadOptionalExpr(in);
  }
  table.time = ReadTimeColumn(in);
  table.keep_events = ReadFlag(in);
  table.events = ReadLayoutOptions(in);
  for (size_t left = in.Count(); left > 0; --left)
    table.rollups.push_back(ReadRollupDefinition(in, format_version));
  if (format_version > 1 && ReadFlag(in)) table.key = ReadPrimaryKey(in);
  table.policies.resize(format_version > 1 ? in.Count() : 0);
  for (Policy& policy : table.policies) policy = ReadPolicy(in);
  in.Expect(IsCoherent(table), "a definition is impossible");
  return table;
}

}  // namespace quern::internal
