#include "function/scalars/registry.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "column/number.h"
#include "function/call.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

std::span<const Scalar> OverloadsOf(std::string_view name) {
  static const auto& kByName = *new auto([] {
    absl::flat_hash_map<std::string_view, std::span<const Scalar>> by_name;
    for (const Scalar& scalar : AllScalars()) {
      by_name[scalar.name] = std::ranges::equal_range(AllScalars(), scalar.name, {}, &Scalar::name);
    }
    return by_name;
  }());
  const auto found = kByName.find(name);
  if (found == kByName.end()) return {};
  const std::string_view alias_of = found->second[0].alias_of;
  return alias_of.empty() ? found->second : OverloadsOf(alias_of);
}

bool IsOperatorName(std::string_view name) {
  constexpr std::string_view kWords[] = {"and",   "or",   "not", "is_null", "is_distinct",
                                         "ilike", "like", "in",  "case",    "negate"};
  return name[0] < 'a' || name[0] > 'z' || std::ranges::count(kWords, name) > 0;
}

Type ParameterFor(const Scalar& scalar, size_t arg) {
  return scalar.param_types[std::min(arg, scalar.param_count - 1)];
}

// The type that `arg` needs for a parameter, if it can have it.
std::optional<Type> TypeAsArgument(const Expr& arg, Type parameter, bool reading_text) {
  using namespace sql_types;
  const bool is_null = arg.type == TypeId::kNull;
  if (parameter == kAny || parameter == arg.type) return arg.type;
  if (parameter == kAnyList) {
    if (arg.type.id() == TypeId::kList) return arg.type;
    return is_null ? std::optional(kAnyList) : std::nullopt;
  }
  if (parameter == kAnyExact) {
    if (IsExactNumber(arg.type)) return arg.type;
    return is_null ? std::optional(kInteger) : std::nullopt;
  }
  if (parameter == kBigInt && IsInteger(arg.type)) return arg.type;
  if (ConvertsImplicitly(arg, parameter) || (reading_text && IsTextConstant(arg))) return parameter;
  return std::nullopt;
}

bool TakesArguments(const Scalar& scalar, std::span<const ExprPtr> args, bool reading_text) {
  if (scalar.variadic ? args.size() + 1 < scalar.param_count : args.size() != scalar.param_count) {
    return false;
  }
  for (size_t i = 0; i < args.size(); ++i) {
    if (!TypeAsArgument(*args[i], ParameterFor(scalar, i), reading_text)) return false;
  }
  return true;
}

ScalarCall ConvertArguments(const Scalar& scalar, std::vector<ExprPtr> args) {
  for (size_t i = 0; i < args.size(); ++i) {
    const Type type = TypeAsArgument(*args[i], ParameterFor(scalar, i), true).value_or(Type());
    if (type != args[i]->type) args[i] = MakeImplicitCast(args[i], type);
  }
  return {scalar.name, std::move(args)};
}

ExprPtr FitOverload(const Scalar& scalar, ScalarCall call) {
  if (scalar.fit != nullptr) return scalar.fit(call);
  const auto kernel = [map = scalar.map, type = scalar.result](std::span<const Vector> args,
                                                               size_t rows, const Context&) {
    return map(type, args, rows);
  };
  return call.Finish(scalar.result, {.kernel = kernel, .can_fail = scalar.can_fail});
}

std::string SignatureOf(const Scalar& scalar) {
  std::vector<std::string> names;
  for (const Type type : scalar.params()) {
    names.push_back(type == sql_types::kAny        ? "any"
                    : type == sql_types::kAnyList  ? "list"
                    : type == sql_types::kAnyExact ? "DECIMAL"
                                                   : type.ToString());
  }
  return Concat("(", Join(names, ", "), scalar.variadic ? "...)" : ")");
}

[[noreturn]] void RefuseArguments(std::string_view name, std::span<const Scalar> overloads,
                                  std::span<const ExprPtr> args) {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> given;
  for (const ExprPtr& arg : args.first(std::min(args.size(), kMostShown))) {
    given.push_back(arg->type.ToString());
  }
  if (args.size() > kMostShown) given.emplace_back("...");
  std::vector<std::string> taken;
  for (const Scalar& scalar : overloads) taken.push_back(SignatureOf(scalar));
  Fail(ErrorCode::kInvalid, IsOperatorName(name) ? "the operator " : "the function ", name,
       " does not take (", Join(given, ", "), "); it takes ", Join(taken, " or "));
}

}  // namespace

const Scalars& AllScalars() {
  // Never destroyed, like the indexes by name: a host's global database may outlive other statics.
  static const Scalars& kAll = *new auto([] {
    Scalars all;
    // Where several overloads take quoted text, the first wins. So TIME comes after TIMESTAMP.
    for (const auto family : {
             ArithmeticScalars,   BucketScalars,        ComparisonScalars, DistributionScalars,
             EncodingScalars,     FinisherScalars,      FormattingScalars, JsonEntryScalars,
             JsonDocumentScalars, JsonScalars,          LikeScalars,       ListLambdaScalars,
             ListScalars,         LogicScalars,         MathScalars,       NumberTemplateScalars,
             RegexScalars,        RowMembershipScalars, SketchScalars,     StringScalars,
             TimeFormatScalars,   TimePartScalars,      TimeScalars,       TimeOfDayScalars,
             TimeTemplateScalars, WidthBucketScalars,
         }) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    std::ranges::stable_sort(all, {}, &Scalar::name);
    return all;
  }());
  return kAll;
}

ExprPtr MakeCall(std::string_view name, std::vector<ExprPtr> args) {
  const std::span<const Scalar> overloads = OverloadsOf(name);
  if (overloads.empty()) {
    Fail(ErrorCode::kInvalid, "there is no function ", Quoted(name),
         Suggestion(name, ScalarNames()));
  }
  for (const Scalar& scalar : overloads) {
    if (TakesArguments(scalar, args, /*reading_text=*/false)) {
      return FitOverload(scalar, ConvertArguments(scalar, std::move(args)));
    }
  }
  // What a text constant says decides which overload it is for.
  std::exception_ptr unreadable;
  for (const Scalar& scalar : overloads) {
    if (!TakesArguments(scalar, args, /*reading_text=*/true)) continue;
    ScalarCall call;
    try {
      call = ConvertArguments(scalar, args);
    } catch (const Error&) {
      if (!unreadable) unreadable = std::current_exception();
      continue;
    }
    return FitOverload(scalar, std::move(call));
  }
  if (unreadable) std::rethrow_exception(unreadable);
  RefuseArguments(name, overloads, args);
}

std::vector<std::vector<Type>> ParametersOfOverloadsTaking(std::string_view name,
                                                           std::span<const ExprPtr> args) {
  std::vector<std::vector<Type>> overloads;
  for (const Scalar& scalar : OverloadsOf(name)) {
    if (!TakesArguments(scalar, args, /*reading_text=*/true)) continue;
    std::vector<Type>& parameters = overloads.emplace_back();
    for (size_t i = 0; i < args.size(); ++i) parameters.push_back(ParameterFor(scalar, i));
  }
  return overloads;
}

bool IsScalar(std::string_view name) { return !OverloadsOf(name).empty(); }

std::vector<std::string> ScalarNames() {
  std::vector<std::string> names;
  for (const Scalar& scalar : AllScalars()) {
    if (IsOperatorName(scalar.name) || (!names.empty() && names.back() == scalar.name)) continue;
    names.emplace_back(scalar.name);
  }
  return names;
}

const Datum& ScalarCall::Constant(size_t arg, std::string_view what) const {
  if (!args[arg]->is_constant()) {
    Fail(ErrorCode::kInvalid, "in ", name, ", ", what, " must be a constant");
  }
  return args[arg]->constant;
}

bool ScalarCall::HasNullConstant() const {
  return std::ranges::any_of(args, [](const ExprPtr& arg) { return IsNullConstant(*arg); });
}

ExprPtr ScalarCall::Total(Type type, Kernel kernel) {
  return Finish(type, {.kernel = std::move(kernel), .can_fail = false});
}

ExprPtr ScalarCall::Partial(Type type, Kernel kernel) {
  return Finish(type, {.kernel = std::move(kernel), .can_fail = true});
}

ExprPtr ScalarCall::Finish(Type type, Function function) {
  function.name = name;
  return MakeFittedCall(std::make_shared<const Function>(std::move(function)), type,
                        std::move(args));
}

Scalar::Scalar(std::string_view name, std::initializer_list<Type> params, Fit fit)
    : name(name), param_count(params.size()), fit(fit) {
  QUERN_CHECK(params.size() <= param_types.size());
  std::ranges::copy(params, param_types.begin());
}

Scalar::Scalar(std::string_view name, std::initializer_list<Type> params, Type result, Map map,
               bool can_fail)
    : Scalar(name, params, nullptr) {
  this->result = result;
  this->map = map;
  this->can_fail = can_fail;
}

Scalar Scalar::Variadic() const {
  Scalar scalar = *this;
  scalar.variadic = true;
  return scalar;
}

Scalar Alias(std::string_view alias, std::string_view name) {
  Scalar scalar(alias, {}, nullptr);
  scalar.alias_of = name;
  return scalar;
}

}  // namespace quern::internal
