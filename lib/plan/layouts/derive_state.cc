#include "plan/layouts/derive_state.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/stack.h"
#include "column/number.h"
#include "function/call.h"
#include "plan/layouts/monotonicity.h"

namespace quern::internal {
namespace {

// Limits of the search for stored FILTERs that add up to a wanted one.
constexpr int kDeepestFilterSearch = 4;
constexpr int kMostFilterSearchSteps = 200;
constexpr uint32_t kMostNodesSearched = 100;
// Larger arguments are used only as they are stored.
constexpr uint32_t kMostNodesDerived = 1000;
// Nested choices multiply both the ways to try and the size of the result.
constexpr int kMostPartsTried = 2000;
constexpr uint32_t kMostNodesInShare = 20'000;

ExprPtr ZeroOf(Type type) { return MakeCast(MakeConstant(Datum::BigInt(0)), type); }

bool IsZeroConstant(const ExprPtr& expr) {
  return expr->is_constant() && IsNumber(expr->type) &&
         expr->constant == ZeroOf(expr->type)->constant;
}

ExprPtr IsPresent(ExprPtr value) {
  return MakeCall("not", {MakeCall("is_null", {std::move(value)})});
}

ExprPtr OnlyIf(ExprPtr condition, ExprPtr value) {
  if (condition == nullptr || value == nullptr) return nullptr;
  ExprPtr otherwise = MakeNull(value->type);
  return MakeCall("case", {std::move(condition), std::move(value), std::move(otherwise)});
}

ExprPtr NullAsZero(const ExprPtr& sum) { return MakeCall("coalesce", {sum, ZeroOf(sum->type)}); }

Type SumTypeOf(const Expr& value) {
  return IsFloat(value.type) ? Type(TypeId::kDouble)
                             : Type::Decimal(kMaxDecimalDigits, value.type.scale());
}

// Adds sums, of which those that are NULL have seen no rows.
ExprPtr AddSums(std::vector<ExprPtr> sums, Type type) {
  std::erase_if(sums, [](const ExprPtr& sum) { return IsNullConstant(*sum); });
  if (sums.size() <= 1) return sums.empty() ? MakeNull(type) : sums[0];
  ExprPtr total = NullAsZero(sums[0]);
  for (const ExprPtr& sum : std::span(sums).subspan(1)) {
    total = MakeCall("+", {total, NullAsZero(sum)});
  }
  return OnlyIf(IsPresent(MakeCall("coalesce", std::move(sums))), MakeCast(total, type));
}

double LargestOfType(Type type) {
  return static_cast<double>(RangeOf(type).most) / static_cast<double>(kPowersOfTen[type.scale()]);
}

// An upper bound on the absolute value that an exact number would have without overflow.
double MagnitudeOf(const ExprPtr& value) {
  CheckStack();
  if (value->type == TypeId::kBoolean || IsNullConstant(*value)) return 1;
  if (!IsExactNumber(value->type)) return INFINITY;
  if (value->is_constant())
    return std::abs(MakeCast(value, TypeId::kDouble)->constant.as<double>());
  const std::vector<ExprPtr>& args = value->args;
  if (CallsAny(*value, {"cast", "negate"}) && IsNumber(args[0]->type)) return MagnitudeOf(args[0]);
  if (value->Calls("*")) return MagnitudeOf(args[0]) * MagnitudeOf(args[1]);
  if (CallsAny(*value, {"+", "-"}) && IsNumber(args[0]->type)) {
    return MagnitudeOf(args[0]) + MagnitudeOf(args[1]);
  }
  return LargestOfType(value->type);
}

bool MayOverflow(const ExprPtr& call) {
  if (!call->function->can_fail) return false;
  return !IsExactNumber(call->type) || call->type == TypeId::kUBigInt ||
         MagnitudeOf(call) >= LargestOfType(call->type);
}

void CollectFactors(const ExprPtr& value, std::vector<ExprPtr>& factors) {
  CheckStack();
  if (!value->Calls("*") || !IsNumber(value->type)) return factors.push_back(value);
  for (const ExprPtr& arg : value->args) CollectFactors(arg, factors);
}

bool IsFiniteOrVaries(const Expr& factor) {
  return !factor.is_constant() || !IsFloat(factor.type) || factor.constant.is_null() ||
         std::isfinite(factor.constant.as<double>());
}

// The two sides of an OR, or of the OR that an IN list stands for.
std::optional<std::pair<ExprPtr, ExprPtr>> AlternativesOf(const Expr& condition) {
  std::vector<ExprPtr> rest = condition.args;
  if (condition.Calls("or")) {
    rest.erase(rest.begin());
    return {{condition.args[0], rest.size() == 1 ? rest[0] : MakeCall("or", std::move(rest))}};
  }
  if (!condition.Calls("in")) return std::nullopt;
  rest.erase(rest.begin() + 1);
  return {{MakeCall("=", {condition.args[0], condition.args[1]}),
           MakeCall(rest.size() == 2 ? "=" : "in", rest)}};
}

Conjunction AllBut(Conjunction conditions, size_t position) {
  conditions.erase(conditions.begin() + static_cast<ptrdiff_t>(position));
  return conditions;
}

}  // namespace

Conjunction NormalConditions(const ExprPtr& expr, ExprOutcome outcome, const StateSource& groups) {
  if (expr == nullptr) return {};
  Conjunction parts = Conjuncts(Rewrite(Where(expr, outcome), [&](const ExprPtr& part) -> ExprPtr {
    const bool is_false = part->Calls("is_null") && part->args[0]->is_column() &&
                          groups.IsNeverNull(part->args[0]->column);
    return is_false ? MakeConstant(Datum::Boolean(false)) : nullptr;
  }));
  std::erase_if(parts, [](const ExprPtr& part) { return Implies({}, part); });
  return parts;
}

ExprPtr StateWhere(Conjunction conditions, ExprPtr stored, const State& state) {
  if (conditions.empty()) return stored;
  ExprPtr otherwise = state.name == "count" ? ZeroOf(stored->type) : MakeNull(stored->type);
  return MakeCall(
      "case", {MakeConjunction(std::move(conditions)), std::move(stored), std::move(otherwise)});
}

State MergeOfShares(const State& state, ExprPtr share) {
  // As a FILTER, the condition spares the aggregate a copy of each state.
  ExprPtr filter;
  if (share->Calls("case") && share->args.size() == 3 &&
      (IsNullConstant(*share->args[2]) ||
       (state.name == "count" && IsZeroConstant(share->args[2])))) {
    filter = share->args[0];
    share = ExprPtr(share->args[1]);
  }
  State merge = MergeOf(state, std::move(share));
  merge.filter = std::move(filter);
  return merge;
}

std::optional<State> StateDeriver::Derive(const State& wanted, Conjunction conditions) {
  const auto is_derivable = [](const ExprPtr& expr) {
    return expr == nullptr || (expr->deterministic && expr->nodes <= kMostNodesDerived);
  };
  if (wanted.merges || wanted.weight != nullptr || !is_derivable(wanted.filter) ||
      !std::ranges::all_of(wanted.args, is_derivable)) {
    return std::nullopt;
  }
  search_steps_ = 0;
  parts_tried_ = 0;
  const State state = MoveCaseToFilter(wanted);
  conditions = With(std::move(conditions), state.filter, ExprOutcome::kTrue);
  if (state.distinct) return Weighted(state, conditions);

  ExprPtr share;
  if (state.name == "count") {
    share = Count(state.args.empty() ? conditions
                                     : With(conditions, state.args[0], ExprOutcome::kNotNull));
  } else if (state.name == "sum") {
    share = Sum(state.args[0], conditions);
  } else if (state.name == "min" || state.name == "max") {
    share = Extreme(state.name == "max", state.args[0], conditions);
  } else {
    share = groups_.Stored(state, conditions);
    if (share == nullptr) return Weighted(state, conditions);
  }
  return share != nullptr ? std::optional(MergeOfShares(state, std::move(share))) : std::nullopt;
}

std::optional<State> StateDeriver::DeriveFromKeys(const State& wanted) {
  bool is_on_keys = true;
  State state = RewriteState(wanted, [&](const ExprPtr& expr) {
    ExprPtr on_keys = is_on_keys ? groups_.OnKeys(expr) : nullptr;
    is_on_keys = on_keys != nullptr;
    return is_on_keys ? on_keys : expr;
  });
  if (!is_on_keys) return std::nullopt;
  if (state.distinct || state.kind->ignores_repeats) return state;

  // Counts and sums add and multiply; any other state sees the group's row once for each event.
  ExprPtr events = Count({});
  if (state.name == "count" && !state.merges) {
    State merge = MergeOf(state, std::move(events));
    merge.filter =
        MakeConjunction({state.filter, state.args.empty() ? nullptr : IsPresent(state.args[0])});
    return merge;
  }
  if (state.name == "sum" && !state.merges && IsNumber(state.args[0]->type)) {
    ExprPtr product = MakeCall("*", {MakeCast(state.args[0], state.type()), std::move(events)});
    State merge = MergeOf(state, MakeCast(std::move(product), state.type()));
    merge.filter = state.filter;
    return merge;
  }
  state.weight = state.weight ? MakeCall("*", {state.weight, events}) : events;
  return state;
}

std::optional<State> StateDeriver::Weighted(State state, const Conjunction& conditions) {
  for (ExprPtr& arg : state.args) {
    arg = groups_.OnKeys(arg);
    if (arg == nullptr) return std::nullopt;
  }
  state.filter = Exists(conditions);
  if (state.filter == nullptr) return std::nullopt;
  if (state.distinct || state.kind->ignores_repeats) return state;
  state.weight = Count(conditions);
  return state.weight != nullptr ? std::optional(std::move(state)) : std::nullopt;
}

ExprPtr StateDeriver::Exists(const Conjunction& conditions) {
  if (search_depth_ == 0) search_steps_ = 0;
  if (ExprPtr count = Count(conditions)) return MakeCall(">", {count, ZeroOf(count->type)});
  // A sum or an extreme of x is NULL just if no event has an x. An extreme also tells of a bound.
  for (const ExprPtr& condition : conditions) {
    const bool is_null_test = condition->Calls("not") && condition->args[0]->Calls("is_null");
    if (!is_null_test && !CallsAny(*condition, {"<", "<=", ">", ">="})) continue;
    const ExprPtr& value = (is_null_test ? condition->args[0] : condition)->args[0];
    for (const std::string_view name : {"sum", "min", "max"}) {
      if (name == "sum" && !IsNumber(value->type)) continue;
      ExprPtr state = groups_.Stored(MakeState(name, {value}), conditions);
      if (state == nullptr && name != "sum") {
        state = ExtremeWithinBound(name == "max", value, conditions);
      }
      if (state != nullptr) return IsPresent(std::move(state));
    }
  }
  return nullptr;
}

ExprPtr StateDeriver::Count(const Conjunction& conditions) {
  CheckStack();
  if (Contradict(conditions)) return ZeroOf(TypeId::kBigInt);
  if (ExprPtr stored = groups_.Stored(MakeState("count", {}), conditions)) return stored;
  return FromOtherFilters(
      conditions, true, [&](const Conjunction& part) { return Count(part); },
      [](const ExprPtr& a, const ExprPtr& b, bool subtracts) {
        return IsZeroConstant(b) ? a : MakeCall(subtracts ? "-" : "+", {a, b});
      });
}

ExprPtr StateDeriver::Sum(const ExprPtr& value, const Conjunction& conditions) {
  CheckStack();
  if (++parts_tried_ > kMostPartsTried) return nullptr;
  const Type type = SumTypeOf(*value);
  if (IsNullConstant(*value) || Contradict(conditions)) return MakeNull(type);
  const State state = MakeState("sum", {value});
  if (ExprPtr stored = groups_.Stored(state, conditions)) return stored;
  if (value->type == TypeId::kBoolean) return Sum(MakeCast(value, TypeId::kInteger), conditions);
  if (const ExprPtr key = groups_.OnKeys(value)) {
    const ExprPtr events = Count(conditions);
    if (events == nullptr) return nullptr;
    if (conditions.empty() && IsZeroConstant(key)) return ZeroOf(type);
    return OnlyIf(MakeCall(">", {events, ZeroOf(events->type)}),
                  MakeCast(MakeCall("*", {MakeCast(key, type), events}), type));
  }
  if (ExprPtr sum = SumOfLinear(value, conditions)) {
    reorders_arithmetic_ |= value->type == TypeId::kReal;
    sum = MakeCast(std::move(sum), type);
    return MayOverflow(value) ? CheckedForOverflow(*value, std::move(sum)) : sum;
  }
  if (ExprPtr sum = SumOfBranches(value, conditions)) return sum;
  // Subtracting floats could lose all of a small sum's digits.
  return FromOtherFilters(
      conditions, !IsFloat(type), [&](const Conjunction& part) { return Sum(value, part); },
      [&](const ExprPtr& a, const ExprPtr& b, bool subtracts) {
        if (!subtracts) return AddSums({a, b}, type);
        return OnlyIf(Exists(With(conditions, value, ExprOutcome::kNotNull)),
                      MakeCast(MakeCall("-", {a, NullAsZero(b)}), type));
      });
}

ExprPtr StateDeriver::SumOfLinear(const ExprPtr& value, const Conjunction& conditions) {
  const std::vector<ExprPtr>& args = value->args;
  if (args.empty() || !IsNumber(args[0]->type)) return nullptr;
  if (value->Calls("*")) return SumOfProduct(value, conditions);
  if (value->Calls("cast")) {
    const Type from = args[0]->type;
    const bool rounds =
        !IsFloat(value->type) && (IsFloat(from) || value->type.scale() < from.scale());
    return rounds ? nullptr : Sum(args[0], conditions);
  }
  if (value->Calls("negate")) {
    const ExprPtr sum = Sum(args[0], conditions);
    return sum != nullptr ? MakeCall("negate", {sum}) : nullptr;
  }
  if (value->Calls("/")) {
    const ExprPtr divisor = groups_.OnKeys(args[1]);
    const ExprPtr sum = divisor != nullptr ? Sum(args[0], conditions) : nullptr;
    if (sum == nullptr || !IsFiniteOrVaries(*divisor)) return nullptr;
    ExprPtr quotient = MakeCall("/", {sum, divisor});
    return divisor->can_fail ? OnlyIf(IsPresent(sum), std::move(quotient)) : quotient;
  }
  if (!CallsAny(*value, {"+", "-"})) return nullptr;
  // An event counts only if it has both operands.
  const ExprPtr left = Sum(args[0], With(conditions, args[1], ExprOutcome::kNotNull));
  const ExprPtr right =
      left != nullptr ? Sum(args[1], With(conditions, args[0], ExprOutcome::kNotNull)) : nullptr;
  if (right == nullptr) return nullptr;
  reorders_arithmetic_ |= IsFloat(value->type);
  return MakeCall(value->function->name, {left, right});
}

ExprPtr StateDeriver::SumOfProduct(const ExprPtr& value, const Conjunction& conditions) {
  std::vector<ExprPtr> factors;
  CollectFactors(value, factors);
  std::vector<ExprPtr> of_keys;
  ExprPtr varying;
  for (const ExprPtr& factor : factors) {
    if (ExprPtr key = groups_.OnKeys(factor)) {
      if (!IsFiniteOrVaries(*key)) return nullptr;
      of_keys.push_back(std::move(key));
    } else {
      varying = varying == nullptr ? factor : MakeCall("*", {varying, factor});
    }
  }
  const ExprPtr sum = of_keys.empty() || varying == nullptr ? nullptr : Sum(varying, conditions);
  if (sum == nullptr) return nullptr;
  ExprPtr product = sum;
  for (const ExprPtr& key : of_keys) {
    reorders_arithmetic_ |= IsFloat(key->type) && !key->is_constant();
    product = MakeCall("*", {product, key});
  }
  for (const ExprPtr& inner : value->args)
    reorders_arithmetic_ |= inner->Calls("*") && MayOverflow(inner);
  const bool may_fail = std::ranges::any_of(of_keys, &Expr::can_fail);
  return may_fail ? OnlyIf(IsPresent(sum), std::move(product)) : product;
}

ExprPtr StateDeriver::SumOfBranches(const ExprPtr& value, const Conjunction& conditions) {
  const std::vector<Branch> branches = BranchesOf(value);
  if (branches.empty()) return nullptr;
  if (ExprPtr sum = SumOfBranchOnKeys(branches, conditions)) return sum;
  std::vector<ExprPtr> sums;
  bool has_unknown_zeros = false;
  for (const Branch& branch : branches) {
    ExprPtr sum = Sum(branch.value, With(conditions, branch.condition, ExprOutcome::kTrue));
    if (sum == nullptr && !IsZeroConstant(branch.value)) return nullptr;
    has_unknown_zeros |= sum == nullptr;
    if (sum != nullptr) sums.push_back(std::move(sum));
  }
  const ExprPtr total = AddSums(std::move(sums), SumTypeOf(*value));
  if (total->nodes > kMostNodesInShare) return nullptr;
  if (!has_unknown_zeros) return total;
  // Zeros add nothing, so it is enough to know whether there is any value at all.
  return OnlyIf(Exists(With(conditions, value, ExprOutcome::kNotNull)), NullAsZero(total));
}

// If the keys choose the branch, each group takes just one, and nothing need be added.
ExprPtr StateDeriver::SumOfBranchOnKeys(std::span<const Branch> branches,
                                        const Conjunction& conditions) {
  std::vector<ExprPtr> args;
  for (const Branch& branch : branches) {
    args.insert(args.end(), {groups_.OnKeys(branch.condition), nullptr});
    if (args.end()[-2] == nullptr) return nullptr;
  }
  for (size_t i = 0; i < branches.size(); ++i) {
    args[2 * i + 1] = Sum(branches[i].value, conditions);
    if (args[2 * i + 1] == nullptr) return nullptr;
  }
  args.erase(args.end() - 2);
  return MakeCall("case", std::move(args));
}

ExprPtr StateDeriver::Extreme(bool greatest, const ExprPtr& value, const Conjunction& conditions) {
  CheckStack();
  if (++parts_tried_ > kMostPartsTried) return nullptr;
  if (IsNullConstant(*value) || Contradict(conditions)) return MakeNull(value->type);
  const std::string_view pick = greatest ? "greatest" : "least";
  if (ExprPtr stored = groups_.Stored(MakeState(greatest ? "max" : "min", {value}), conditions)) {
    return stored;
  }
  if (ExprPtr key = groups_.OnKeys(value)) return OnlyIf(Exists(conditions), std::move(key));
  if (ExprPtr bounded = ExtremeWithinBound(greatest, value, conditions)) return bounded;

  if (const ExprPtr* argument = VaryingArgument(*value)) {
    const std::optional<Trend> trend = TrendOf(value, *argument);
    // NaN is the greatest float, and stays so when it is negated.
    if (trend == Trend::kRising || (trend == Trend::kFalling && !IsFloat((*argument)->type))) {
      const ExprPtr inner = Extreme(greatest == (trend == Trend::kRising), *argument, conditions);
      if (inner == nullptr) return nullptr;
      reorders_arithmetic_ |= IsNumber(value->type) && MayOverflow(value);
      return ReplacePart(value, *argument, inner);
    }
  }
  std::vector<ExprPtr> extremes;
  for (const Branch& branch :
       value->type == TypeId::kBoolean ? TruthBranchesOf(value) : BranchesOf(value)) {
    extremes.push_back(
        Extreme(greatest, branch.value, With(conditions, branch.condition, ExprOutcome::kTrue)));
    if (extremes.back() == nullptr) return nullptr;
  }
  if (!extremes.empty()) return MakeCall(pick, std::move(extremes));
  return FromOtherFilters(
      conditions, false, [&](const Conjunction& part) { return Extreme(greatest, value, part); },
      [&](const ExprPtr& a, const ExprPtr& b, bool /*subtracts*/) {
        return MakeCall(pick, {a, b});
      });
}

// The greatest x above a bound is the greatest of all, if that is above the bound.
ExprPtr StateDeriver::ExtremeWithinBound(bool greatest, const ExprPtr& value,
                                         const Conjunction& conditions) {
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Expr& bound = *conditions[i];
    if (!(greatest ? CallsAny(bound, {">", ">="}) : CallsAny(bound, {"<", "<="})) ||
        !SameExpr(bound.args[0], value) || !bound.args[1]->is_constant()) {
      continue;
    }
    const State state = MakeState(greatest ? "max" : "min", {value});
    if (const ExprPtr extreme = groups_.Stored(state, AllBut(conditions, i))) {
      return OnlyIf(MakeCall(bound.function->name, {extreme, bound.args[1]}), extreme);
    }
  }
  return nullptr;
}

ExprPtr StateDeriver::FromOtherFilters(
    const Conjunction& conditions, bool can_subtract, Share share,
    absl::FunctionRef<ExprPtr(ExprPtr, ExprPtr, bool subtracts)> combine) {
  uint64_t nodes = 0;
  for (const ExprPtr& condition : conditions) nodes += condition->nodes;
  if (search_depth_ == kDeepestFilterSearch || nodes > kMostNodesSearched) return nullptr;
  const auto from = [&](const Conjunction& first, const Conjunction& second, bool subtracts) {
    if (++search_steps_ > kMostFilterSearchSteps) return ExprPtr();
    ++search_depth_;
    const ExprPtr a = share(first);
    const ExprPtr b = a != nullptr ? share(second) : nullptr;
    ExprPtr both = b != nullptr ? combine(a, b, subtracts) : nullptr;
    --search_depth_;
    return both;
  };
  using enum ExprOutcome;
  for (size_t i = 0; i < conditions.size() && search_steps_ < kMostFilterSearchSteps; ++i) {
    const ExprPtr& condition = conditions[i];
    if (groups_.OnKeys(condition) != nullptr) continue;
    const Conjunction rest = AllBut(conditions, i);
    ExprPtr found;
    if (can_subtract) {
      // x > 100 is what is left of the events that have an x, without those where x <= 100.
      const bool is_junction = condition->Calls("or");
      found = from(is_junction ? rest : With(rest, condition, kNotNull),
                   With(rest, condition, is_junction ? kNotTrue : kFalse), true);
    }
    if (const auto sides = found == nullptr ? AlternativesOf(*condition) : std::nullopt) {
      found = from(With(rest, sides->first, kTrue),
                   With(With(rest, sides->first, kNotTrue), sides->second, kTrue), false);
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

// A sum cannot show each overflow that its events would cause, but does if their mean is too large.
ExprPtr StateDeriver::CheckedForOverflow(const Expr& value, ExprPtr sum) {
  reorders_arithmetic_ = true;
  if (!IsExactNumber(value.type)) return sum;
  const auto check = [type = value.type](std::span<const Vector> args, size_t rows,
                                         const Context&) {
    for (size_t row = 0; row < rows; ++row) {
      if (args[0].IsNull(row)) continue;
      if (RangeOf(type).Holds(args[0].At<Int128>(row) / args[1].At<int64_t>(row))) continue;
      Fail(ErrorCode::kData, "overflow: a value that is summed does not fit in ", type,
           "; compute it as a DECIMAL(38,0) or DOUBLE");
    }
    return args[0];
  };
  const Type type = sum->type;
  return MakeHostCall({.name = Concat("check_fits_", value.type), .kernel = check}, type,
                      {std::move(sum), Count({})});
}

Conjunction StateDeriver::With(Conjunction conditions, const ExprPtr& expr,
                               ExprOutcome outcome) const {
  for (ExprPtr& part : NormalConditions(expr, outcome, groups_)) {
    if (!Implies(conditions, part)) conditions.push_back(std::move(part));
  }
  return conditions;
}

}  // namespace quern::internal
