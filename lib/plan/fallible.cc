#include "plan/fallible.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/stack.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

constexpr std::string_view kPrefilterName = "$prefilter";

bool ShiftsTimeByConstant(const Expr& call) {
  return IsTime(call.type) && call.args.size() == 2 && IsTime(call.args[0]->type) &&
         call.args[1]->is_constant() && !call.function->from_host;
}

}  // namespace

bool MayFailOnData(const Expr& expr) {
  if (!expr.can_fail) return false;
  CheckStack();
  return (expr.function->can_fail && !ShiftsTimeByConstant(expr)) ||
         std::ranges::any_of(expr.args, [](const ExprPtr& arg) { return MayFailOnData(*arg); });
}

bool MayFailOnText(const Expr& expr) {
  if (!expr.can_fail) return false;
  CheckStack();
  return std::ranges::any_of(expr.args, [&](const ExprPtr& arg) {
    const bool is_text = arg->type == TypeId::kVarchar || arg->type == TypeId::kJson;
    return (expr.function->can_fail && is_text && !arg->is_constant()) || MayFailOnText(*arg);
  });
}

bool MayFailBeyondArithmetic(const Expr& expr) {
  if (!expr.can_fail) return false;
  CheckStack();
  constexpr auto kArithmetic = std::to_array<std::string_view>({"+", "-", "*", "negate", "abs"});
  const bool is_exempt =
      std::ranges::count(kArithmetic, expr.function->name) > 0 || ShiftsTimeByConstant(expr);
  return (expr.function->can_fail && !is_exempt) ||
         std::ranges::any_of(expr.args,
                             [](const ExprPtr& arg) { return MayFailBeyondArithmetic(*arg); });
}

ExprPtr MakePrefilter(const ExprPtr& condition) {
  // The first argument is the condition's text, which tells prefilters apart and shows in EXPLAIN.
  // The columns follow.
  const std::vector<ColumnId> ids = ColumnsOf(*condition);
  std::vector<ExprPtr> args(ids.size() + 1);
  const ExprPtr of_args = Rewrite(condition, [&](const ExprPtr& part) -> ExprPtr {
    if (!part->is_column()) return nullptr;
    const size_t position = std::ranges::lower_bound(ids, part->column) - ids.begin() + 1;
    args[position] = part;
    return MakeColumn(position, part->type);
  });
  args[0] = MakeConstant(
      Datum::Varchar(ToSql(*of_args, [](ColumnId position) { return Concat("#", position); })));

  const auto kernel = [of_args](std::span<const Vector> values, size_t rows,
                                const Context& context) {
    try {
      return Evaluate(*of_args, {{values.begin(), values.end()}, rows}, context);
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) throw;
      return Vector::Constant(Datum::Boolean(true), rows);
    }
  };
  return MakeHostCall({.name = std::string(kPrefilterName), .kernel = kernel, .can_fail = false},
                      TypeId::kBoolean, std::move(args));
}

bool IsPrefilter(const Expr& condition) { return condition.Calls(kPrefilterName); }

}  // namespace quern::internal
