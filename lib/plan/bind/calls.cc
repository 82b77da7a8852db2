// Calls of scalar functions and aggregates.
#include <algorithm>
#include <array>

#include "function/foreign_names.h"
#include "function/scalars/registry.h"
#include "plan/bind/expression.h"
#include "plan/bind/parameter_types.h"
#include "plan/bind/plan_walks.h"

namespace quern::internal::bind {
namespace {

bool ComparesRows(const sql::Call& call) {
  return call.args.size() > 1 && call.args[0].AsRow() != nullptr && IsComparison(call.name);
}

bool ComparesArguments(std::string_view name) {
  static constexpr auto kSearches =
      std::to_array<std::string_view>({"nullif", "contains", "list_contains", "list_has",
                                       "array_contains", "list_position", "array_position"});
  return IsComparison(name) || std::ranges::find(kSearches, name) != kSearches.end();
}

constexpr auto kLambdaFunctionNames =
    std::to_array<std::string_view>({"list_transform", "list_filter", "list_reduce"});

bool IsLambdaFunction(std::string_view name) {
  return std::ranges::count(kLambdaFunctionNames, name) > 0;
}

[[noreturn]] void FailToFindFunction(std::string_view name) {
  std::vector<std::string> known = ScalarNames();
  for (std::string& other : AggregateNames()) known.push_back(std::move(other));
  for (std::string& other : BinderFunctionNames()) known.push_back(std::move(other));
  known.insert(known.end(), kLambdaFunctionNames.begin(), kLambdaFunctionNames.end());
  throw UnknownName(kUndefinedFunction, "there is no function ", Quoted(name),
                    FunctionSuggestion(name, known));
}

// SQL would compute such an aggregate in the outer query.
bool UsesOnlyOuterColumns(const AggregateCall& call, const Scope& scope) {
  const ColumnSet outer = scope.outer != nullptr ? scope.outer->AllColumns() : ColumnSet();
  const auto is_covered = [&](const ExprPtr& arg) { return arg == nullptr || outer.Covers(*arg); };
  return std::ranges::any_of(call.args, [&](const ExprPtr& arg) { return outer.UsedBy(*arg); }) &&
         std::ranges::all_of(call.args, is_covered) && is_covered(call.filter);
}

// Equal for rows that are not distinct, and never NULL.
ExprPtr RowAsBytes(std::span<const ExprPtr> fields) {
  std::vector<ExprPtr> keys;
  for (const ExprPtr& field : fields) {
    keys.insert(keys.end(), {field, BooleanConstant(false), BooleanConstant(false)});
  }
  return MakeCall("$order_key", std::move(keys));
}

}  // namespace

bool IsComparison(std::string_view name) {
  static constexpr std::array<std::string_view, 8> kComparisons = {
      "=", "<>", "<", "<=", ">", ">=", "in", "is_distinct"};
  return std::ranges::find(kComparisons, name) != kComparisons.end();
}

bool IsBuiltInFunction(std::string_view name) {
  constexpr std::string_view kOthers[] = {"now",          "today",         "current_timestamp",
                                          "current_date", "unnest",        "grouping",
                                          "grouping_id",  "current_tenant"};
  return IsScalar(name) || IsAggregate(name) || IsWindowFunction(name) || IsLambdaFunction(name) ||
         std::ranges::count(kOthers, name) > 0;
}

ExprPtr ExpressionBinder::BindCall(const sql::Call& call) {
  const bool is_scalar = IsScalar(call.name);
  if (!is_scalar && !IsBuiltInFunction(call.name)) {
    if (const auto* overloads = binding_.FindMacro(call.name))
      return BindMacroCall(call, *overloads);
    if (!call.named_args.empty()) FailToFindFunction(call.name);
  }
  if (!call.named_args.empty()) {
    Invalid(call.name, " is not a macro, so it takes no argument by name, such as ",
            Quoted(call.named_args[0].name));
  }
  if (call.clauses != nullptr && call.clauses->over) return BindWindowCall(call);
  if (ComparesRows(call)) return BindRowComparison(call);
  if (call.clauses == nullptr && is_scalar) return BindScalar(call);
  if (call.clauses == nullptr && IsLambdaFunction(call.name)) return BindLambdaCall(call);
  if (IsAggregate(call.name)) return BindAggregateCall(call);
  if (call.clauses == nullptr && call.name == "unnest") return BindUnnest(call);
  if (call.clauses == nullptr && (call.name == "grouping" || call.name == "grouping_id"))
    return BindGrouping(call);
  return BindOtherCall(call);
}

ExprPtr ExpressionBinder::BindScalar(const sql::Call& call) {
  if (IsAggregate(call.name)) {
    // A set operation is a scalar of two sets, and an aggregate of one set and perhaps a size.
    const std::span<const sql::Expr> given = call.args;
    const ExprPtr second = given.size() == 2 ? BindEach(given.last(1))[0] : nullptr;
    if (second == nullptr || IsInteger(second->type)) return BindAggregateCall(call);
    return Call(call.name, {BindEach(given.first(1))[0], second});
  }
  std::vector<ExprPtr> args = BindEach(call.args);
  if (call.name == "and" || call.name == "or" || call.name == "not") {
    for (ExprPtr& arg : args) {
      if (IsInteger(arg->type)) arg = AsCondition(arg, call.name);
    }
  }
  if (call.name == "age" && args.size() == 1)
    args.insert(args.begin(), MakeCast(binding_.Now(), TypeId::kDate));
  if (ComparesArguments(call.name)) ReadLiteralsAsReals(call.args, args);
  const bool truncates = call.name == "/" && binding_.environment().options().integer_division &&
                         std::ranges::all_of(args, [](const ExprPtr& arg) {
                           return IsInteger(arg->type) || arg->type == TypeId::kNull;
                         });
  return Call(truncates ? "//" : std::string_view(call.name), std::move(args));
}

ExprPtr ExpressionBinder::Call(std::string_view name, std::vector<ExprPtr> args) {
  if (ParameterTypes* types = binding_.environment().parameter_types()) {
    types->ExpectArguments(name, args);
  }
  if ((clause_.allowed & kAggregates) == 0 || std::ranges::none_of(args, &Expr::is_call)) {
    return MakeCall(name, std::move(args));
  }
  ExprPtr call = MakeCall(name, args);
  // One that is held elsewhere is just a part of an argument.
  if (call->is_call() && call->args != args && call.use_count() == 1) {
    deferred_.written_calls[call.get()] = {call, std::string(name), std::move(args)};
  }
  return call;
}

// The clock, a host's function, or a mistake.
ExprPtr ExpressionBinder::BindOtherCall(const sql::Call& call) {
  const std::string& name = call.name;
  if (call.clauses != nullptr && !IsWindowFunction(name)) {
    if (!IsScalar(name) && !IsLambdaFunction(name)) FailToFindFunction(name);
    Invalid(name, " is not an aggregate, so it takes no DISTINCT, ORDER BY or FILTER");
  }
  std::vector<ExprPtr> args;
  try {
    args = BindEach(call.args);
  } catch (const UnknownName& error) {
    // Another database's function may take what is no expression here, such as a bare unit of time.
    const std::string advice = FunctionSuggestion(name);
    const bool has_advice =
        std::string_view(error.what()).find("; write it like") != std::string_view::npos;
    if (advice.empty() || has_advice) throw;
    throw UnknownName(CauseOf(error), error.what(), ". ", Quoted(name), " is not built in", advice);
  }
  if (args.empty() && (name == "now" || name == "current_timestamp")) return binding_.Now();
  if (args.empty() && name == "current_tenant") return binding_.Tenant();
  if (args.empty() && (name == "today" || name == "current_date"))
    return MakeCast(binding_.Now(), TypeId::kDate);
  if (IsWindowFunction(name)) Invalid(name, " is a window function; add OVER (...)");
  ExprPtr hosted = binding_.environment().CallHostFunction(name, args);
  if (hosted == nullptr) FailToFindFunction(name);
  if (binding_.purpose() != Binding::Purpose::kRun) {
    Invalid("the host's function ", name, " cannot be stored in a rollup or a default");
  }
  return hosted;
}

AggregateCall ExpressionBinder::BindAggregateArguments(const sql::Call& call) {
  const bool counts_rows = call.name == "count" && call.args.size() == 1 && call.args[0].AsRow();
  AggregateCall aggregate = {call.name, BindEach(counts_rows ? *call.args[0].AsRow() : call.args)};
  if (counts_rows) aggregate.args = {RowAsBytes(aggregate.args)};
  for (const ExprPtr& arg : aggregate.args) binding_.CountSteps(arg->nodes - 1);
  aggregate.in_rollup = binding_.purpose() == Binding::Purpose::kRollup;
  if (call.clauses == nullptr) return aggregate;
  aggregate.distinct = call.clauses->distinct;
  if (call.clauses->filter) aggregate.filter = AsCondition(Bind(*call.clauses->filter), "FILTER");
  for (const sql::OrderItem& item : call.clauses->order_by) {
    RefuseOrderByLiteral(item.expr);
    aggregate.order_by.push_back({Bind(item.expr), item.descending, item.nulls_first});
  }
  return aggregate;
}

ExprPtr ExpressionBinder::BindAggregateCall(const sql::Call& call) {
  Use(kAggregates, call.name);
  const Within within(*this, {"the arguments of an aggregate"});
  const AggregateCall aggregate = BindAggregateArguments(call);
  if (UsesOnlyOuterColumns(aggregate, scope_)) {
    Fail(ErrorCode::kUnsupported, call.name,
         " uses only columns of the query around its own; compute it there, in a subquery of FROM");
  }
  return deferred_.aggregates.emplace_back(BindAggregate(
      aggregate, [&](State state) { return deferred_.NeedState(binding_, std::move(state)); }));
}

ExprPtr ExpressionBinder::BindGrouping(const sql::Call& call) {
  constexpr size_t kMostKeys = 63;
  Use(kAggregates, call.name);
  if (call.args.empty() || call.args.size() > kMostKeys)
    Invalid("grouping takes 1 to ", kMostKeys, " keys of GROUP BY");
  const Within within(*this, {"the arguments of grouping"});
  std::vector<ExprPtr> keys = BindEach(call.args);
  const ColumnId id = binding_.AddColumn("grouping()", TypeId::kBigInt);
  deferred_.groupings.push_back({id, std::move(keys)});
  return binding_.Reference(id);
}

ExprPtr ExpressionBinder::BindUnnest(const sql::Call& call) {
  Use(kUnnests, call.name);
  const Within within(*this, {"the argument of unnest", kAggregates | kWindows});
  if (call.args.size() != 1) Invalid("unnest takes one list");
  Computed elements = ElementsOf(binding_, Bind(call.args[0]));
  for (const Computed& known : deferred_.unnests) {
    if (SameExpr(known.expr, elements.expr)) return binding_.Reference(known.id);
  }
  return binding_.Reference(deferred_.unnests.emplace_back(std::move(elements)).id);
}

Computed ElementsOf(Binding& binding, ExprPtr list) {
  if (list->type == TypeId::kNull) list = NullConstant(TypeId::kList);
  if (list->type.id() != TypeId::kList) Invalid("unnest takes a list, not ", list->type);
  return {binding.AddColumn("unnest", list->type.element()), std::move(list)};
}

}  // namespace quern::internal::bind
