#include "plan/advice/suggest_rollup.h"

#include <algorithm>

#include "base/error.h"
#include "plan/advice/rollup_design.h"
#include "plan/binder.h"
#include "plan/definition/create_statements.h"
#include "plan/layouts/conditions.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/rollup_match.h"

namespace quern::internal {
namespace {

// Every addition is checked against the whole rollup, and a longer statement would help nobody.
constexpr size_t kMostAdditions = 32;

// A copy of a rollup that gains keys and aggregates until it serves a request.
class RollupAmender {
 public:
  RollupAmender(const AggregateRequest& request, const Rollup& rollup)
      : request_(request), table_(request.table), rollup_(rollup) {
    rollup_.layout = {.retention = rollup.layout.retention, .cluster_by = rollup.layout.cluster_by};
    rollup_.outdated = false;
  }

  // Returns false if it cannot be made to.
  bool Amend() {
    if (table_.time && !rollup_.time) AddFinerBucket();
    AggregateRequest part = request_;
    part.scan.states.clear();
    if (!AddKeysFor(part)) return false;
    for (const State& state : request_.scan.states) {
      part.scan.states = {state};
      if (MatchRollup(part, rollup_).mismatch && !AddStateFor(part) && !AddKeysFor(part))
        return false;
    }
    // A bound that cuts even minutes, such as one taken from now(), is no reason for finer buckets.
    for (RollupAmender finer = *this; !HasWholeBuckets() && finer.AddFinerBucket();) {
      if (!finer.HasWholeBuckets()) continue;
      rollup_ = finer.rollup_;
      additions_ = finer.additions_;
    }
    return true;
  }

  size_t additions() const { return additions_; }

  std::optional<std::string> Statement() const {
    Rollup derived = rollup_;
    derived.source = nullptr;
    try {
      return SqlOfRollup(table_, derived).insert(std::string_view("CREATE ").size(), "OR REPLACE ");
    } catch (const Error&) {
      return std::nullopt;  // Some part of it cannot be written in SQL, such as a host's function.
    }
  }

 private:
  bool AddKeysFor(const AggregateRequest& part) {
    while (const std::optional<Mismatch> mismatch = MatchRollup(part, rollup_).mismatch) {
      if (additions_ > kMostAdditions) return false;
      ExprPtr key;
      if (const auto* missing = std::get_if<MissingKey>(&*mismatch)) {
        key = KeyAround(missing->column, part.scan);
      } else if (const auto* state = std::get_if<MissingState>(&*mismatch)) {
        const auto missing_arg =
            std::ranges::find_if_not(state->state.args, [&](const ExprPtr& arg) {
              return RollupKeys(request_, rollup_, true).Translate(arg) != nullptr;
            });
        if (missing_arg != state->state.args.end()) key = *missing_arg;
      } else if (!std::holds_alternative<CoarseTime>(*mismatch)) {
        return false;
      }
      const bool of_time =
          key == nullptr ||
          (table_.time && std::ranges::count(ColumnsOf(*key), table_.time->id) > 0);
      if (of_time && !AddFinerBucket()) return false;
      if (!of_time) AddKey(key, key->is_column() ? SqlOf(*key, table_) : "key");
    }
    return true;
  }

  // props->>'browser' makes a better key than all of props does.
  ExprPtr KeyAround(const ExprPtr& column, const LayoutScan& scan) const {
    ExprPtr found;
    const auto look = [&](const ExprPtr& part) -> ExprPtr {
      const bool fits = part->deterministic && part->type != TypeId::kBoolean &&
                        ColumnsOf(*part) == std::vector{column->column};
      if (!fits) return nullptr;
      const auto is_it = [&](const Rollup::Key& key) { return SameExpr(key.expr, part); };
      if (found == nullptr && std::ranges::none_of(rollup_.keys, is_it)) found = part;
      return part;
    };
    for (const ExprPtr& key : scan.keys) Rewrite(key, look);
    for (const ExprPtr& condition : scan.conditions) Rewrite(condition, look);
    return found != nullptr && (column->type == TypeId::kJson || !found->can_fail) ? found : column;
  }

  // Stores the part's one state, with its FILTER only if the keys cannot apply that.
  bool AddStateFor(const AggregateRequest& part) {
    const State wanted = StoredStateFor(MoveCaseToFilter(part.scan.states[0]));
    if (wanted.distinct || !wanted.kind->fits_rollups) return false;
    State unfiltered = wanted;
    unfiltered.filter = nullptr;
    std::optional<AggregateCall> call = CallFor(unfiltered);
    if (!call) return false;
    const Rollup before = rollup_;
    for (const ExprPtr& filter : {ExprPtr(), wanted.filter}) {
      call->filter = filter;
      AddAggregate(*call, rollup_, UnusedName(NameOf(*call)));
      if (!MatchRollup(part, rollup_).mismatch) return ++additions_, true;
      rollup_ = before;
    }
    return false;
  }

  bool HasWholeBuckets() const {
    if (!rollup_.time) return true;
    const RollupMatch match = MatchRollup(request_, rollup_);
    const TimeGrain& grain = rollup_.time->grain;
    return std::ranges::all_of(request_.spans, [&](TimeSpan span) {
      return Includes(match.spans, span) && grain.Floor(span.from) == span.from &&
             grain.Floor(span.to) == span.to;
    });
  }

  // The old bucket stays a key, so that the rollup keeps its columns.
  bool AddFinerBucket() {
    for (const std::string_view unit : {"day", "hour", "minute"}) {
      const TimeGrain grain = *TimeGrain::Named(unit);
      if (rollup_.time && (grain == rollup_.time->grain || !grain.Refines(rollup_.time->grain, {})))
        continue;
      AddKey(MakeCall("date_trunc", {MakeConstant(Datum::Varchar(unit)), TimeColumnOf(table_)}),
             unit);
      rollup_.time = {rollup_.keys.back().id, grain};
      return true;
    }
    return false;
  }

  // States are numbered after the keys, and so move up.
  void AddKey(const ExprPtr& expr, std::string_view name) {
    const auto id = static_cast<ColumnId>(rollup_.keys.size());
    for (Rollup::StoredState& stored : rollup_.states) ++stored.id;
    for (Rollup::Output& output : rollup_.outputs) {
      output.expr =
          RenumberColumns(output.expr, [id](ColumnId old) { return old < id ? old : old + 1; });
    }
    const bool inherits_order = rollup_.layout.cluster_by == InheritedClusterBy(rollup_, table_);
    rollup_.keys.push_back({id, expr});
    rollup_.outputs.push_back({UnusedName(std::string(name)), MakeColumn(id, expr->type)});
    if (inherits_order) rollup_.layout.cluster_by = InheritedClusterBy(rollup_, table_);
    ++additions_;
  }

  std::string NameOf(const AggregateCall& call) const {
    const bool of_column = !call.args.empty() && call.args[0]->is_column();
    return of_column ? Concat(call.name, "_", SqlOf(*call.args[0], table_)) : call.name;
  }

  std::string UnusedName(std::string name) const {
    const auto has_it = [&](const Rollup::Output& output) { return SameName(output.name, name); };
    while (std::ranges::any_of(rollup_.outputs, has_it)) name += '_';
    return name;
  }

  const AggregateRequest& request_;
  const Table& table_;
  Rollup rollup_;
  size_t additions_ = 0;
};

Rollup EmptyRollupOf(const Table& table) {
  Rollup rollup = {.name = table.name + "_rollup", .states = {{0, MakeState("count", {})}}};
  const auto has_name = [&](const Rollup& other) { return SameName(other.name, rollup.name); };
  while (std::ranges::any_of(table.rollups, has_name)) rollup.name += '_';
  rollup.outputs.push_back({"count", MakeColumn(0, TypeId::kBigInt)});
  return rollup;
}

}  // namespace

std::optional<std::string> SuggestRollup(AggregateRequest request) {
  for (State& state : request.scan.states) {
    if (state.distinct && state.name == "count" && IsInteger(state.args[0]->type)) {
      state = AsBitmap(state);
    }
  }
  std::vector<RollupAmender> amended;
  for (const Rollup& rollup : request.table.rollups) {
    if (rollup.automatic || rollup.replaced) continue;
    if (!amended.emplace_back(request, rollup).Amend()) amended.pop_back();
  }
  std::vector<const RollupAmender*> best_first;
  for (const RollupAmender& each : amended) best_first.push_back(&each);
  std::ranges::stable_sort(best_first, {}, &RollupAmender::additions);
  for (const RollupAmender* each : best_first) {
    if (each->additions() == 0) return std::nullopt;
    if (std::optional<std::string> statement = each->Statement()) return statement;
  }
  RollupAmender fresh(request, EmptyRollupOf(request.table));
  return fresh.Amend() ? fresh.Statement() : std::nullopt;
}

}  // namespace quern::internal
