#include "plan/layouts/monotonicity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/stack.h"
#include "column/interval.h"
#include "function/call.h"
#include "plan/layouts/conditions.h"

namespace quern::internal {
namespace {

using MaybeTrend = std::optional<Trend>;

ExprPtr TruncatedTo(std::string_view unit, ExprPtr time) {
  return MakeCall("date_trunc", {MakeConstant(Datum::Varchar(unit)), std::move(time)});
}

MaybeTrend Reversed(MaybeTrend trend) {
  return trend ? MaybeTrend(static_cast<Trend>(-static_cast<int>(*trend))) : trend;
}

MaybeTrend TrendOfSum(MaybeTrend a, MaybeTrend b) {
  if (a == Trend::kConstant) return b;
  return b == Trend::kConstant || a == b ? a : std::nullopt;
}

// Of a constant that is a finite number; 0 for anything else.
int SignOfFactor(const ExprPtr& factor) {
  if (!factor->is_constant() || !IsNumber(factor->type) || factor->constant.is_null()) return 0;
  const auto value = MakeCast(factor, TypeId::kDouble)->constant.as<double>();
  return !std::isfinite(value) || value == 0 ? 0 : value > 0 ? 1 : -1;
}

bool AddsMonths(const Expr& call) {
  const Expr& by = *call.args[1];
  return by.type == TypeId::kInterval &&
         (!by.is_constant() || UnpackInterval(by.constant.as<Int128>()).months != 0);
}

// The unit within which a part of a time, such as its hour, only rises.
std::string_view CycleOfPart(const Expr& call) {
  if (!IsTime(call.args[0]->type)) return "";
  if (call.Calls("cast") && call.type == TypeId::kTime) return "day";
  if (CallsAny(call, {"second", "millisecond", "microsecond"})) return "minute";
  if (CallsAny(call, {"month", "quarter", "dayofyear"})) return "year";
  return call.Calls("minute") ? "hour"
         : call.Calls("hour") ? "day"
         : call.Calls("day")  ? "month"
                              : "";
}

// How many characters at the start of its text decide the call, if it is of that kind.
std::optional<int64_t> LengthOfPrefixRead(const Expr& call) {
  const Expr& last = *call.args.back();
  if (!last.is_constant()) return std::nullopt;
  if (CallsAny(call, {"like", "starts_with"}) && call.args.size() == 2) {
    const auto pattern = last.constant.as<std::string_view>();
    if (call.Calls("starts_with")) return std::ssize(pattern);
    if (pattern.empty() || pattern.find('%') != pattern.size() - 1) return std::nullopt;
    return std::ssize(pattern) - 1;
  }
  const bool from_start = call.Calls("left") || (call.Calls("substring") && call.args.size() == 3 &&
                                                 call.args[1]->is_constant() &&
                                                 call.args[1]->constant.as<int64_t>() == 1);
  return from_start ? std::optional(last.constant.as<int64_t>()) : std::nullopt;
}

// The unit of time that decides a call such as left(CAST(time AS VARCHAR), 7), if any.
std::string_view UnitOfTextPrefix(const Expr& call) {
  const Expr& text = *call.args[0];
  if (!text.Calls("cast") || !IsTime(text.args[0]->type)) return "";
  const int64_t length = LengthOfPrefixRead(call).value_or(-1);
  constexpr std::pair<std::string_view, std::string_view> kPrefixes[] = {
      {"2026-", "year"},          {"2026-01-", "month"},           {"2026-01-31 ", "day"},
      {"2026-01-31 08:", "hour"}, {"2026-01-31 08:30:", "minute"},
  };
  for (const auto& [prefix, unit] : kPrefixes) {
    if (length >= 0 && length <= std::ssize(prefix)) return unit;
  }
  return "";
}

// Finds trends over all values of the variable or, if it may collect witnesses, over any range at
// whose ends each witness has the same value.
class TrendFinder {
 public:
  TrendFinder(const ExprPtr& variable, std::vector<ExprPtr>* witnesses)
      : variable_(variable), witnesses_(witnesses) {}

  MaybeTrend Find(const ExprPtr& expr) {
    CheckStack();
    if (expr->is_constant()) return Trend::kConstant;
    if (SameExpr(expr, variable_)) return Trend::kRising;
    if (!expr->is_call() || !expr->deterministic) return std::nullopt;
    if (std::ranges::any_of(expr->args, [](const ExprPtr& arg) { return IsNullConstant(*arg); })) {
      return FindByArguments(*expr);
    }
    return FindForCall(expr);
  }

  // Adds what it takes for `expr` to be constant.
  bool Pin(const ExprPtr& expr) { return Pin(expr, Find(expr)); }

 private:
  bool Pin(const ExprPtr& witness, MaybeTrend trend) {
    if (!trend || witnesses_ == nullptr) return false;
    if (trend != Trend::kConstant) witnesses_->push_back(witness);
    return true;
  }

  MaybeTrend FindForCall(const ExprPtr& expr) {
    const Expr& call = *expr;
    const ExprPtr* varying = VaryingArgument(call);
    if (varying != nullptr && KeepsOrder(call, **varying)) return Find(*varying);
    if (call.Calls("negate")) return Reversed(Find(call.args[0]));
    if (call.Calls("-") && call.args[1]->Calls("%") && SignOfFactor(call.args[1]->args[1]) != 0 &&
        SameExpr(call.args[0], call.args[1]->args[0])) {
      return Find(call.args[0]);  // x - x % k rounds x to a multiple of k.
    }
    if (CallsAny(call, {"+", "-"}) && !AddsMonths(call)) {
      return FindForPair(call, call.args[0], call.args[1], call.Calls("-"));
    }
    if (call.Calls("date_diff") || (call.Calls("date_sub") && !CountsMonths(call))) {
      return FindForPair(call, call.args[2], call.args[1], true);
    }
    if (varying != nullptr && IsNumber(call.type) && CallsAny(call, {"*", "/", "//"})) {
      const bool is_first = varying == call.args.data();
      const int sign = is_first || call.Calls("*") ? SignOfFactor(call.args[is_first ? 1 : 0]) : 0;
      if (sign != 0) return sign > 0 ? Find(*varying) : Reversed(Find(*varying));
    }
    if (witnesses_ == nullptr) return std::nullopt;
    // From here on the variable is a time, and so never NULL.
    if (call.Calls("coalesce") && SameExpr(call.args[0], variable_)) return Trend::kRising;
    if (CallsAny(call, {"+", "-"}) && IsTime(call.type) &&
        call.args[1]->type == TypeId::kInterval) {
      // Adding months can map several days to one, so it keeps order only within a day.
      const MaybeTrend trend = Find(call.args[0]);
      return Pin(TruncatedTo("day", call.args[0]), trend) && Pin(call.args[1]) ? trend
                                                                               : std::nullopt;
    }
    return varying != nullptr ? FindWithinSteps(expr, *varying) : FindByArguments(call);
  }

  // For functions that have a trend only between steps, which the witnesses then rule out.
  MaybeTrend FindWithinSteps(const ExprPtr& expr, const ExprPtr& argument) {
    const Expr& call = *expr;
    if (const std::string_view unit = UnitOfTextPrefix(call); !unit.empty()) {
      return ConstantIf(Pin(TruncatedTo(unit, argument->args[0])));
    }
    const MaybeTrend trend = Find(argument);
    if (!trend || trend == Trend::kConstant) return trend;
    const auto given = [&](const ExprPtr& witness, MaybeTrend result) {
      Pin(witness, trend);
      return result;
    };
    const bool is_first = argument == call.args[0];
    if (CallsAny(call, {"<", "<=", ">", ">="})) return given(expr, Trend::kConstant);
    if (CallsAny(call, {"=", "<>"})) {
      Pin(MakeCall("<", call.args), trend);
      return given(MakeCall("<=", call.args), Trend::kConstant);
    }
    if (call.Calls("%") && is_first && SignOfFactor(call.args[1]) != 0) {
      return given(MakeCall("//", call.args), trend);
    }
    if (CallsAny(call, {"greatest", "least"})) return trend;
    if (call.Calls("date_sub")) {
      return given(TruncatedTo("day", argument),
                   argument == call.args[2] ? trend : Reversed(trend));
    }
    if (CallsAny(call, {"to_local", "from_local"}) && is_first) {
      // Within a week a zone's offset changes at most once, so equal ends rule a change out.
      Pin(TruncatedTo("week", argument), trend);
      return given(MakeCall("-", {expr, argument}), trend);
    }
    if (const std::string_view cycle = CycleOfPart(call); !cycle.empty()) {
      return given(TruncatedTo(cycle, argument), trend);
    }
    const std::optional<TimeGrain>& grain = call.function->grain;
    const bool has_unit = grain && TimeGrain::Named(grain->ToString()) == grain;
    return given(has_unit ? TruncatedTo(grain->ToString(), argument) : argument, Trend::kConstant);
  }

  // Of `a + b`, or `a - b`, or a call that changes as they do.
  MaybeTrend FindForPair(const Expr& call, const ExprPtr& a, const ExprPtr& b, bool subtracts) {
    const MaybeTrend first = Find(a);
    const MaybeTrend second = Find(b);
    if (!first || !second) return std::nullopt;
    const auto is_finite = [](const ExprPtr& operand) {
      return !operand->is_constant() || !IsFloat(operand->type) ||
             std::isfinite(operand->constant.as<double>());
    };
    const MaybeTrend sum = TrendOfSum(first, subtracts ? Reversed(second) : second);
    const bool sums_intervals = call.type == TypeId::kInterval && !IsTime(a->type);
    if (sum && is_finite(a) && is_finite(b) && !sums_intervals) return sum;
    return ConstantIf(Pin(a, first) && Pin(b, second));
  }

  // Any function is constant where its arguments are.
  MaybeTrend FindByArguments(const Expr& call) {
    return ConstantIf(std::ranges::all_of(call.args, [&](const ExprPtr& arg) { return Pin(arg); }));
  }

  static MaybeTrend ConstantIf(bool is_constant) {
    return is_constant ? MaybeTrend(Trend::kConstant) : std::nullopt;
  }

  static bool CountsMonths(const Expr& call) {
    return TimeGrain::Named(call.args[0]->constant.as<std::string_view>())->months != 0;
  }

  // Whether the call never falls as `argument`, its only one that varies, rises.
  static bool KeepsOrder(const Expr& call, const Expr& argument) {
    if (call.function->monotone || call.function->is_bucket) return true;
    if (&argument != call.args[0].get()) return false;
    if (argument.type == TypeId::kInterval) {
      // A difference of times has no months, and so orders by its days and by its length alike.
      const bool is_difference = argument.Calls("-") && IsTime(argument.args[0]->type);
      return is_difference && CallsAny(call, {"epoch", "epoch_ms", "epoch_us", "day"});
    }
    if (!IsNumber(argument.type)) return false;
    if (call.Calls("cast")) return IsNumber(call.type);
    return CallsAny(call, {"floor", "ceil", "round", "trunc", "to_timestamp", "epoch_ms"}) ||
           (call.Calls("make_timestamp") && call.args.size() == 1);
  }

  const ExprPtr& variable_;
  std::vector<ExprPtr>* const witnesses_;
};

// The longest of a day, an hour and a minute on whose edges the time `expr` always lies.
std::string_view UnitOfEdges(const Expr& expr) {
  int64_t offset = 0;
  const Expr* start = &expr;
  while (CallsAny(*start, {"+", "-"}) && start->type == TypeId::kTimestamp &&
         start->args[1]->is_constant() && !start->args[1]->constant.is_null()) {
    offset = std::gcd(offset, UnpackInterval(start->args[1]->constant.as<Int128>()).micros);
    start = start->args[0].get();
  }
  if (!start->is_call() || !start->function->is_bucket || !start->function->grain->zone.empty()) {
    return "";
  }
  const TimeGrain& grain = *start->function->grain;
  const int64_t step = std::gcd(offset, std::gcd(grain.micros, grain.origin));
  return step % kMicrosPerDay == 0      ? "day"
         : step % kMicrosPerHour == 0   ? "hour"
         : step % kMicrosPerMinute == 0 ? "minute"
                                        : "";
}

}  // namespace

std::optional<Trend> TrendOf(const ExprPtr& expr, const ExprPtr& variable) {
  return TrendFinder(variable, nullptr).Find(expr);
}

std::optional<std::vector<ExprPtr>> WitnessesOfConstancy(const ExprPtr& expr, const ExprPtr& time) {
  std::vector<ExprPtr> witnesses;
  if (!TrendFinder(time, &witnesses).Pin(expr)) return std::nullopt;
  return witnesses;
}

ExprPtr LiftChoice(const ExprPtr& expr, ColumnId time) {
  constexpr size_t kMostNodesLifted = 20'000;
  ExprPtr choice;
  Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (choice != nullptr) return part;
    if (part == expr || !part->Calls("case")) return nullptr;
    bool can_move = true;
    for (size_t i = 0; i + 1 < part->args.size(); i += 2) can_move &= !part->args[i]->can_fail;
    if (can_move && ColumnsOf(*part) != std::vector{time}) choice = part;
    return part;
  });
  if (choice == nullptr || expr->nodes * choice->args.size() > kMostNodesLifted) return expr;
  std::vector<ExprPtr> args = choice->args;
  for (size_t i = 0; i < args.size(); ++i) {
    if (i % 2 == 1 || i + 1 == args.size()) args[i] = ReplacePart(expr, choice, args[i]);
  }
  return MakeCall("case", std::move(args));
}

ExprPtr CoarsenTime(const ExprPtr& expr, ColumnId time) {
  return Rewrite(expr, [&](const ExprPtr& call) -> ExprPtr {
    const auto found = std::ranges::find_if(call->args, [&](const ExprPtr& arg) {
      return arg->is_column() && arg->column == time && arg->type == TypeId::kTimestamp;
    });
    if (found == call->args.end()) return nullptr;
    const size_t position = found - call->args.begin();
    std::string unit;
    if (call->Calls("date_diff")) {
      unit = TimeGrain::Named(call->args[0]->constant.as<std::string_view>())->ToString();
      if (unit == "week") unit = "day";  // date_diff counts weeks as seven edges of days.
    } else if (position == 0 ? CallsAny(*call, {"<", ">="}) : CallsAny(*call, {">", "<="})) {
      unit = UnitOfEdges(*call->args[1 - position]);
    }
    if (unit.empty()) return nullptr;
    std::vector<ExprPtr> args = call->args;
    args[position] = TruncatedTo(unit, *found);
    return MakeCall(call->function->name, std::move(args));
  });
}

}  // namespace quern::internal
