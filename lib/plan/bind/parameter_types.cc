#include "plan/bind/parameter_types.h"

#include <algorithm>

#include "column/number.h"
#include "function/evaluate.h"
#include "function/scalars/registry.h"

namespace quern::internal {
namespace {

bool IsOneOf(std::string_view function, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, function) != names.end();
}

bool IsArithmetic(std::string_view function) {
  return IsOneOf(function, {"+", "-", "*", "/", "//", "%"});
}

// The type to give an argument for which a function's overloads take these. NULL if it is unclear.
Type PreferredType(std::span<const Type> taken) {
  using namespace sql_types;
  if (taken.empty()) return {};
  if (std::ranges::all_of(taken, [&](Type type) { return type == taken[0]; })) {
    return taken[0] == kAnyList || taken[0] == kAnyExact ? Type() : taken[0];
  }
  for (const Type widest : {kDouble, kTimestamp, kVarchar}) {
    if (std::ranges::find(taken, widest) != taken.end()) return widest;
  }
  return {};
}

}  // namespace

Datum ParameterTypes::StandIn(size_t index) const {
  Type type = types_.at(index);
  if (stand_ins_ == StandIns::kNulls) return Datum::Null(type);
  if (type == TypeId::kNull) {
    type = stand_ins_ == StandIns::kUntypedAsText ? TypeId::kVarchar : TypeId::kBigInt;
  }
  if (type == TypeId::kVarchar) return Datum::Varchar("day");
  const char* text = type == TypeId::kInterval    ? "1 day"
                     : type == TypeId::kTimestamp ? "2000-01-01"
                     : type.id() == TypeId::kList ? "[1]"
                                                  : "1";
  return EvaluateConstant(*MakeCast(MakeConstant(Datum::Varchar(text)), type, CastMode::kTry));
}

ExprPtr ParameterTypes::Placeholder(size_t index) {
  ExprPtr placeholder = MakeConstant(StandIn(index));
  if (placeholder->type == TypeId::kNull) untyped_.emplace(placeholder, index);
  return placeholder;
}

void ParameterTypes::Expect(size_t index, Type type) {
  if (types_.at(index) == TypeId::kNull) types_[index] = type;
}

void ParameterTypes::Expect(ExprPtr& value, Type type) {
  const auto found = untyped_.find(value);
  if (found == untyped_.end()) return;
  const size_t index = found->second;
  Expect(index, type);
  if (types_[index] != TypeId::kNull) value = Placeholder(index);
}

void ParameterTypes::ExpectArguments(std::string_view function, std::span<ExprPtr> args) {
  // A parameter may have got its type elsewhere since its placeholder was made.
  for (ExprPtr& arg : args) Expect(arg, Type());
  if (std::ranges::none_of(args, [&](const ExprPtr& arg) { return IsUntyped(arg); })) return;

  const bool is_pair = args.size() == 2;
  const auto is_number = [](const ExprPtr& arg) {
    return IsExactNumber(arg->type) || IsFloat(arg->type);
  };
  if (IsOneOf(function, {"case", "if"})) {
    ExpectBranches(args);
  } else if (IsOneOf(function, {"=", "<>", "<", "<=", ">", ">=", "is_distinct", "in", "coalesce",
                                "ifnull", "nullif", "greatest", "least", "list_value"})) {
    std::vector<ExprPtr*> all;
    for (ExprPtr& arg : args) all.push_back(&arg);
    ExpectAlike(all);
  } else if (is_pair && IsArithmetic(function) && std::ranges::any_of(args, is_number)) {
    // An integer is as wide as the APIs pass one, so that the arithmetic does not overflow sooner.
    const Type other = (is_number(args[0]) ? args[0] : args[1])->type;
    for (ExprPtr& arg : args) Expect(arg, IsInteger(other) ? TypeId::kBigInt : other);
  } else if (is_pair && function == "||") {
    const auto is_text = [](const ExprPtr& arg) {
      return arg->type.id() != TypeId::kList && arg->type != TypeId::kBlob;
    };
    if (!std::ranges::all_of(args, is_text)) ExpectAlike(std::array{&args[0], &args[1]});
    for (ExprPtr& arg : args) Expect(arg, TypeId::kVarchar);
  } else if (is_pair && IsOneOf(function, {"list_contains", "list_has", "array_contains",
                                           "list_position", "array_position"})) {
    if (args[0]->type.id() == TypeId::kList) Expect(args[1], args[0]->type.element());
    if (args[1]->type != TypeId::kNull && IsUntyped(args[0])) {
      Expect(args[0], Type::List(args[1]->type));
    }
  } else {
    ExpectByOverloads(function, args);
  }
}

void ParameterTypes::ExpectAlike(std::span<ExprPtr* const> values) {
  Type common;
  for (const ExprPtr* value : values) common = CommonType(common, (*value)->type).value_or(common);
  for (ExprPtr* value : values) Expect(*value, common);
}

// The arguments are a condition, its result, and so on, and last the result otherwise.
void ParameterTypes::ExpectBranches(std::span<ExprPtr> args) {
  std::vector<ExprPtr*> results;
  for (size_t i = 0; i < args.size(); ++i) {
    if (i % 2 == 0 && i + 1 < args.size()) {
      Expect(args[i], TypeId::kBoolean);
    } else {
      results.push_back(&args[i]);
    }
  }
  ExpectAlike(results);
}

void ParameterTypes::ExpectByOverloads(std::string_view function, std::span<ExprPtr> args) {
  const std::vector<std::vector<Type>> overloads = ParametersOfOverloadsTaking(function, args);
  const auto is_untyped = [&](const ExprPtr& arg) { return IsUntyped(arg); };
  if (overloads.empty() || (IsArithmetic(function) && std::ranges::all_of(args, is_untyped)))
    return;
  for (size_t i = 0; i < args.size(); ++i) {
    std::vector<Type> taken;
    for (const std::vector<Type>& parameters : overloads) taken.push_back(parameters[i]);
    // What is added to a time, or taken from it, is most often a length of time.
    const bool shifts_time = IsOneOf(function, {"+", "-"}) && i == 1;
    Expect(args[i], shifts_time ? taken[0] : PreferredType(taken));
  }
}

}  // namespace quern::internal
