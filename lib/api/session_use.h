// What every call that runs statements on a connection begins with.
#pragma once

#include "api/statement_run.h"

namespace quern::internal {

// One call. Throws kInvalid if the database is closed, or the connection is in another call.
class SessionUse {
 public:
  static const std::shared_ptr<Session>& SessionOf(Connection& connection) {
    return connection.session_;
  }

  explicit SessionUse(Session& session);
  SessionUse(const SessionUse&) = delete;
  SessionUse& operator=(const SessionUse&) = delete;
  ~SessionUse() { session_.is_busy.store(false, std::memory_order_release); }

 private:
  CallGate::Call call_;
  Session& session_;
};

// Throws kInvalid if the connection's transaction is void.
void CheckTransactionGoesOn(const Session& session);

// `use` names what takes only one.
sql::Statement SoleStatement(std::vector<sql::Statement> statements, std::string_view use);
// Throws kInvalid unless there is a value for each parameter.
std::vector<Datum> ToParameters(size_t count, ListOf<Value> values);

// Notes in the query log what `work` throws.
template <typename Work>
std::invoke_result_t<Work> Logged(StatementRun& run, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    run.log().SetError(error.what());
    throw;
  }
}

}  // namespace quern::internal
