// json_each and its family. Each is the unnest of one list, with columns computed from the element.
#pragma once

#include <string>
#include <vector>

#include "function/expr.h"

namespace quern::internal::bind {

struct JsonTable {
  struct Column {
    std::string name;
    ExprPtr value;
  };

  ExprPtr list;
  // Given a reference to the list's element.
  std::function<std::vector<Column>(const ExprPtr& element)> columns;
};

bool IsJsonTable(std::string_view function);
// Throws kInvalid unless the arguments are JSON and perhaps a path.
JsonTable BindJsonTable(std::string_view function, std::vector<ExprPtr> args);

}  // namespace quern::internal::bind
