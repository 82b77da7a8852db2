#include "statement/session_call.h"

#include "base/error.h"
#include "session/host/result_data.h"
#include "sql/error_offset.h"
#include "sql/parser.h"
#include "sql/shape.h"
#include "statement/execute.h"
#include "statement/running_query.h"

namespace quern::internal {
namespace {

Result WholeResult(Outcome outcome, StatementRun& run) {
  std::vector<Batch> batches = run.Gather(*outcome.rows);
  Result result = MakeResult(std::move(outcome.schema), batches, outcome.is_write_report);
  run.log().CountRows(result.row_count());
  return result;
}

}  // namespace

SessionCall::Request SessionCall::RequestOf(ParsedStatement& parsed, std::string_view text,
                                            std::vector<Datum> parameters, CancelFlag cancelled) {
  const sql::Statement& statement = parsed.statement;
  CheckParameterCount(statement.parameters, parameters.size());
  return {parsed, text.substr(statement.offset, statement.length), std::move(parameters),
          std::move(cancelled), text};
}

void SetOffset(Error& error, const SessionCall::Request& request) {
  if (const std::optional<size_t> offset = error.offset()) {
    if (request.is_by_shape) error.set_offset(sql::OffsetBeforeShaping(request.given, *offset));
  } else if (const std::optional<size_t> subject = sql::FindSubject(error, request.text)) {
    error.set_offset(request.text.data() - request.given.data() + *subject);
  }
}

Result SessionCall::Query(std::string_view sql, ListOf<Value> values) {
  if (auto request = RequestByShape(sql, values)) return Query(*std::move(request));
  auto statements = VoidingOnFailure(session_, sql, [&] {
    auto parsed = sql::Parse(sql);
    if (!values.empty()) CheckSoleStatement(parsed, "a query with parameters");
    return parsed;
  });
  const auto query = [&](sql::Statement statement) {
    // A failure also skips the statements after this one.
    return VoidingOnFailure(session_, sql.substr(statement.offset), [&] {
      ParsedStatement parsed(std::move(statement));
      return Query(RequestOf(parsed, sql, ToParameters(parsed.statement.parameters, values)));
    });
  };
  if (statements.empty()) return MakeResult({}, {});
  for (size_t i = 0; i + 1 < statements.size(); ++i) query(std::move(statements[i]));
  return query(std::move(statements.back()));
}

ResultStream SessionCall::Stream(std::string_view sql, ListOf<Value> values) {
  if (auto request = RequestByShape(sql, values)) return Stream(*std::move(request));
  return VoidingOnFailure(session_, sql, [&] {
    auto statements = sql::Parse(sql);
    if (statements.empty() && values.empty()) {
      auto run = std::make_unique<StatementRun>(session_, "", std::vector<Datum>());
      return ResultStream(std::make_unique<RunningQuery>(std::move(run), Outcome()));
    }
    ParsedStatement parsed(SoleStatement(std::move(statements), "a stream"));
    return Stream(RequestOf(parsed, sql, ToParameters(parsed.statement.parameters, values)));
  });
}

Result SessionCall::Query(Request request) try {
  Client& client = *session_.client;
  std::optional<Admission::Ticket> ticket;
  if (std::holds_alternative<sql::QueryPtr>(request.parsed.statement.node)) {
    ticket.emplace(client.instance().admission, *client.context().memory);
  }
  StatementRun run(session_, request.text, std::move(request.parameters),
                   ticket ? &ticket->memory() : nullptr);
  if (request.cancelled) run.CancelBy(std::move(request.cancelled));
  if (ticket) run.ClaimPriority();
  return Logged(run, [&] {
    while (true) {
      try {
        return WholeResult(Execute(request.parsed, run), run);
      } catch (const Error& error) {
        const bool may_be_crowded = ticket && error.code() == ErrorCode::kLimit;
        if (!may_be_crowded || !run.Rewind() || !ticket->AwaitTurn(run.context())) throw;
      }
    }
  });
} catch (Error& error) {
  SetOffset(error, request);
  throw;
}

ResultStream SessionCall::Stream(Request request) try {
  auto run = std::make_unique<StatementRun>(session_, request.text, std::move(request.parameters));
  if (request.cancelled) run->CancelBy(std::move(request.cancelled));
  Outcome outcome = Logged(*run, [&] { return Execute(request.parsed, *run); });
  return ResultStream(std::make_unique<RunningQuery>(std::move(run), std::move(outcome),
                                                     request.text.data() - request.given.data()));
} catch (Error& error) {
  SetOffset(error, request);
  throw;
}

std::optional<SessionCall::Request> SessionCall::RequestByShape(std::string_view text,
                                                                ListOf<Value> values) {
  std::optional<sql::Shape> shape = sql::ShapeOf(text);
  if (!shape) return std::nullopt;
  ParsedStatement* parsed = session_.TakeShapes().Find(std::move(shape->text));
  if (parsed == nullptr) return std::nullopt;
  std::vector<Datum> given =
      ToParameters(parsed->statement.parameters - shape->values.size(), values);
  return Request{*parsed, shape->written, std::move(given.empty() ? shape->values : given),
                 nullptr, text,           /*is_by_shape=*/true};
}

}  // namespace quern::internal
