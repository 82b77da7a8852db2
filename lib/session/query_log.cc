#include "session/query_log.h"

namespace quern::internal {
namespace {

constexpr size_t kLoggedQueries = 1000;
constexpr size_t kLoggedSqlBytes = 8192;

std::string_view LoggedPartOf(std::string_view sql) {
  size_t size = std::min(sql.size(), kLoggedSqlBytes);
  while (size < sql.size() && size > 0 && (sql[size] & 0xC0) == 0x80) --size;
  return sql.substr(0, size);
}

}  // namespace

QueryLog::Entry::Entry(QueryLog& log, uint64_t connection, std::string_view tenant,
                       std::string_view sql)
    : log_(log) {
  const auto now = std::chrono::steady_clock::now();
  const MutexLock lock(log.mutex_);
  if (log.ended_.size() < kLoggedQueries) log.ended_.emplace_front();
  query_ = log.ended_.begin();
  query_->sql = LoggedPartOf(sql);
  query_->id = ++log.count_;
  query_->connection = connection;
  query_->tenant = tenant;
  query_->start = now;
  query_->is_running = true;
  query_->rows = 0;
  query_->error.clear();
  log.running_.splice(log.running_.end(), log.ended_, query_);
}

QueryLog::Entry::~Entry() {
  const auto now = std::chrono::steady_clock::now();
  const MutexLock lock(log_.mutex_);
  query_->elapsed = now - query_->start;
  query_->is_running = false;
  query_->rows = rows_;
  query_->error = std::move(error_);
  log_.ended_.splice(log_.ended_.end(), log_.running_, query_);
}

std::vector<LoggedQuery> QueryLog::Queries() const {
  const MutexLock lock(mutex_);
  std::vector<LoggedQuery> queries(ended_.begin(), ended_.end());
  for (const LoggedQuery& query : running_) {
    queries.emplace_back(query).elapsed = std::chrono::steady_clock::now() - query.start;
  }
  return queries;
}

}  // namespace quern::internal
