// The queries that a connection has lately been asked, by shape.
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

  // When `recent_` is full it becomes `older_`, so what was not asked for in between is dropped.
  Shapes recent_;
  Shapes older_;
  size_t recent_bytes_ = 0;
};

}  // namespace quern::internal
