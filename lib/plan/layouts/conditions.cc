#include "plan/layouts/conditions.h"

#include <algorithm>

#include "base/sandbox.h"
#include "base/stack.h"
#include "column/number.h"
#include "function/call.h"
#include "function/evaluate.h"
#include "function/value_ranges.h"
#include "plan/layouts/monotonicity.h"

namespace quern::internal {
namespace {

// Splitting repeats an expression's conditions, so larger expressions are left whole.
constexpr uint32_t kMostNodesSplit = 1000;
constexpr uint32_t kDeepestConditionSplit = 8;

// Stands for the expression that a condition compares with constants.
constexpr ColumnId kSubjectColumn = 0xFFFF'FFFE;

ExprPtr TruthConstant(bool truth) { return MakeConstant(Datum::Boolean(truth)); }

bool IsTruth(const Expr& expr, bool truth) {
  return expr.is_constant() && expr.constant == Datum::Boolean(truth);
}

ExprPtr Junction(bool needs_all, std::vector<ExprPtr> parts) {
  if (parts.size() == 1) return parts[0];
  if (parts.empty()) return TruthConstant(needs_all);
  return MakeCall(needs_all ? "and" : "or", std::move(parts));
}

bool HasOutcome(const Expr& constant, ExprOutcome outcome) {
  switch (outcome) {
    case ExprOutcome::kTrue:
      return IsTruth(constant, true);
    case ExprOutcome::kFalse:
      return IsTruth(constant, false);
    case ExprOutcome::kNotTrue:
      return !IsTruth(constant, true);
    default:
      return constant.constant.is_null() == (outcome == ExprOutcome::kNull);
  }
}

// Whether the call is NULL just where one of its arguments is.
bool PropagatesNulls(const Expr& call) {
  if (call.Calls("cast")) return call.args[0]->type != TypeId::kJson;
  if (call.Calls("in")) {
    return std::ranges::all_of(std::span(call.args).subspan(1), [](const ExprPtr& candidate) {
      return candidate->is_constant() && !candidate->constant.is_null();
    });
  }
  return call.function->monotone ||
         CallsAny(call,
                  {"=",     "<>",    "<",     "<=",    ">",        ">=",       "not",      "like",
                   "ilike", "+",     "-",     "*",     "negate",   "abs",      "round",    "floor",
                   "ceil",  "lower", "upper", "epoch", "epoch_ms", "epoch_us", "date_diff"});
}

// Null if the call's arguments do not tell where it is NULL.
ExprPtr WhereNullByArguments(const Expr& call, ExprOutcome outcome) {
  const bool divides = CallsAny(call, {"/", "//", "%"}) && IsNumber(call.args[1]->type);
  if (!divides && !PropagatesNulls(call)) return nullptr;
  const bool not_null = outcome == ExprOutcome::kNotNull;
  std::vector<ExprPtr> parts;
  for (const ExprPtr& arg : call.args) parts.push_back(Where(arg, outcome));
  if (divides) {
    const ExprPtr is_zero = MakeCall("=", {call.args[1], MakeConstant(Datum::BigInt(0))});
    parts.push_back(Where(is_zero, not_null ? ExprOutcome::kFalse : ExprOutcome::kTrue));
  }
  return Junction(not_null, std::move(parts));
}

// Null unless the call is AND, OR, NOT or IS NULL.
ExprPtr WhereOfLogic(const Expr& call, ExprOutcome outcome) {
  using enum ExprOutcome;
  const bool tests_null = outcome == kNull || outcome == kNotNull;
  if (call.Calls("is_null")) {
    if (tests_null) return TruthConstant(outcome == kNotNull);
    return Where(call.args[0], outcome == kTrue ? kNull : kNotNull);
  }
  const auto is_null = [](const ExprPtr& arg) { return IsNullConstant(*arg); };
  if (outcome == kNotNull && call.Calls("or") && std::ranges::any_of(call.args, is_null)) {
    return WhereOfLogic(call, kTrue);  // `c OR NULL` is never false.
  }
  if (tests_null) return nullptr;
  if (call.Calls("not")) {
    const ExprPtr& operand = call.args[0];
    if (outcome != kNotTrue) return Where(operand, outcome == kTrue ? kFalse : kTrue);
    return Junction(false, {Where(operand, kTrue), Where(operand, kNull)});
  }
  if (!CallsAny(call, {"and", "or"})) return nullptr;
  std::vector<ExprPtr> parts;
  for (const ExprPtr& arg : call.args) parts.push_back(Where(arg, outcome));
  return Junction(call.Calls("and") == (outcome == kTrue), std::move(parts));
}

// Turns `millis / 1000.0 <= 0.1` into `millis < 101`. Null unless the call compares arithmetic on
// one integer column with a constant.
ExprPtr SolvedForColumn(const ExprPtr& test) {
  if (!CallsAny(*test, {"<", "<=", ">", ">="}) || !test->args[1]->is_constant() || test->can_fail) {
    return nullptr;
  }
  const ExprPtr* column = test->args.data();
  while (column != nullptr && CallsAny(**column, {"cast", "+", "-", "*", "/", "negate"})) {
    column = VaryingArgument(**column);
  }
  if (column == nullptr || column == test->args.data() || !(*column)->is_column() ||
      !IsInteger((*column)->type) || !TrendOf(test->args[0], *column)) {
    return nullptr;
  }
  const auto constant = [&](Int128 value) {
    return MakeConstant(Datum::Of((*column)->type, static_cast<int64_t>(value)));
  };
  const ExprPtr of_batch = RenumberColumns(test, [](ColumnId) -> ColumnId { return 0; });
  const auto holds_for = [&](Int128 value) {
    const Batch row = {{Vector::Constant(constant(value)->constant, 1)}, 1};
    return !SelectRows(*of_batch, row, ContextOfThread()).empty();
  };
  auto [low, high] = RangeOf((*column)->type);
  const bool holds_below = holds_for(low);
  if (holds_for(high) == holds_below) return nullptr;
  while (high - low > 1) {
    const Int128 middle = low + (high - low) / 2;
    (holds_for(middle) == holds_below ? low : high) = middle;
  }
  return MakeCall(holds_below ? "<" : ">=", {*column, constant(high)});
}

ExprPtr WhereOfBranches(std::span<const Branch> branches, ExprOutcome outcome) {
  std::vector<ExprPtr> any;
  bool always = true;
  for (const auto& [condition, value] : branches) {
    const ExprPtr wanted = Where(value, outcome);
    const bool follows = Implies(Conjuncts(condition), wanted);
    always = always && follows;
    any.push_back(follows ? condition : Junction(true, {condition, wanted}));
  }
  return always ? TruthConstant(true) : Junction(false, std::move(any));
}

// The arguments of a CASE that gives the same as the call; none if it is not such a choice.
std::vector<ExprPtr> AsCaseArguments(const Expr& call) {
  if (call.Calls("case")) {
    std::vector<ExprPtr> args = call.args;
    while (args.back()->Calls("case")) {
      const ExprPtr otherwise = std::move(args.back());
      args.pop_back();
      args.insert(args.end(), otherwise->args.begin(), otherwise->args.end());
    }
    return args;
  }
  if (call.Calls("nullif")) return {MakeCall("=", call.args), MakeNull(call.type), call.args[0]};
  if (!call.Calls("coalesce")) return {};
  std::vector<ExprPtr> args;
  for (const ExprPtr& arg : std::span(call.args).first(call.args.size() - 1)) {
    args.insert(args.end(), {MakeCall("not", {MakeCall("is_null", {arg})}), arg});
  }
  args.push_back(call.args.back());
  return args;
}

std::vector<Branch> BranchesOfCase(std::span<const ExprPtr> args) {
  std::vector<Branch> branches;
  Conjunction earlier_fail;
  for (size_t i = 0; i + 1 < args.size(); i += 2) {
    if (args[i]->depth > kDeepestConditionSplit) return {};
    const Conjunction own = Conjuncts(Where(args[i], ExprOutcome::kTrue));
    Conjunction all = earlier_fail;
    // Earlier conditions stay in front of one that can fail, since they may guard it.
    if (!args[i]->can_fail) std::erase_if(all, [&](auto& other) { return Implies(own, other); });
    all.insert(all.end(), own.begin(), own.end());
    branches.push_back({Junction(true, std::move(all)), args[i + 1]});
    earlier_fail.push_back(Where(args[i], ExprOutcome::kNotTrue));
  }
  branches.push_back({Junction(true, std::move(earlier_fail)), args.back()});
  return branches;
}

// What the condition's first test compares with constants, or else that test itself.
const ExprPtr& SubjectOf(const ExprPtr& condition) {
  const ExprPtr* test = &condition;
  while (CallsAny(**test, {"and", "or", "not"})) test = (*test)->args.data();
  const bool compares = CallsAny(**test, {"=", "<>", "<", "<=", ">", ">=", "in", "is_null"});
  return compares ? (*test)->args[0] : *test;
}

// The values of `subject` for which the condition is true, if it depends on nothing else.
std::optional<ValueRanges> RangesOfSubject(ExprPtr condition, const ExprPtr& subject) {
  if (!SameExpr(SubjectOf(condition), subject)) return std::nullopt;
  if (!subject->is_column()) {
    condition = Rewrite(condition, [&](const ExprPtr& part) {
      return SameExpr(part, subject) ? MakeColumn(kSubjectColumn, part->type) : nullptr;
    });
  }
  std::optional<ValueRanges> values = RangesOf(*condition);
  if (!values || PhysicalOf(subject->type) != Physical::kInt) return values;
  // No integer lies between 100 and 101, so x <= 100 and x < 101 get the same edge.
  for (ValueRange& range : values->ranges) {
    for (ValueEdge* edge : {&range.from, &range.to}) {
      if (edge->side != ValueEdge::Side::kAfter || edge->value.as<int64_t>() == INT64_MAX) continue;
      *edge = {ValueEdge::Side::kBefore,
               Datum::Of(edge->value.type(), edge->value.as<int64_t>() + 1)};
    }
  }
  return values;
}

// The values that `subject` can have where the conditions hold. Nothing if they do not limit it.
std::optional<ValueRanges> ValuesLeftBy(std::span<const ExprPtr> conditions,
                                        const ExprPtr& subject) {
  std::optional<ValueRanges> possible;
  for (const ExprPtr& condition : conditions) {
    if (const auto ranges = RangesOfSubject(condition, subject)) {
      possible = possible ? possible->Intersect(*ranges) : ranges;
    }
  }
  return possible;
}

// Whether the premise alone implies the conclusion, other than by ranges of values.
bool PremiseImplies(const ExprPtr& premise, const ExprPtr& conclusion) {
  if (premise->Calls("or")) {
    return std::ranges::all_of(
        premise->args, [&](const ExprPtr& part) { return Implies(Conjuncts(part), conclusion); });
  }
  if (!conclusion->Calls("not") || !conclusion->args[0]->Calls("is_null")) return false;
  return std::ranges::any_of(Conjuncts(Where(premise, ExprOutcome::kNotNull)),
                             [&](const ExprPtr& part) { return SameExpr(part, conclusion); });
}

}  // namespace

bool CallsAny(const Expr& expr, std::initializer_list<std::string_view> names) {
  return expr.is_call() && std::ranges::find(names, expr.function->name) != names.end();
}

const ExprPtr* VaryingArgument(const Expr& call) {
  const ExprPtr* varying = nullptr;
  for (const ExprPtr& argument : call.args) {
    if (argument->is_constant()) continue;
    if (varying != nullptr) return nullptr;
    varying = &argument;
  }
  return varying;
}

ExprPtr ReplacePart(const ExprPtr& expr, const ExprPtr& part, const ExprPtr& replacement) {
  return Rewrite(expr,
                 [&](const ExprPtr& each) { return SameExpr(each, part) ? replacement : nullptr; });
}

ExprPtr Where(const ExprPtr& expr, ExprOutcome outcome) {
  using enum ExprOutcome;
  CheckStack();
  if (expr->is_constant()) return TruthConstant(HasOutcome(*expr, outcome));
  if (expr->is_call()) {
    if (ExprPtr resolved = WhereOfLogic(*expr, outcome)) return resolved;
    if (outcome == kNull || outcome == kNotNull) {
      if (ExprPtr resolved = WhereNullByArguments(*expr, outcome)) return resolved;
    }
    if (const ExprPtr solved = SolvedForColumn(expr)) return Where(solved, outcome);
    const std::vector<Branch> branches = BranchesOf(expr);
    if (!branches.empty()) return WhereOfBranches(branches, outcome);
  }
  if (expr->Calls("is_distinct") && expr->args[1]->is_constant() && outcome != kNull &&
      outcome != kNotNull && expr->args[0]->type != TypeId::kInterval) {
    return Where(MakeCall("=", expr->args), outcome == kTrue ? kNotTrue : kTrue);
  }
  switch (outcome) {
    case kTrue:
      return expr;
    case kFalse:
      return MakeCall("not", {expr});
    case kNotTrue:
      return Junction(false, {MakeCall("not", {expr}), Where(expr, kNull)});
    case kNull:
      return MakeCall("is_null", {expr});
    default:
      return MakeCall("not", {MakeCall("is_null", {expr})});
  }
}

std::vector<Branch> BranchesOf(const ExprPtr& expr) {
  CheckStack();
  if (!expr->is_call() || !expr->deterministic || expr->nodes > kMostNodesSplit) return {};
  if (const std::vector<ExprPtr> args = AsCaseArguments(*expr); !args.empty()) {
    return BranchesOfCase(args);
  }
  // A function of one choice is a choice among its results.
  const ExprPtr* argument = VaryingArgument(*expr);
  if (argument == nullptr || CallsAny(*expr, {"and", "or", "not", "is_null"})) return {};
  std::vector<Branch> branches =
      (*argument)->type == TypeId::kBoolean ? TruthBranchesOf(*argument) : BranchesOf(*argument);
  for (Branch& branch : branches) branch.value = ReplacePart(expr, *argument, branch.value);
  return branches;
}

std::vector<Branch> TruthBranchesOf(const ExprPtr& condition) {
  if (condition->depth > kDeepestConditionSplit) return {};
  return {{Where(condition, ExprOutcome::kTrue), TruthConstant(true)},
          {Where(condition, ExprOutcome::kFalse), TruthConstant(false)},
          {Where(condition, ExprOutcome::kNull), MakeNull(TypeId::kBoolean)}};
}

State MoveCaseToFilter(State state) {
  if (state.kind->sees_nulls || state.merges) return state;
  for (ExprPtr& arg : state.args) {
    while (true) {
      std::vector<Branch> branches = BranchesOf(arg);
      std::erase_if(branches, [](const Branch& branch) { return IsNullConstant(*branch.value); });
      const auto differs = [&](const Branch& each) {
        return !SameExpr(each.value, branches[0].value);
      };
      if (branches.empty() || std::ranges::any_of(branches, differs)) break;
      std::vector<ExprPtr> any;
      for (const Branch& branch : branches) any.push_back(branch.condition);
      state.filter = MakeConjunction({state.filter, Junction(false, std::move(any))});
      arg = branches[0].value;
    }
  }
  return state;
}

bool Equivalent(const ExprPtr& a, const ExprPtr& b) {
  CheckStack();
  if (!a->is_call() || !b->is_call()) return SameExpr(a, b);
  if (a->type != b->type || a->nodes != b->nodes) return false;
  const auto has = [&](std::string_view one, std::string_view other) {
    return (a->Calls(one) && b->Calls(other)) || (a->Calls(other) && b->Calls(one));
  };
  const bool same_function = a->function->name == b->function->name;
  if (same_function && std::ranges::equal(a->args, b->args, Equivalent)) return true;
  const bool commutes = same_function ? CallsAny(*a, {"+", "*", "=", "<>", "and", "or"})
                                      : has("<", ">") || has("<=", ">=");
  return commutes && a->args.size() == 2 && b->args.size() == 2 &&
         SameExpr(a->args[0], b->args[1]) && SameExpr(a->args[1], b->args[0]);
}

bool Implies(std::span<const ExprPtr> premises, const ExprPtr& conclusion) {
  CheckStack();
  if (IsTruth(*conclusion, true)) return true;
  if (premises.empty() || !conclusion->deterministic) return false;
  const auto states_it = [&](const ExprPtr& premise) { return Equivalent(premise, conclusion); };
  if (std::ranges::any_of(premises, states_it)) return true;
  const auto implied = [&](const ExprPtr& part) { return Implies(premises, part); };
  if (conclusion->Calls("and")) return std::ranges::all_of(conclusion->args, implied);

  const ExprPtr& subject = SubjectOf(conclusion);
  if (const std::optional<ValueRanges> possible = ValuesLeftBy(premises, subject)) {
    const std::optional<ValueRanges> allowed = RangesOfSubject(conclusion, subject);
    if (allowed && allowed->Covers(*possible)) return true;
  }
  // Trying the parts of both sides can take exponential time, so deep conditions are not tried.
  if (conclusion->depth > kDeepestConditionSplit) return false;
  if (conclusion->Calls("or") && std::ranges::any_of(conclusion->args, implied)) return true;
  return std::ranges::any_of(premises, [&](const ExprPtr& premise) {
    return premise->depth <= kDeepestConditionSplit && PremiseImplies(premise, conclusion);
  });
}

bool Contradict(std::span<const ExprPtr> conditions) {
  return std::ranges::any_of(conditions, [&](const ExprPtr& condition) {
    if (condition->is_constant()) return !IsTruth(*condition, true);
    const std::optional<ValueRanges> possible = ValuesLeftBy(conditions, SubjectOf(condition));
    return possible && ValueRanges().Covers(*possible);
  });
}

}  // namespace quern::internal
