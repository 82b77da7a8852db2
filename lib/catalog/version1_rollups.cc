#include "catalog/version1_rollups.h"

#include <algorithm>

#include "base/stack.h"
#include "catalog/layouts.h"
#include "column/interval.h"
#include "column/number.h"
#include "function/call.h"

namespace quern::internal {
namespace {

// Gives each call to `change`, after its arguments. `change` returns null to leave it as it is.
ExprPtr ChangeCalls(const ExprPtr& expr, absl::FunctionRef<ExprPtr(const Expr&)> change) {
  CheckStack();
  if (expr == nullptr || !expr->is_call()) return expr;
  const ExprPtr call = Rewrite(expr, [&](const ExprPtr& part) {
    return part == expr ? nullptr : ChangeCalls(part, change);
  });
  const ExprPtr changed = call->is_call() ? change(*call) : nullptr;
  return changed == nullptr || SameExpr(changed, call) ? call : changed;
}

bool IsKnownValue(const Expr& expr) { return expr.is_constant() && !expr.constant.is_null(); }

// A bucket of months started on the 1st, whatever the day of its origin.
ExprPtr BucketFromTheFirst(const Expr& call) {
  if (call.args.size() != 3) return nullptr;
  const Expr& width = *call.args[0];
  const Expr& origin = *call.args[2];
  if (!IsKnownValue(width) || UnpackInterval(width.constant.as<Int128>()).months == 0 ||
      !IsKnownValue(origin) || origin.type != TypeId::kTimestamp) {
    return nullptr;
  }
  const int64_t first = TimeGrain{.months = 1}.Floor(origin.constant.as<int64_t>());
  return RemakeCall(call.function->name, call.type,
                    {call.args[0], call.args[1], MakeConstant(Datum::Timestamp(first))});
}

Type InnermostType(Type type) {
  return type.id() == TypeId::kList ? InnermostType(type.element()) : type;
}

Type WithTimestamps(Type type) {
  return type.id() == TypeId::kList ? Type::List(WithTimestamps(type.element()))
                                    : Type(TypeId::kTimestamp);
}

// Text with an offset gave the date in UTC.
ExprPtr DateInUtc(const Expr& call, CastMode mode) {
  const Type from = InnermostType(call.args[0]->type);
  const bool is_text = from == TypeId::kVarchar || from == TypeId::kJson;
  if (!is_text || InnermostType(call.type) != TypeId::kDate) return nullptr;
  return MakeCast(MakeCast(call.args[0], WithTimestamps(call.type), mode), call.type, mode);
}

// %Y took a year of fewer than four digits, as %-Y does.
ExprPtr ParseWithShortYears(const Expr& call) {
  if (!IsKnownValue(*call.args[1]) || call.args[1]->type != TypeId::kVarchar) return nullptr;
  const auto format = call.args[1]->constant.as<std::string_view>();
  std::string loose;
  for (size_t at = 0; at < format.size();) {
    const size_t length = format[at] != '%' ? 1 : format.substr(at).starts_with("%-") ? 3 : 2;
    const std::string_view field = format.substr(at, length);
    const char letter = length > 1 ? field.back() : '\0';
    loose += letter == 'Y'                    ? "%-Y"
             : letter == 'F' || letter == 'x' ? "%-Y-%m-%d"
             : letter == 'c'                  ? "%-Y-%m-%d %H:%M:%S"
                                              : field;
    at += length;
  }
  return RemakeCall(call.function->name, call.type,
                    {call.args[0], MakeConstant(Datum::Varchar(loose))});
}

ExprPtr AsVersion1Computed(const Expr& call) {
  if (call.Calls("time_bucket")) return BucketFromTheFirst(call);
  if (call.Calls("strptime") || call.Calls("try_strptime")) return ParseWithShortYears(call);
  const std::optional<CastMode> mode = ModeOfCast(call.function->name);
  return mode ? DateInUtc(call, *mode) : nullptr;
}

// The constant as a BIGINT, or as a DECIMAL with the fewest places. Null if neither holds it.
ExprPtr ShortestExactNumber(const ExprPtr& constant) {
  constexpr int kDigits = 18;
  for (int places = 0; places <= kDigits; ++places) {
    const Type type = places == 0 ? Type(TypeId::kBigInt) : Type::Decimal(kDigits, places);
    ExprPtr exact = MakeCast(constant, type, CastMode::kTry);
    if (SameExpr(MakeCast(exact, constant->type, CastMode::kTry), constant)) return exact;
  }
  return nullptr;
}

// The quotient of the exact numbers behind the operands, or null. An operand that is a DOUBLE
// counts if it comes from a type that `sees_through` accepts.
ExprPtr ExactQuotient(const Expr& call, bool (*sees_through)(Type)) {
  if (!call.Calls("/")) return nullptr;
  std::vector<ExprPtr> operands;
  for (const ExprPtr& given : call.args) {
    const bool is_double = given->type == TypeId::kDouble;
    if (!is_double && !IsExactNumber(given->type)) return nullptr;
    const ExprPtr exact = IsKnownValue(*given)                ? ShortestExactNumber(given)
                          : is_double && given->Calls("cast") ? given->args[0]
                                                              : given;
    if (exact == nullptr || (is_double && !sees_through(exact->type))) return nullptr;
    operands.push_back(exact);
  }
  return MakeCall("/", std::move(operands));
}

// Version 1 turned the operands of every division into doubles.
ExprPtr CorrectedQuotient(const Expr& call) {
  return ExactQuotient(call, [](Type type) { return IsExactNumber(type); });
}

// Whether it calls a function that now rounds some values the other way.
bool RoundsDifferently(const ExprPtr& expr) {
  CheckStack();
  if (expr == nullptr || !expr->is_call()) return false;
  const std::vector<ExprPtr>& args = expr->args;
  if ((expr->Calls("round") || expr->Calls("trunc")) && args.size() == 2 && IsFloat(expr->type)) {
    return true;
  }
  const auto is_exact = [](const ExprPtr& arg) { return IsExactNumber(arg->type); };
  if ((expr->Calls("printf") || expr->Calls("format")) && std::ranges::any_of(args, is_exact)) {
    return true;
  }
  return std::ranges::any_of(args, RoundsDifferently);
}

void ChangeInputs(Rollup& rollup, absl::FunctionRef<ExprPtr(const Expr&)> change) {
  const auto changed = [&](const ExprPtr& input) { return ChangeCalls(input, change); };
  rollup.where = changed(rollup.where);
  for (Rollup::Key& key : rollup.keys) key.expr = changed(key.expr);
  for (Rollup::StoredState& stored : rollup.states) {
    stored.state = RewriteState(stored.state, changed);
  }
}

}  // namespace

void UpgradeVersion1Rollup(Rollup& rollup) {
  ChangeInputs(rollup, AsVersion1Computed);
  const std::vector<ExprPtr> inputs = InputsOf(rollup);
  ChangeInputs(rollup, CorrectedQuotient);
  // Version 1 put -0.0 and 0.0 in one row.
  const auto merged_zeros = [](const Rollup::Key& key) { return IsFloat(key.expr->type); };
  rollup.outdated = !std::ranges::equal(inputs, InputsOf(rollup), SameExpr) ||
                    std::ranges::any_of(inputs, RoundsDifferently) ||
                    std::ranges::any_of(rollup.keys, merged_zeros);
  // Outputs are computed on reading, so they only need today's form.
  for (Rollup::Output& output : rollup.outputs) {
    output.expr = ChangeCalls(output.expr, CorrectedQuotient);
  }
}

ExprPtr WithVersion1Quotients(const ExprPtr& expr) {
  return ChangeCalls(expr, [](const Expr& call) {
    return ExactQuotient(call, [](Type type) { return IsInteger(type); });
  });
}

}  // namespace quern::internal
