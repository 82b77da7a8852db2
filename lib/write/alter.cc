#include "write/alter.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/error.h"
#include "base/stack.h"
#include "catalog/layouts.h"
#include "function/evaluate.h"
#include "plan/choose_layouts.h"
#include "write/admission.h"
#include "write/retention.h"
#include "write/row_times.h"

namespace quern::internal::alter {
namespace {

bool Mentions(const ExprPtr& expr, ColumnId column) {
  return expr != nullptr && std::ranges::binary_search(ColumnsOf(*expr), column);
}

bool Uses(const Rollup& rollup, ColumnId column) {
  return std::ranges::any_of(InputsOf(rollup),
                             [&](const ExprPtr& input) { return Mentions(input, column); });
}

void DropAutomaticUsers(Table& table, ColumnId column) {
  std::erase_if(table.rollups,
                [&](const Rollup& rollup) { return rollup.automatic && Uses(rollup, column); });
}

void RequireDistinctColumnNames(const Table& table) {
  for (size_t i = 0; i < table.columns.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (!SameName(table.columns[i].name, table.columns[j].name)) continue;
      Fail(ErrorCode::kInvalid, "table ", Quoted(table.name), " already has a column ",
           Quoted(table.columns[i].name));
    }
  }
}

void ConformTail(const Table& before, Table& after, const Context& context) {
  after.tail.Convert([&](const Batch& rows) { return Conform(rows, before, after, context); });
}

// The first time from which a layout that starts empty is complete.
int64_t FirstUnwrittenEdge(const Table& table, const std::optional<TimeColumn>& time) {
  const int64_t oldest = EarliestBound(table);
  const int64_t from = std::max(table.written_until, oldest == kEndOfTime ? kStartOfTime : oldest);
  return time ? time->grain.Ceil(from) : from;
}

void SetKeepEvents(Table& table, bool keep) {
  if (keep == table.keep_events) return;
  if (keep) {
    table.events.complete_from = FirstUnwrittenEdge(table, table.time);
    if (table.events.complete_from == kEndOfTime) {
      Fail(ErrorCode::kInvalid, "table ", Quoted(table.name),
           " has dropped events and has no time column, so it cannot start to keep them");
    }
  } else {
    std::erase_if(table.rollups, std::mem_fn(&Rollup::automatic));
    if (table.rollups.empty() && (table.tail.rows() > 0 || !table.events.segments->empty())) {
      Fail(
          ErrorCode::kInvalid, "table ", Quoted(table.name),
          " has no rollup, so keep_events = false would lose all that it has; CREATE ROLLUP first");
    }
    AdvanceBound(table.events, kEndOfTime);
  }
  table.keep_events = keep;
}

int WholeDigitsOf(Type type) {
  switch (type.id()) {
    case TypeId::kTinyInt:
      return 3;
    case TypeId::kSmallInt:
      return 5;
    case TypeId::kInteger:
      return 10;
    case TypeId::kBigInt:
      return 19;
    case TypeId::kUBigInt:
      return 20;
    default:
      return type.precision() - type.scale();
  }
}

bool IsWidening(Type from, Type to) {
  if (from == to || (from == TypeId::kDate && to == TypeId::kTimestamp)) return true;
  if (IsFloat(from)) return to == TypeId::kDouble;
  if (!IsNumber(from)) return false;
  if (IsInteger(to)) return IsInteger(from) && to.id() > from.id();
  if (IsFloat(to)) return IsInteger(from) && WholeDigitsOf(from) <= (to == TypeId::kReal ? 6 : 15);
  return to.id() == TypeId::kDecimal && to.scale() >= from.scale() &&
         WholeDigitsOf(to) >= WholeDigitsOf(from);
}

// Whether each value stays the same number of the same kind, and so has the same hash.
bool KeepsValues(Type from, Type to) {
  return from == to || (IsInteger(from) && IsInteger(to)) || (IsFloat(from) && IsFloat(to)) ||
         (from.id() == TypeId::kDecimal && to.id() == from.id() && to.scale() == from.scale());
}

using TypeOfColumn = absl::FunctionRef<Type(const Expr& column)>;

// Binds `expr` again, with the types that `type_of` gives its columns. Clears `fits` if a function
// now gets another kind of value.
ExprPtr Rebound(const ExprPtr& expr, TypeOfColumn type_of, bool& fits) {
  CheckStack();
  if (expr->is_constant()) return expr;
  if (expr->is_column()) {
    return type_of(*expr) == expr->type ? expr : MakeColumn(expr->column, type_of(*expr));
  }
  std::vector<ExprPtr> args;
  for (const ExprPtr& arg : expr->args) {
    args.push_back(Rebound(arg, type_of, fits));
    fits &= PhysicalOf(args.back()->type) == PhysicalOf(arg->type);
  }
  if (args == expr->args) return expr;
  if (expr->Calls("cast")) return MakeCast(args[0], expr->type);
  if (expr->Calls("try_cast")) return MakeCast(args[0], expr->type, CastMode::kTry);
  if (expr->Calls("assign_cast")) return MakeCast(args[0], expr->type, CastMode::kAssign);
  return MakeCall(expr->function->name, std::move(args));
}

// Such a cast may not have been written, but chosen for the old types.
bool HasNarrowCast(const ExprPtr& expr) {
  CheckStack();
  const bool is_narrow =
      IsNumber(expr->type) && expr->type != TypeId::kBigInt && expr->type != TypeId::kDouble;
  if (is_narrow && expr->Calls("cast") && IsNumber(expr->args[0]->type) &&
      !IsFloat(expr->args[0]->type)) {
    return true;
  }
  return std::ranges::any_of(expr->args, HasNarrowCast);
}

// Whether its stored bytes, or what reads them, depend on the very types of its arguments.
bool IsTiedToTypes(const State& state) {
  return state.name == "arg_min" || state.name == "arg_max" || state.name == "frequent";
}

// Nothing if what the rollup has stored would no longer be what its definition gives.
std::optional<Rollup> Retyped(Rollup rollup, ColumnId column, Type from, Type to) {
  if (!KeepsValues(from, to)) return std::nullopt;
  bool fits = true;
  const auto rebound = [&](const ExprPtr& expr, TypeOfColumn type_of) {
    ExprPtr wider = expr == nullptr ? nullptr : Rebound(expr, type_of, fits);
    // Arithmetic on integers is the same at every width. On the others it is not.
    if (wider != expr && !expr->is_column()) fits &= IsInteger(from) && !HasNarrowCast(wider);
    return wider;
  };
  const auto retyped = [&](const ExprPtr& input) {
    return rebound(input, [&](const Expr& each) { return each.column == column ? to : each.type; });
  };
  std::map<ColumnId, Type> stored_types;
  const auto note = [&](ColumnId id, Type was, Type is) {
    fits &= IsWidening(was, is) && KeepsValues(was, is);
    stored_types[id] = is;
  };
  rollup.where = retyped(rollup.where);
  for (Rollup::Key& key : rollup.keys) {
    const ExprPtr was = std::exchange(key.expr, retyped(key.expr));
    note(key.id, was->type, key.expr->type);
  }
  for (Rollup::StoredState& stored : rollup.states) {
    State state = RewriteState(stored.state, retyped);
    state.kind = MakeState(state.name, state.args, state.options).kind;
    note(stored.id, stored.state.type(), state.type());
    fits &= !IsTiedToTypes(state) ||
            std::ranges::equal(state.args, stored.state.args, {}, &Expr::type, &Expr::type);
    stored.state = std::move(state);
  }
  for (Rollup::Output& output : rollup.outputs) {
    output.expr = rebound(output.expr, [&](const Expr& each) { return stored_types[each.column]; });
  }
  return fits ? std::optional(std::move(rollup)) : std::nullopt;
}

}  // namespace

void Redefine(Table& table, const Table& changed) {
  QUERN_CHECK(SameColumns(table, changed));
  table.columns = changed.columns;
  RequireDistinctColumnNames(table);
  SetKeepEvents(table, changed.keep_events);
  for (const uint64_t id : LayoutIds(table)) {
    LayoutOf(table, id).retention = LayoutOf(changed, id).retention;
    LayoutOf(table, id).cluster_by = LayoutOf(changed, id).cluster_by;
  }
}

void AddColumn(Table& table, TableColumn column, const Context& context) {
  if (column.not_null && column.stored.absent.is_null() && table.written_until != kStartOfTime) {
    Fail(ErrorCode::kInvalid, "column ", Quoted(column.name),
         " is NOT NULL, so it needs a DEFAULT for the rows that table ", Quoted(table.name),
         " has");
  }
  const Table before = table;
  column.stored.id = table.next_column_id++;
  table.columns.push_back(std::move(column));
  RequireDistinctColumnNames(table);
  ConformTail(before, table, context);
}

void DropColumn(Table& table, ColumnId column, const Context& context) {
  const size_t position = PositionOf(table, column);
  const auto refuse = [&](const auto&... why) {
    Fail(ErrorCode::kInvalid, "cannot drop column ", Quoted(table.columns[position].name), ": ",
         why...);
  };
  if (table.time && table.time->id == column)
    refuse("it is the time column of ", Quoted(table.name));
  if (table.columns.size() == 1) refuse("it is the only one of ", Quoted(table.name));
  DropAutomaticUsers(table, column);
  for (const Rollup& rollup : table.rollups) {
    if (Uses(rollup, column)) refuse("rollup ", Quoted(rollup.name), " uses it; drop that first");
  }
  const Table before = table;
  table.columns.erase(table.columns.begin() + static_cast<ptrdiff_t>(position));
  std::erase(table.events.cluster_by, column);
  ConformTail(before, table, context);
}

void SetColumnType(Table& table, ColumnId column, Type type, const Context& context) {
  const Table before = table;
  TableColumn& changed = table.columns[PositionOf(table, column)];
  const Type old = changed.stored.type;
  if (old == type) return;
  const auto refuse = [&](const auto&... why) {
    Fail(ErrorCode::kInvalid, "cannot change column ", Quoted(changed.name), " from ", old, " to ",
         type, ": ", why...);
  };
  if (!IsWidening(old, type))
    refuse("a column can only widen, to a type that holds all its values");
  if (table.time && table.time->id == column)
    refuse("it is the time column of ", Quoted(table.name));
  DropAutomaticUsers(table, column);
  for (Rollup& rollup : table.rollups) {
    if (!Uses(rollup, column)) continue;
    std::optional<Rollup> retyped = Retyped(rollup, column, old, type);
    if (!retyped) {
      refuse("rollup ", Quoted(rollup.name),
             " has keys, sums, hashes or casts that depend on the old type; drop it first");
    }
    rollup = *std::move(retyped);
  }
  changed.stored.type = type;
  changed.stored.absent = EvaluateConstant(*MakeCast(MakeConstant(changed.stored.absent), type));
  if (changed.default_value != nullptr)
    changed.default_value = MakeCast(changed.default_value, type);
  ConformTail(before, table, context);
}

void DropRollup(Table& table, uint64_t rollup_id, bool force) {
  const auto rollup = std::ranges::find(table.rollups, rollup_id, &Rollup::id);
  if (rollup == table.rollups.end()) return;  // It was automatic, and has gone by itself.
  table.automatic_versions += rollup->automatic;
  const TimeSpan alone = {rollup->layout.complete_from, table.events.complete_from};
  const auto overlaps = [&](TimeSpan time) { return time.from < alone.to && alone.from < time.to; };
  const auto holds_some = [&] {
    for (const LiveSegment& live : *rollup->layout.segments) {
      if (overlaps(live.segment->info().time)) return true;
    }
    return std::ranges::any_of(table.tail.Batches(), [&](const Batch& rows) {
      return !table.time ||
             overlaps(RowTimes(rows.columns[PositionOf(table, table.time->id)]).span());
    });
  };
  if (!force && !alone.empty() && holds_some()) {
    Fail(ErrorCode::kInvalid, "rollup ", Quoted(rollup->name),
         " holds time whose events are gone, so it could not be made again; to drop it all the "
         "same, use DROP ROLLUP ... FORCE");
  }
  table.rollups.erase(rollup);
  if (EarliestBound(table) == kEndOfTime) {
    // Nothing is left of it, so it is as good as new.
    std::vector<uint32_t> all(table.tail.rows());
    std::iota(all.begin(), all.end(), 0);
    table.tail.Remove(all);
    table.written_until = kStartOfTime;
  }
}

RollupStart StartOf(const Table& table, const Rollup& rollup, int64_t now) {
  const int64_t answerable = AnswerableFrom(table, rollup);
  // A table that has taken no event has lost none, wherever retention has put its bounds.
  const int64_t unwritten =
      table.written_until == kStartOfTime ? kStartOfTime : FirstUnwrittenEdge(table, rollup.time);
  if (std::min(answerable, unwritten) == kEndOfTime) {
    Fail(ErrorCode::kNotAnswerable, "rollup ", Quoted(rollup.name), " cannot be filled: table ",
         Quoted(table.name), " keeps no events, and no other rollup has all that it needs");
  }
  int64_t from =
      std::max(std::min(answerable, unwritten), RetainedFrom(rollup.layout, rollup.time, now));
  if (rollup.automatic && rollup.time) {
    from = std::max(from, rollup.time->grain.Ceil(table.events.complete_from));
  }
  return {from, from < unwritten};
}

}  // namespace quern::internal::alter
