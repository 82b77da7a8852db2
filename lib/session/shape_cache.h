// Caches of parsed and bound queries, keyed by shape (see sql/shape.h).
#pragma once

#include <array>
#include <unordered_map>

#include "base/mutex.h"
#include "plan/bind_policy.h"
#include "plan/query_template.h"

namespace quern::internal {

struct ParsedStatement {
  explicit ParsedStatement(sql::Statement parsed) : statement(std::move(parsed)) {}

  const sql::Statement statement;
  QueryTemplate bound;
};

// For one connection at a time.
class ShapeCache {
 public:
  // Null if `shape` does not parse. It is valid until the next call.
  ParsedStatement* Find(std::string shape);

  PolicyCache& policies() { return policies_; }

 private:
  using Shapes = std::unordered_map<std::string, std::unique_ptr<ParsedStatement>>;

  // Two generations. When `recent_` is full it replaces `older_`, which evicts the shapes that were
  // not used since the last time.
  Shapes recent_;
  Shapes older_;
  size_t recent_bytes_ = 0;
  PolicyCache policies_;
};

// The caches of connections that have closed, so that a host which connects for each query need not
// parse and bind each one. They hold no data and nothing of any tenant, and names are looked up
// again for each run, so they serve any connection. Thread-safe.
class ShapeCachePool {
 public:
  std::unique_ptr<ShapeCache> Take();
  void Return(std::unique_ptr<ShapeCache> cache) noexcept;

 private:
  static constexpr size_t kMostIdle = 32;

  Mutex mutex_;
  std::array<std::unique_ptr<ShapeCache>, kMostIdle> idle_ ABSL_GUARDED_BY(mutex_);
  size_t idle_count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace quern::internal
