#include "statement/prepared.h"

#include "sql/parser.h"
#include "statement/session_call.h"

namespace quern::internal {

std::unique_ptr<Prepared> Prepared::Make(Connection& connection, std::string_view sql) {
  const std::shared_ptr<Session>& session = SessionUse::SessionOf(connection);
  const SessionCall call(*session);
  return VoidingOnFailure(*session, sql, [&] {
    return std::make_unique<Prepared>(session, sql, SoleStatement(sql::Parse(sql), "preparing"));
  });
}

Result Prepared::Query(Inputs inputs) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Query(SessionCall::RequestOf(parsed, text, std::move(inputs.parameters),
                                             std::move(inputs.cancelled)));
  });
}

Result Prepared::Query(ListOf<Value> values) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Query(
        SessionCall::RequestOf(parsed, text, ToParameters(parameter_count(), values)));
  });
}

ResultStream Prepared::Stream(Inputs inputs) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Stream(SessionCall::RequestOf(parsed, text, std::move(inputs.parameters),
                                              std::move(inputs.cancelled)));
  });
}

ResultStream Prepared::Stream(ListOf<Value> values) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Stream(
        SessionCall::RequestOf(parsed, text, ToParameters(parameter_count(), values)));
  });
}

}  // namespace quern::internal
