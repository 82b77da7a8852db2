#include "session/session_use.h"

#include <map>

#include "base/error.h"
#include "session/host/host_values.h"

namespace quern::internal {

SessionUse::SessionUse(Session& session)
    : call_(session.client->instance().gate), session_(session) {
  if (session.is_busy.exchange(true, std::memory_order_acquire)) {
    Fail(ErrorCode::kInvalid,
         "the connection is in the middle of a statement; give each thread and callback its own");
  }
  session.client->cancelled().store(false, std::memory_order_relaxed);
}

void CheckTransactionNotVoid(const Session& session) {
  if (!session.transaction || !session.transaction->is_void()) return;
  Fail(kVoidTransaction, "the transaction is void, so ROLLBACK to go on; ", WhyVoid(session));
}

std::string WhyVoid(const Session& session) {
  constexpr std::string_view kFailed = "one of its statements failed";
  try {
    if (session.transaction->failure) std::rethrow_exception(session.transaction->failure);
  } catch (const std::exception& error) {
    return Concat(kFailed, ": ", error.what());
  } catch (...) {
    return Concat(kFailed, " in a callback");
  }
  return Concat(kFailed, " while writing");
}

void VoidTransaction(Session& session) noexcept {
  if (!session.transaction || session.transaction->is_void()) return;
  session.transaction->failure = std::current_exception();
}

void AsOneStatement(Connection& connection, absl::FunctionRef<void()> work) {
  try {
    work();
  } catch (...) {
    if (connection.in_transaction()) {
      Session& session = *SessionUse::SessionOf(connection);
      const SessionUse use(session);
      VoidTransaction(session);
    }
    throw;
  }
}

void CheckSoleStatement(std::span<const sql::Statement> statements, std::string_view use) {
  if (statements.size() != 1) {
    Fail(ErrorCode::kInvalid, use, " takes one statement, and the text has ", statements.size());
  }
}

sql::Statement SoleStatement(std::vector<sql::Statement> statements, std::string_view use) {
  CheckSoleStatement(statements, use);
  return std::move(statements[0]);
}

void CheckParameterCount(size_t count, size_t values) {
  if (values == count) return;
  Fail(ErrorCode::kInvalid, "the statement has ", count, " parameters, and was given ", values,
       " values");
}

std::vector<Value> ValuesOfNames(const sql::Statement& statement, ListOf<NamedParameter> given) {
  const std::vector<std::string>& names = statement.parameter_names;
  if (names.size() != statement.parameters) {
    Fail(ErrorCode::kInvalid, "the statement's parameters have no names; give its values in order");
  }
  std::map<std::string, const NamedParameter*> unused;
  for (const NamedParameter& parameter : given) {
    if (unused.emplace(AsciiLower(parameter.name), &parameter).second) continue;
    Fail(ErrorCode::kInvalid, "the parameter ", Quoted(parameter.name), " is given twice");
  }
  std::vector<Value> values;
  for (const std::string& name : names) {
    const auto found = unused.extract(AsciiLower(name));
    if (!found) Fail(ErrorCode::kInvalid, "there is no value for the parameter $", name);
    values.push_back(found.mapped()->value);
  }
  if (unused.empty()) return values;
  Fail(ErrorCode::kInvalid, "the statement has no parameter ",
       Quoted(unused.begin()->second->name));
}

std::vector<Datum> ToParameters(size_t count, ListOf<Value> values) {
  CheckParameterCount(count, values.size());
  std::vector<Datum> parameters;
  parameters.reserve(values.size());
  for (const Value& value : values) parameters.push_back(ToDatum(value));
  return parameters;
}

}  // namespace quern::internal
