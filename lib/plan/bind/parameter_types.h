// Finds the types of a statement's parameters from how it uses them, while it is bound without
// their values.
#pragma once

#include <unordered_map>

#include "function/expr.h"

namespace quern::internal {

class ParameterTypes {
 public:
  // What stands for the values. NULL suits nearly every place. The other two are for arguments
  // that must be known when a call is bound, such as the fraction of a quantile or a unit of time.
  enum class StandIns { kNulls, kUntypedAsNumbers, kUntypedAsText };

  // The type NULL marks a parameter whose type is not known yet.
  explicit ParameterTypes(std::vector<Type> declared) : types_(std::move(declared)) {}

  const std::vector<Type>& types() const { return types_; }
  void Use(StandIns stand_ins) { stand_ins_ = stand_ins; }

  Datum StandIn(size_t index) const;
  // The same as a constant, by which the functions below recognize the parameter.
  ExprPtr Placeholder(size_t index);

  // The first type that is expected of a parameter counts.
  void Expect(size_t index, Type type);
  // If `value` is a placeholder, expects the type of it, and replaces it by one of its final type.
  void Expect(ExprPtr& value, Type type);
  // Does that for each argument of the built-in scalar function or operator.
  void ExpectArguments(std::string_view function, std::span<ExprPtr> args);

 private:
  bool IsUntyped(const ExprPtr& value) const { return untyped_.contains(value); }
  // Expects of each value the type that the others have in common.
  void ExpectAlike(std::span<ExprPtr* const> values);
  void ExpectBranches(std::span<ExprPtr> args);
  void ExpectByOverloads(std::string_view function, std::span<ExprPtr> args);

  std::vector<Type> types_;
  std::unordered_map<ExprPtr, size_t> untyped_;  // The index of each placeholder of type NULL.
  StandIns stand_ins_ = StandIns::kNulls;
};

}  // namespace quern::internal
