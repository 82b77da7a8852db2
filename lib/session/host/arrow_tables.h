// The Arrow streams that a host has named for one connection.
#pragma once

#include <map>

#include "format/arrow/stream.h"
#include "plan/binder.h"
#include "quern/connection.hpp"

namespace quern::internal {

class ArrowTables {
 public:
  // Takes ownership of `first`. Later reads get a new stream from `reopen`, or fail if that is
  // null.
  void Add(std::string_view name, ArrowStream first, ArrowOpener reopen);
  void Remove(std::string_view name);

  std::optional<TableSource> Find(std::string_view name) const;

 private:
  std::map<std::string, TableSource> tables_;  // By name in lower case.
};

}  // namespace quern::internal
