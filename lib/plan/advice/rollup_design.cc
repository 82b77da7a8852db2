#include "plan/advice/rollup_design.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "plan/layouts/rollup_match.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

constexpr std::array<std::string_view, 3> kDesignUnits = {"day", "hour", "minute"};
// A span of this many buckets is mostly whole ones, wherever it starts.
constexpr int64_t kManyBuckets = 6;

bool IsMostlyWhole(TimeSpan span, const TimeGrain& grain) {
  const TimeSpan whole = {grain.Ceil(span.from), grain.Floor(span.to)};
  return whole == span || Int128{span.to} - span.from >= Int128{grain.micros} * kManyBuckets;
}

bool KeepsState(const AggregateCall& call, const State& wanted) {
  bool keeps = false;
  try {
    BindAggregate(call, [&](const State& state) {
      keeps = keeps || SameState(state, wanted);
      return MakeColumn(0, state.type());
    });
  } catch (const Error&) {
    return false;  // It takes other arguments.
  }
  return keeps;
}

// A sum of wide values can overflow, and a BLOB may not be the sketch that it should be.
bool CanFailWrites(const State& state) {
  return std::ranges::any_of(state.args, [](const ExprPtr& arg) {
    return arg->can_fail || PhysicalOf(arg->type) == Physical::kWide || arg->type == TypeId::kBlob;
  });
}

}  // namespace

std::optional<RollupDesign> RollupDesign::For(const AggregateRequest& request) {
  if (!request.grouped) return std::nullopt;
  const Table& table = request.table;
  RollupDesign design(table);
  for (const ExprPtr& key : request.scan.keys) {
    const std::vector<ColumnId> columns = ColumnsOf(*key);
    const bool of_time = table.time && std::ranges::count(columns, table.time->id) > 0;
    const bool fits = !of_time && !columns.empty() && key->deterministic && !key->can_fail;
    fits ? design.AddKey(key) : design.AddColumnsOf(*key);
  }
  for (const ExprPtr& condition : request.scan.conditions) design.AddColumnsOf(*condition);
  for (const State& state : request.scan.states) {
    if (state.filter != nullptr) design.AddColumnsOf(*state.filter);
    if (!state.distinct && state.kind->fits_rollups) continue;
    for (const ExprPtr& arg : state.args) design.AddColumnsOf(*arg);
  }
  if (!table.time) return design;

  const AggregateRequest of_keys = {
      table, request.spans, {request.scan.conditions, request.scan.keys}, true};
  for (; design.unit_ < kDesignUnits.size(); ++design.unit_) {
    const Rollup rollup = design.ToRollup("");
    const auto is_mostly_whole = [&](TimeSpan span) {
      return IsMostlyWhole(span, rollup.time->grain);
    };
    if (std::ranges::all_of(request.spans, is_mostly_whole) &&
        !MatchRollup(of_keys, rollup).mismatch) {
      return design;
    }
  }
  return std::nullopt;
}

bool RollupDesign::Includes(const RollupDesign& other) const {
  return unit_ >= other.unit_ && std::ranges::all_of(other.keys_, [&](const ExprPtr& wanted) {
           return std::ranges::any_of(keys_, [&](auto& key) { return SameExpr(key, wanted); });
         });
}

void RollupDesign::AddAggregates(const AggregateRequest& request, bool only_safe) {
  for (State state : request.scan.states) {
    if (state.distinct || !state.kind->fits_rollups || state.args.empty()) continue;
    if (only_safe && CanFailWrites(state)) continue;
    if (!std::ranges::all_of(state.args, &Expr::deterministic)) continue;
    state = StoredStateFor(std::move(state));
    state.filter = nullptr;
    const auto keeps_it = [&](const AggregateCall& call) { return KeepsState(call, state); };
    if (std::ranges::any_of(calls_, keeps_it)) continue;
    if (std::optional<AggregateCall> call = CallFor(state)) calls_.push_back(*std::move(call));
  }
}

std::string RollupDesign::Name() const {
  const std::vector<std::string> keys = KeyNames();
  return Concat(table_->name, keys.empty() ? "_total" : "_by_", Join(keys, "_"));
}

Rollup RollupDesign::ToRollup(std::string name) const {
  Rollup rollup = {.name = std::move(name)};
  const std::vector<std::string> names = KeyNames();
  for (const ExprPtr& key : AllKeys()) {
    const auto id = static_cast<ColumnId>(rollup.keys.size());
    rollup.keys.push_back({id, key});
    rollup.outputs.push_back({names[id], MakeColumn(id, key->type)});
  }
  if (table_->time) rollup.time = {0, *TimeGrain::Named(kDesignUnits[unit_])};
  for (const size_t key : ClusterKeys()) rollup.layout.cluster_by.push_back(rollup.keys[key].id);

  for (const AggregateCall& call : calls_) {
    AddAggregate(call, rollup, Concat(call.name, "_", rollup.outputs.size()));
  }
  return rollup;
}

std::string RollupDesign::ToStatement(std::string_view name) const {
  const auto sql_of = [&](const ExprPtr& expr) {
    return ToSql(*expr, [&](ColumnId id) {
      return NameInSql(table_->columns[ColumnPosition(*table_, id)].name);
    });
  };
  const std::vector<std::string> names = KeyNames();
  std::vector<std::string> outputs;
  for (const ExprPtr& key : AllKeys()) {
    const std::string alias = NameInSql(names[outputs.size()]);
    outputs.push_back(key->is_column() ? alias : Concat(sql_of(key), " AS ", alias));
  }
  for (const AggregateCall& call : calls_) {
    std::vector<std::string> args;
    std::ranges::transform(call.args, std::back_inserter(args), sql_of);
    outputs.push_back(Concat(call.name, "(", args.empty() ? "*" : Join(args, ", "), ")"));
  }
  std::vector<std::string> order;
  for (const size_t key : ClusterKeys()) order.push_back(NameInSql(names[key]));
  return Concat("CREATE ROLLUP ", NameInSql(name),
                order.empty() ? "" : Concat(" CLUSTER BY (", Join(order, ", "), ")"), " AS SELECT ",
                Join(outputs, ", "), " FROM ", NameInSql(table_->name), " GROUP BY ALL");
}

void RollupDesign::AddKey(const ExprPtr& key) {
  const auto is_same = [&](const ExprPtr& each) { return SameExpr(each, key); };
  if (std::ranges::none_of(keys_, is_same)) keys_.push_back(key);
}

void RollupDesign::AddColumnsOf(const Expr& expr) {
  ForEachColumn(expr, [&](ColumnId id) {
    if (table_->time && table_->time->id == id) return;
    AddKey(MakeColumn(id, table_->columns[ColumnPosition(*table_, id)].stored.type));
  });
}

std::vector<std::string> RollupDesign::KeyNames() const {
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::any_of(table_->columns,
                               [&](const TableColumn& each) { return SameName(each.name, name); });
  };
  std::vector<std::string> names;
  for (const ExprPtr& key : AllKeys()) {
    if (key->is_column()) {
      names.push_back(table_->columns[ColumnPosition(*table_, key->column)].name);
      continue;
    }
    std::string name = names.empty() && table_->time ? std::string(kDesignUnits[unit_])
                                                     : Concat("key", names.size());
    while (is_taken(name)) name += '_';
    names.push_back(std::move(name));
  }
  return names;
}

std::vector<ExprPtr> RollupDesign::AllKeys() const {
  std::vector<ExprPtr> keys = keys_;
  if (!table_->time) return keys;
  ExprPtr unit = MakeConstant(Datum::Varchar(kDesignUnits[unit_]));
  keys.insert(keys.begin(), MakeCall("date_trunc", {std::move(unit), TimeColumnOf(*table_)}));
  return keys;
}

std::vector<size_t> RollupDesign::ClusterKeys() const {
  const std::vector<ExprPtr> keys = AllKeys();
  std::vector<size_t> positions;
  for (const ColumnId id : cluster_by_ ? std::vector{*cluster_by_} : table_->events.cluster_by) {
    const auto key = std::ranges::find_if(
        keys, [&](const ExprPtr& each) { return each->is_column() && each->column == id; });
    if (key != keys.end()) positions.push_back(key - keys.begin());
  }
  return positions;
}

std::optional<AggregateCall> CallFor(const State& state) {
  AggregateCall call = {.name = "count", .args = state.args, .distinct = true, .in_rollup = true};
  if (!state.args.empty() && KeepsState(call, state)) return call;
  call.distinct = false;
  // States have names of their own, such as "hll", so all aggregates are tried.
  std::vector<std::string> names = AggregateNames();
  names.insert(names.begin(), state.name);
  for (size_t options = 0;; ++options) {
    for (const std::string& name : names) {
      call.name = name;
      if (KeepsState(call, state)) return call;
    }
    if (options == state.options.size()) return std::nullopt;
    call.args.push_back(MakeConstant(state.options[options]));
  }
}

void AddAggregate(const AggregateCall& call, Rollup& rollup, std::string name) {
  ExprPtr finished = BindAggregate(call, [&](State state) {
    for (const auto& [id, stored] : rollup.states) {
      if (SameState(stored, state)) return MakeColumn(id, state.type());
    }
    const auto id = static_cast<ColumnId>(rollup.keys.size() + rollup.states.size());
    rollup.states.push_back({id, std::move(state)});
    return MakeColumn(id, rollup.states.back().state.type());
  });
  rollup.outputs.push_back({std::move(name), std::move(finished)});
}

std::string NameInSql(std::string_view name) {
  std::string sql = "\"";
  for (const char c : name) sql.append(c == '"' ? 2 : 1, c);
  return sql + '"';
}

}  // namespace quern::internal
