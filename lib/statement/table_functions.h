// What FROM can call: range(), the file readers, the system tables, and the host's functions.
#pragma once

#include "plan/binder.h"

namespace quern::internal {

class StatementRun;

struct TableCall {
  std::string_view name;
  std::vector<Datum> args;
  std::vector<NamedValue> options;
};

// Throws kInvalid if there is no such function, or it does not take these arguments.
TableSource CallTableFunction(TableCall call, StatementRun& run);

bool IsBuiltInTableFunction(std::string_view name);

}  // namespace quern::internal
