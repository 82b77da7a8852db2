// Calls that take a lambda, and the names of its parameters.
#include <algorithm>
#include <ranges>

#include "column/number.h"
#include "function/lambda.h"
#include "plan/bind/expression.h"

namespace quern::internal::bind {
namespace {

// A type for the result so far that also holds what the body makes of it. A DECIMAL would otherwise
// gain a digit with each element, and each multiplication would add to its scale.
Type WiderAccumulator(Type accumulator, Type body) {
  const std::optional<Type> common = CommonType(accumulator, body);
  if (!common) {
    Invalid("the lambda of list_reduce gives ", body, " from ", accumulator,
            "; give an initial value of the type that it should give");
  }
  if (*common == accumulator || common->id() != TypeId::kDecimal) return *common;
  if (accumulator.precision() == kMaxDecimalDigits) return TypeId::kDouble;
  return Type::Decimal(kMaxDecimalDigits, common->scale());
}

}  // namespace

ExprPtr ExpressionBinder::BindLambdaCall(const sql::Call& call) {
  const bool reduces = call.name == "list_reduce";
  const sql::Lambda* written = call.args.size() > 1 ? call.args[1].As<sql::Lambda>() : nullptr;
  if (written == nullptr || call.args.size() > (reduces ? 3 : 2)) {
    Invalid(call.name, " takes a list and a lambda, as in ", call.name,
            reduces ? "(l, lambda a, b: a + b)" : "(l, lambda x: x > 0)");
  }
  ExprPtr list = Bind(call.args[0]);
  if (list->type == TypeId::kNull) list = NullConstant(TypeId::kList);
  if (list->type.id() != TypeId::kList) {
    Invalid(call.name, " takes a list, not ", list->type,
            list->type == TypeId::kJson ? "; cast an array to JSON[]" : "");
  }
  const Type element = list->type.element();
  if (!reduces) {
    Lambda lambda = BindLambda(*written, call.name, {element, TypeId::kBigInt});
    if (call.name == "list_transform") return MakeListTransform(std::move(list), lambda);
    lambda.body = AsCondition(lambda.body, "the lambda of list_filter");
    return MakeListFilter(std::move(list), lambda);
  }

  ExprPtr initial = call.args.size() > 2 ? Bind(call.args[2]) : nullptr;
  Type accumulator = initial != nullptr && initial->type != TypeId::kNull ? initial->type : element;
  while (true) {
    Lambda lambda = BindLambda(*written, call.name, {accumulator, element, TypeId::kBigInt});
    const Type wider = WiderAccumulator(accumulator, lambda.body->type);
    if (wider == std::exchange(accumulator, wider)) {
      lambda.body = MakeCast(lambda.body, accumulator);
      if (initial != nullptr) initial = MakeCast(initial, accumulator);
      return MakeListReduce(std::move(list), lambda, std::move(initial));
    }
  }
}

Lambda ExpressionBinder::BindLambda(const sql::Lambda& written, std::string_view function,
                                    std::initializer_list<Type> types) {
  // The last parameter, the element's position, may be left out.
  const std::vector<std::string>& names = written.parameters;
  if (names.size() > types.size() || names.size() + 1 < types.size()) {
    Invalid("the lambda of ", function, " has ", types.size() - 1, " or ", types.size(),
            " parameters, not ", names.size());
  }
  Lambda lambda;
  for (const Type type : types) {
    lambda.parameters.push_back(binding_.Reference(binding_.AddColumn("parameter", type)));
  }
  for (size_t i = 0; i < names.size(); ++i) {
    lambda_parameters_.push_back({names[i], lambda.parameters[i], clause_.name});
  }
  lambda.body = Bind(*written.body);
  lambda_parameters_.resize(lambda_parameters_.size() - names.size());
  binding_.CountSteps(lambda.body->nodes);
  return lambda;
}

ExprPtr ExpressionBinder::FindLambdaParameter(const sql::ColumnName& name) const {
  const std::string& first = name.table.empty() ? name.column : name.table;
  for (const LambdaParameter& parameter : std::views::reverse(lambda_parameters_)) {
    if (!SameName(parameter.name, first)) continue;
    if (!name.table.empty() && parameter.value->type != TypeId::kJson) continue;
    if (parameter.clause != clause_.name) {
      Invalid("the lambda's parameter ", Quoted(first), " cannot be in ", clause_.name);
    }
    return name.table.empty() ? parameter.value : JsonMember(parameter.value, name.column);
  }
  return nullptr;
}

}  // namespace quern::internal::bind
