#include "change/retype_rollup.h"

#include <algorithm>
#include <map>

#include "base/stack.h"
#include "catalog/layouts.h"
#include "plan/binder.h"

namespace quern::internal {
namespace {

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

// Whether each value stays the same number of the same kind, and so has the same hash.
bool KeepsValues(Type from, Type to) {
  return from == to || (IsInteger(from) && IsInteger(to)) || (IsFloat(from) && IsFloat(to)) ||
         (from.id() == TypeId::kDecimal && to.id() == from.id() && to.scale() == from.scale());
}

// For outputs, whose columns are keys and states.
constexpr ColumnId kNoTableColumn = ~ColumnId{0};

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

// Whether `expr` has a cast that the binder may have added for the old types, and would not add
// now. A cast that narrows `column` from its old type is the user's own.
bool HasNarrowCast(const ExprPtr& expr, ColumnId column, Type from) {
  CheckStack();
  const bool is_narrow =
      IsNumber(expr->type) && expr->type != TypeId::kBigInt && expr->type != TypeId::kDouble;
  if (is_narrow && expr->Calls("cast")) {
    const Expr& arg = *expr->args[0];
    const bool was_written = arg.is_column() && arg.column == column && IsInteger(expr->type) &&
                             !IsWidening(from, expr->type);
    if (IsNumber(arg.type) && !IsFloat(arg.type) && !was_written) return true;
  }
  return std::ranges::any_of(expr->args,
                             [&](const ExprPtr& arg) { return HasNarrowCast(arg, column, from); });
}

// Whether its stored bytes, or what reads them, depend on the very types of its arguments.
bool IsTiedToTypes(const State& state) {
  return state.name.starts_with("arg_m") || state.name == "frequent";
}

// The same keys and states, of the wider column. Nothing if they would then give other values.
std::optional<Rollup> WithWiderColumn(Rollup rollup, ColumnId column, Type from, Type to) {
  if (!KeepsValues(from, to)) return std::nullopt;
  bool fits = true;
  const auto rebound = [&](const ExprPtr& expr, TypeOfColumn type_of, ColumnId changed) {
    ExprPtr wider = expr == nullptr ? nullptr : Rebound(expr, type_of, fits);
    // Arithmetic on integers is the same at every width. On the others it is not.
    if (wider != expr && !expr->is_column())
      fits &= IsInteger(from) && !HasNarrowCast(wider, changed, from);
    return wider;
  };
  const auto retyped = [&](const ExprPtr& input) {
    return rebound(
        input, [&](const Expr& each) { return each.column == column ? to : each.type; }, column);
  };
  std::map<ColumnId, Type> stored_types;
  const auto note = [&](ColumnId id, Type was, Type is) {
    fits &= IsWidening(was, is) && KeepsValues(was, is);
    stored_types[id] = is;
  };
  // Elements keep their type.
  for (const Rollup::Element& element : rollup.unnest) {
    if (std::ranges::binary_search(ColumnsOf(*element.list), column)) return std::nullopt;
  }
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
    output.expr = rebound(
        output.expr, [&](const Expr& each) { return stored_types[each.column]; }, kNoTableColumn);
  }
  return fits ? std::optional(std::move(rollup)) : std::nullopt;
}

// Finds, for each key and state of a definition that was bound for the wider column, the stored one
// that has the same values for events from before the change.
class StoredColumnFinder {
 public:
  // `widened` is WithWiderColumn of `stored`.
  StoredColumnFinder(const Rollup& stored, const Rollup& widened, ColumnId column, Type old_type)
      : stored_(stored), widened_(widened), column_(column), old_type_(old_type) {}

  bool HasSameWhere(const ExprPtr& where) const {
    return IsSame(where, stored_.where, widened_.where);
  }

  // These two give an expression of a stored row, or null.
  ExprPtr FindKey(const ExprPtr& key) const {
    for (ColumnId k = 0; k < stored_.keys.size(); ++k) {
      const ExprPtr& stored = stored_.keys[k].expr;
      if (IsSame(key, stored, widened_.keys[k].expr)) return Read(k, stored->type, key->type);
    }
    // GROUP BY ALL had left it out.
    const ExprPtr old = ForOldType(key);
    return old->is_constant() ? MakeCast(old, key->type) : nullptr;
  }

  ExprPtr FindState(const State& state) const {
    for (size_t s = 0; s < stored_.states.size(); ++s) {
      const State& stored = stored_.states[s].state;
      if (!IsSame(state, stored, widened_.states[s].state)) continue;
      return Read(static_cast<ColumnId>(stored_.keys.size() + s), stored.type(), state.type());
    }
    return nullptr;
  }

 private:
  static ExprPtr Read(ColumnId position, Type stored, Type wanted) {
    const bool fits = IsWidening(stored, wanted) && KeepsValues(stored, wanted);
    return fits ? MakeCast(MakeColumn(position, stored), wanted) : nullptr;
  }

  // Binding for the old type simplifies again what it had simplified, such as a cast to that type.
  ExprPtr ForOldType(const ExprPtr& expr) const {
    bool fits = true;
    const auto type_of = [&](const Expr& each) {
      return each.column == column_ ? old_type_ : each.type;
    };
    return expr == nullptr ? nullptr : Rebound(expr, type_of, fits);
  }

  bool IsSame(const ExprPtr& expr, const ExprPtr& stored, const ExprPtr& widened) const {
    const ExprPtr old = ForOldType(expr);
    return SameExpr(old, stored) || SameExpr(old, ForOldType(widened));
  }

  bool IsSame(const State& state, const State& stored, const State& widened) const {
    if (state.name != stored.name || state.options != stored.options ||
        state.args.size() != stored.args.size()) {
      return false;
    }
    for (size_t i = 0; i < state.args.size(); ++i) {
      if (!IsSame(state.args[i], stored.args[i], widened.args[i])) return false;
      if (IsTiedToTypes(state) && state.args[i]->type != stored.args[i]->type) return false;
    }
    return IsSame(state.filter, stored.filter, widened.filter);
  }

  const Rollup& stored_;
  const Rollup& widened_;
  const ColumnId column_;
  const Type old_type_;
};

}  // namespace

bool IsWidening(Type from, Type to) {
  if (from == to || (from == TypeId::kDate && to == TypeId::kTimestamp)) return true;
  if (IsFloat(from)) return to == TypeId::kDouble;
  if (!IsNumber(from)) return false;
  if (IsInteger(to)) return IsInteger(from) && to.id() > from.id();
  if (IsFloat(to)) return IsInteger(from) && WholeDigitsOf(from) <= (to == TypeId::kReal ? 6 : 15);
  return to.id() == TypeId::kDecimal && to.scale() >= from.scale() &&
         WholeDigitsOf(to) >= WholeDigitsOf(from);
}

std::optional<RetypedRollup> RetypeRollup(const Rollup& rollup, const Table& table, ColumnId column,
                                          Type from) {
  const Type to = table.columns[PositionOf(table, column)].stored.type;
  const std::optional<Rollup> widened =
      ReadsColumn(rollup, column) ? WithWiderColumn(rollup, column, from, to) : rollup;
  if (!widened) return std::nullopt;
  if (rollup.source == nullptr) return RetypedRollup{*widened};

  Rollup rebound = RebindRollup(*rollup.source, table);
  for (const RollupSource::Column& known : rollup.source->columns) {
    const bool is_dropped = PositionOf(table, known.id) == table.columns.size();
    if (is_dropped && ReadsColumn(rebound, known.id)) return std::nullopt;
  }
  const StoredColumnFinder finder(rollup, *widened, column, from);
  std::vector<ExprPtr> values;
  for (const Rollup::Key& key : rebound.keys) values.push_back(finder.FindKey(key.expr));
  for (const auto& stored : rebound.states) values.push_back(finder.FindState(stored.state));
  if (!finder.HasSameWhere(rebound.where) || std::ranges::count(values, nullptr) > 0) {
    return std::nullopt;
  }

  // The binder numbers keys and states by their positions.
  const auto position_of = [&](ColumnId stored) {
    const auto reads_it = [&](const ExprPtr& value) {
      return ColumnsOf(*value) == std::vector{stored};
    };
    return static_cast<ColumnId>(std::ranges::find_if(values, reads_it) - values.begin());
  };
  rebound.id = rollup.id;
  rebound.name = rollup.name;
  rebound.replaced = rollup.replaced;
  rebound.layout = rollup.layout;
  for (ColumnId& key : rebound.layout.cluster_by) key = position_of(key);
  std::erase(rebound.layout.cluster_by, values.size());
  bool is_in_place = values.size() == rollup.keys.size() + rollup.states.size();
  for (ColumnId id = 0; id < values.size(); ++id) is_in_place &= position_of(id) == id;
  if (is_in_place) values.clear();
  return RetypedRollup{std::move(rebound), std::move(values)};
}

}  // namespace quern::internal
