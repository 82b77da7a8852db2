// A connection's cache of parsed and bound queries, keyed by shape (see sql/shape.h).
#pragma once

#include <unordered_map>

#include "plan/query_template.h"

namespace quern::internal {

struct ParsedStatement {
  explicit ParsedStatement(sql::Statement parsed) : statement(std::move(parsed)) {}

  const sql::Statement statement;
  QueryTemplate bound;
};

class ShapeCache {
 public:
  // Null if `shape` does not parse. It is valid until the next call.
  ParsedStatement* Find(std::string shape);

 private:
  using Shapes = std::unordered_map<std::string, std::unique_ptr<ParsedStatement>>;

  // Two generations. When `recent_` is full it replaces `older_`, which evicts the shapes that were
  // not used since the last time.
  Shapes recent_;
  Shapes older_;
  size_t recent_bytes_ = 0;
};

}  // namespace quern::internal
