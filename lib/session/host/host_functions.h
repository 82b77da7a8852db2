// The functions that a host has registered with one database.
#pragma once

#include <map>
#include <optional>

#include "base/mutex.h"
#include "plan/binder.h"
#include "quern/function.hpp"

namespace quern::internal {

// Thread-safe. It outlives the expressions and sources that it makes. Names are in lower case.
class HostFunctions {
 public:
  void Add(ScalarFunction function);
  // Refuses the function if its name `is_built_in`.
  void Add(TableFunction function, bool is_built_in);

  // Null, or nothing, if there is no such function.
  ExprPtr CallScalar(std::string_view name, std::span<const ExprPtr> args) const;
  std::optional<TableSource> CallTable(std::string_view name, std::span<const Datum> args) const;

  std::vector<std::string> TableFunctionNames() const;

 private:
  template <typename Function>
  using ByName = std::map<std::string, Function, std::less<>>;

  template <typename Function>
  static void Insert(ByName<Function>& functions, Function function, bool is_built_in);
  template <typename Function>
  const Function* Find(ByName<Function> HostFunctions::*kind, std::string_view name) const;

  mutable SharedMutex mutex_;
  ByName<ScalarFunction> scalars_ ABSL_GUARDED_BY(mutex_);
  ByName<TableFunction> tables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
