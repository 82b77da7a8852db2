// What every call that runs statements on a connection begins with.
#pragma once

#include "session/session.h"
#include "sql/parser.h"

namespace quern::internal {

// Held for the length of one call. Throws kInvalid if the database is closed, or if the connection
// is already in a call.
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
void CheckTransactionNotVoid(const Session& session);

// Says which failure made the transaction void, for a message.
std::string WhyVoid(const Session& session);

// Call it while handling the failure of a statement that is not a query. The connection's
// transaction, if it has one, can then only be rolled back.
void VoidTransaction(Session& session) noexcept;

// Runs `work`, which parses or runs the statements in `sql`. If it throws, the transaction is void,
// unless those are all queries.
template <typename Work>
std::invoke_result_t<Work> VoidingOnFailure(Session& session, std::string_view sql, Work work) {
  try {
    return work();
  } catch (...) {
    if (!sql::HasOnlyQueries(sql)) VoidTransaction(session);
    throw;
  }
}

// Runs `work`, which makes several calls on the connection and stands for one statement that is not
// a query. If it throws, the transaction is void.
void AsOneStatement(Connection& connection, absl::FunctionRef<void()> work);

// These throw unless there is exactly one statement. `use` names the caller, for the message.
void CheckSoleStatement(std::span<const sql::Statement> statements, std::string_view use);
sql::Statement SoleStatement(std::vector<sql::Statement> statements, std::string_view use);
// These throw kInvalid unless there is a value for each parameter.
void CheckParameterCount(size_t count, size_t values);
std::vector<Datum> ToParameters(size_t count, ListOf<Value> values);
// In the order of the statement's parameters. Throws unless each is given once, and no other is.
std::vector<Value> ValuesOfNames(const sql::Statement& statement, ListOf<NamedParameter> given);

}  // namespace quern::internal
