// Three-valued logic, and choosing among values.
#include <algorithm>

#include "column/interval.h"
#include "column/number.h"
#include "function/call.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

bool IsTruthConstant(const Expr& expr, bool truth) {
  return expr.is_constant() && expr.constant == Datum::Boolean(truth);
}

ExprPtr FitConnective(ScalarCall& call) {
  const bool deciding = call.name == "or";
  std::vector<ExprPtr> terms;
  terms.reserve(call.args.size());
  for (ExprPtr& arg : call.args) {
    if (IsTruthConstant(*arg, deciding)) return arg;
    if (arg->Calls(call.name)) {
      terms.insert(terms.end(), arg->args.begin(), arg->args.end());
    } else if (!IsTruthConstant(*arg, !deciding)) {
      terms.push_back(std::move(arg));
    }
  }
  if (terms.empty()) return MakeConstant(Datum::Boolean(!deciding));
  if (terms.size() == 1) return terms[0];
  call.args = std::move(terms);
  return call.Total(TypeId::kBoolean, nullptr);
}

ExprPtr FitNot(ScalarCall& call) {
  // Every type is totally ordered, NaN included.
  constexpr std::pair<std::string_view, std::string_view> kOpposites[] = {
      {"=", "<>"}, {"<", ">="}, {">", "<="}};
  const Expr& operand = *call.args[0];
  if (operand.Calls("not")) return operand.args[0];
  for (const auto& [one, other] : kOpposites) {
    if (operand.Calls(one)) return MakeCall(other, operand.args);
    if (operand.Calls(other)) return MakeCall(one, operand.args);
  }
  return call.Total(TypeId::kBoolean,
                    RowKernel(TypeId::kBoolean, [](int64_t truth) { return truth == 0; }));
}

Vector FindNulls(Type type, std::span<const Vector> args, size_t rows) {
  if (args[0].nulls() == nullptr) return Vector::Constant(Datum::Boolean(false), rows);
  Vector out = Vector::Flat(type, rows);
  for (size_t r = 0; r < rows; ++r) out.mutable_values<int64_t>()[r] = args[0].IsNull(r);
  return out;
}

ExprPtr FitCase(ScalarCall& call) {
  std::vector<ExprPtr> given = std::move(call.args);
  if (given.size() % 2 == 0) given.push_back(MakeNull(TypeId::kNull));
  std::vector<ExprPtr> results;
  for (size_t i = 1; i < given.size(); i += 2) results.push_back(given[i]);
  results.push_back(given.back());
  const Type type = Unify(results, "CASE");

  call.args.clear();
  size_t branch = 0;
  for (; branch + 1 < results.size(); ++branch) {
    ExprPtr condition = MakeImplicitCast(given[2 * branch], TypeId::kBoolean);
    if (condition == nullptr) {
      Fail(ErrorCode::kInvalid, "a condition of CASE is ", given[2 * branch]->type,
           ", not BOOLEAN; compare it with something");
    }
    if (IsTruthConstant(*condition, true)) break;
    if (!condition->is_constant()) {
      call.args.insert(call.args.end(), {std::move(condition), results[branch]});
    }
  }
  if (call.args.empty()) return results[branch];
  call.args.push_back(results[branch]);
  return call.Total(type, nullptr);
}

ExprPtr FitCoalesce(ScalarCall& call) {
  const Type type = Unify(call.args, "coalesce");
  std::erase_if(call.args, [](const ExprPtr& arg) { return IsNullConstant(*arg); });
  if (call.args.empty()) return MakeNull(type);
  if (call.args.size() == 1 || call.args[0]->is_constant()) return call.args[0];
  return call.Total(type, nullptr);
}

// Not CASE, which would compute its first argument twice, and double in size when nested.
Vector NullIfEqual(std::span<const Vector> args, size_t rows, const Context&) {
  const Vector values = args[0].Flatten();
  Vector out = Vector::Flat(values.type(), rows);
  std::copy_n(values.values<char>(), rows * WidthOf(out.type()), out.mutable_values<char>());
  if (PhysicalOf(out.type()) == Physical::kBytes) out.Retain(values);
  WithPhysical(out.type(), [&]<typename T>(T) {
    const auto equal = [is_interval = out.type() == TypeId::kInterval](T a, T b) {
      if constexpr (std::is_same_v<T, Int128>) {
        if (is_interval) return IntervalLength(a) == IntervalLength(b);
      }
      return Equal(a, b);
    };
    for (size_t r = 0; r < rows; ++r) {
      if (values.IsNull(r) || (!args[1].IsNull(r) && equal(values.At<T>(r), args[1].At<T>(r)))) {
        out.SetNull(r);
      }
    }
  });
  return out;
}

ExprPtr FitNullIf(ScalarCall& call) {
  if (call.type(0) == TypeId::kReal) CompareAsReals(call.args);
  if (IsExactNumber(call.type(0)) && call.type(1) == TypeId::kReal && call.args[0]->deterministic) {
    // The first argument is rounded to be compared, but must come back with all of its digits.
    return MakeCall("case", {MakeCall("=", call.args), MakeNull(call.type(0)), call.args[0]});
  }
  const Type own = IsTextConstant(*call.args[0]) ? Type() : call.type(0);
  if (call.args[1]->is_constant() && ConvertsImplicitly(*call.args[1], own)) {
    call.args[1] = MakeImplicitCast(call.args[1], own);
  }
  const Type type = Unify(call.args, "nullif");
  return MakeCast(call.Total(type, NullIfEqual), own == TypeId::kNull ? type : own);
}

// NULLs are passed over.
ExprPtr FitGreatestOrLeast(ScalarCall& call) {
  const Type type = Unify(call.args, call.name);
  const bool greatest = call.name == "greatest";
  return call.Total(type, [=](std::span<const Vector> args, size_t rows, const Context&) {
    Vector out = Vector::Flat(type, rows);
    WithPhysical(type, [&]<typename T>(T) {
      for (size_t r = 0; r < rows; ++r) {
        std::optional<T> best;
        for (const Vector& arg : args) {
          if (arg.IsNull(r)) continue;
          const T value = arg.At<T>(r);
          if (!best || (greatest ? Less(*best, value) : Less(value, *best))) best = value;
        }
        best ? static_cast<void>(out.mutable_values<T>()[r] = *best) : out.SetNull(r);
      }
    });
    if (PhysicalOf(type) == Physical::kBytes) {
      for (const Vector& arg : args) out.Retain(arg);
    }
    return out;
  });
}

}  // namespace

Scalars LogicScalars() {
  using namespace sql_types;
  return {
      Scalar("and", {kBoolean}, FitConnective).Variadic(),
      Scalar("or", {kBoolean}, FitConnective).Variadic(),
      Scalar("not", {kBoolean}, FitNot),
      Scalar("is_null", {kAny}, kBoolean, FindNulls, /*can_fail=*/false),
      Scalar("case", {kAny, kAny}, FitCase).Variadic(),
      Scalar("if", {kBoolean, kAny, kAny},
             [](ScalarCall& call) { return MakeCall("case", std::move(call.args)); }),
      Scalar("coalesce", {kAny, kAny}, FitCoalesce).Variadic(),
      Alias("ifnull", "coalesce"),
      // NULL for a row for which its argument fails.
      Scalar("$try", {kAny}, [](ScalarCall& call) { return call.Total(call.type(0), nullptr); }),
      Scalar("nullif", {kAny, kAny}, FitNullIf),
      Scalar("greatest", {kAny, kAny}, FitGreatestOrLeast).Variadic(),
      Scalar("least", {kAny, kAny}, FitGreatestOrLeast).Variadic(),
      Scalar(
          "typeof", {kAny},
          [](ScalarCall& call) { return MakeConstant(Datum::Varchar(call.type(0).ToString())); }),
      Partial("error", {kVarchar}, TypeId::kNull,
              [](std::string_view message) -> int64_t { Fail(ErrorCode::kData, Quoted(message)); }),
  };
}

}  // namespace quern::internal
