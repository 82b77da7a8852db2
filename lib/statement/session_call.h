// One call of the API that runs statements on a connection: from SQL text to a result.
#pragma once

#include "quern/result.hpp"
#include "session/session_use.h"
#include "statement/statement_run.h"

namespace quern::internal {

// It holds the session for as long as it lives, as SessionUse does.
class SessionCall {
 public:
  // A statement that is ready to run.
  struct Request {
    ParsedStatement& parsed;
    std::string_view text;
    std::vector<Datum> parameters;
    CancelFlag cancelled;
    std::string_view given;  // All that the host gave, of which `text` is a part.
    bool is_by_shape = false;
  };

  // `text` is all that the statement was parsed from.
  static Request RequestOf(ParsedStatement& parsed, std::string_view text,
                           std::vector<Datum> parameters, CancelFlag cancelled = nullptr);

  explicit SessionCall(Session& session) : use_(session), session_(session) {}

  // Connection::Query and Connection::Stream.
  Result Query(std::string_view sql, ListOf<Value> values);
  ResultStream Stream(std::string_view sql, ListOf<Value> values);

  // These two leave it to the caller to void the transaction on failure.
  Result Query(Request request);
  ResultStream Stream(Request request);

 private:
  // Looks the text up in the cache of shapes. Nothing unless it is one query without syntax errors.
  std::optional<Request> RequestByShape(std::string_view text, ListOf<Value> values);

  SessionUse use_;
  Session& session_;
};

// Gives an error of the request's statement its offset in what the host gave.
void SetOffset(Error& error, const SessionCall::Request& request);

}  // namespace quern::internal
