// The built-in scalar functions. Each file of them returns a list, which registry.cc names:
//
//   Total("starts_with", {kVarchar, kVarchar}, kBoolean,
//         [](std::string_view text, std::string_view prefix) { return text.starts_with(prefix); }),
//
// map_rows.h says what such a lambda may take and return.
#pragma once

#include <initializer_list>

#include "base/error.h"
#include "function/scalars/map_rows.h"

namespace quern::internal {

// Names are in lower case.
bool IsScalar(std::string_view name);
// Sorted, with aliases and without operators.
std::vector<std::string> ScalarNames();
// For each overload that takes these arguments, in order, its parameter for each of them.
std::vector<std::vector<Type>> ParametersOfOverloadsTaking(std::string_view name,
                                                           std::span<const ExprPtr> args);

// For `using namespace` in a list of functions.
namespace sql_types {
inline constexpr Type kBoolean = TypeId::kBoolean;
inline constexpr Type kInteger = TypeId::kInteger;
inline constexpr Type kBigInt = TypeId::kBigInt;  // As a parameter, takes any integer as it is.
inline constexpr Type kUBigInt = TypeId::kUBigInt;
inline constexpr Type kReal = TypeId::kReal;
inline constexpr Type kDouble = TypeId::kDouble;
inline constexpr Type kVarchar = TypeId::kVarchar;
inline constexpr Type kBlob = TypeId::kBlob;
inline constexpr Type kDate = TypeId::kDate;
inline constexpr Type kTimestamp = TypeId::kTimestamp;
inline constexpr Type kTime = TypeId::kTime;
inline constexpr Type kInterval = TypeId::kInterval;
inline constexpr Type kUuid = TypeId::kUuid;
inline constexpr Type kJson = TypeId::kJson;
// Parameters that leave their argument's type as it is.
inline constexpr Type kAny = TypeId::kNull;
inline constexpr Type kAnyList = TypeId::kList;
inline constexpr Type kAnyExact = TypeId::kDecimal;  // An integer, UBIGINT or DECIMAL.
}  // namespace sql_types

// A call that is being fitted, its arguments already cast to the parameters' types.
struct ScalarCall {
  std::string_view name;
  std::vector<ExprPtr> args;

  Type type(size_t arg) const { return args[arg]->type; }
  // Throws kInvalid, calling the argument `what`, unless it is a constant. It may be NULL.
  const Datum& Constant(size_t arg, std::string_view what) const;
  bool HasNullConstant() const;

  // These make the call, and consume `args`. A total function never throws; a partial one may.
  ExprPtr Total(Type type, Kernel kernel);
  ExprPtr Partial(Type type, Kernel kernel);
  ExprPtr Finish(Type type, Function function);
};

// One overload. Of those with one name, a call gets the first that takes its arguments.
struct Scalar {
  using Fit = ExprPtr (*)(ScalarCall& call);
  using Map = Vector (*)(Type type, std::span<const Vector> args, size_t rows);

  Scalar(std::string_view name, std::initializer_list<Type> params, Fit fit);
  Scalar(std::string_view name, std::initializer_list<Type> params, Type result, Map map,
         bool can_fail);

  // The last parameter may be repeated or left out.
  Scalar Variadic() const;

  std::span<const Type> params() const { return {param_types.data(), param_count}; }

  std::string_view name;
  std::array<Type, 6> param_types;
  size_t param_count = 0;
  bool variadic = false;

  // Either a function that looks at types and constants, and returns any expression for the call,
  Fit fit = nullptr;
  // or one kernel for all calls,
  Type result;
  Map map = nullptr;
  bool can_fail = true;
  // or the name that this one stands for.
  std::string_view alias_of;
};

using Scalars = std::vector<Scalar>;

template <typename F>
Vector MapRowsWith(Type type, std::span<const Vector> args, size_t rows) {
  return MapRows(type, args, rows, F());
}

// Defines an overload by a lambda that captures nothing and never throws.
template <typename F>
Scalar Total(std::string_view name, std::initializer_list<Type> params, Type result, F) {
  return {name, params, result, MapRowsWith<F>, false};
}

// Like Total, for a lambda that throws for some values.
template <typename F>
Scalar Partial(std::string_view name, std::initializer_list<Type> params, Type result, F) {
  return {name, params, result, MapRowsWith<F>, true};
}

Scalar Alias(std::string_view alias, std::string_view name);

}  // namespace quern::internal
