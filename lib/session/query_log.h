// The statements that are running in one database, and the latest that have ended.
#pragma once

#include <chrono>
#include <list>
#include <string>
#include <vector>

#include "base/mutex.h"

namespace quern::internal {

struct LoggedQuery {
  uint64_t id = 0;
  uint64_t connection = 0;
  std::string tenant;  // Empty if the connection has none.
  std::string sql;     // Cut short if it is very long.
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::duration elapsed{};
  bool is_running = true;
  uint64_t rows = 0;
  std::string error;  // Empty if there was none.
};

// Thread-safe. Once it is full, logging allocates nothing.
class QueryLog {
 public:
  // One statement, which runs until this is destroyed.
  class Entry {
   public:
    Entry(QueryLog& log, uint64_t connection, std::string_view tenant, std::string_view sql);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    std::chrono::steady_clock::time_point start() const { return query_->start; }
    void CountRows(uint64_t rows) { rows_ += rows; }
    void SetError(std::string_view message) { error_ = message; }

   private:
    QueryLog& log_;
    std::list<LoggedQuery>::iterator query_;
    uint64_t rows_ = 0;
    std::string error_;
  };

  // Those that have ended, oldest first, and then those that are running.
  std::vector<LoggedQuery> Queries() const;

 private:
  mutable Mutex mutex_;
  std::list<LoggedQuery> running_ ABSL_GUARDED_BY(mutex_);
  std::list<LoggedQuery> ended_ ABSL_GUARDED_BY(mutex_);
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace quern::internal
