#include "quern/connection.hpp"

#include "api/definition_sql.h"
#include "base/error.h"
#include "format/arrow/owner.h"
#include "quern/arrow_abi.h"
#include "session/host/result_data.h"
#include "session/session_use.h"
#include "sql/parser.h"
#include "sql/shape.h"
#include "statement/execute.h"
#include "statement/prepared.h"
#include "statement/running_query.h"
#include "statement/table_appender.h"

namespace quern {
namespace internal {
namespace {

// One call that runs statements.
class SessionCall {
 public:
  explicit SessionCall(Session& session) : use_(session), session_(session) {}

  // A statement that is ready to run.
  struct Request {
    ParsedStatement& parsed;
    std::string_view text;
    std::vector<Datum> parameters;
    CancelFlag cancelled;
  };

  // `text` is all that the statement was parsed from.
  static Request RequestOf(ParsedStatement& parsed, std::string_view text, ListOf<Value> values) {
    const sql::Statement& statement = parsed.statement;
    return {parsed, text.substr(statement.offset, statement.length),
            ToParameters(statement.parameters, values)};
  }

  static Request RequestOf(Prepared& prepared, Prepared::Inputs inputs) {
    const sql::Statement& statement = prepared.parsed.statement;
    CheckParameterCount(statement.parameters, inputs.parameters.size());
    return {prepared.parsed,
            std::string_view(prepared.text).substr(statement.offset, statement.length),
            std::move(inputs.parameters), std::move(inputs.cancelled)};
  }

  // Nothing unless `text` is one query, and free of syntax errors.
  std::optional<Request> RequestByShape(std::string_view text, ListOf<Value> values) {
    std::optional<sql::Shape> shape = sql::ShapeOf(text);
    ParsedStatement* parsed = shape ? session_.shapes.Find(std::move(shape->text)) : nullptr;
    if (parsed == nullptr) return std::nullopt;
    std::vector<Datum> given =
        ToParameters(parsed->statement.parameters - shape->values.size(), values);
    return Request{*parsed, shape->written, std::move(given.empty() ? shape->values : given)};
  }

  Result Query(Request request) {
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
  }

  ResultStream Stream(Request request) {
    auto run =
        std::make_unique<StatementRun>(session_, request.text, std::move(request.parameters));
    if (request.cancelled) run->CancelBy(std::move(request.cancelled));
    Outcome outcome = Logged(*run, [&] { return Execute(request.parsed, *run); });
    return ResultStream(std::make_unique<RunningQuery>(std::move(run), std::move(outcome)));
  }

  ResultStream EmptyStream() {
    auto run = std::make_unique<StatementRun>(session_, "", std::vector<Datum>());
    return ResultStream(std::make_unique<RunningQuery>(std::move(run), Outcome()));
  }

 private:
  static Result WholeResult(Outcome outcome, StatementRun& run) {
    std::vector<Batch> batches = run.Gather(*outcome.rows);
    Result result = MakeResult(std::move(outcome.schema), batches, outcome.is_write_report);
    run.log().CountRows(result.row_count());
    return result;
  }

  SessionUse use_;
  Session& session_;
};

void AddArrowTable(Session& session, std::string_view name, ArrowArrayStream* first,
                   ArrowOpener reopen) {
  const SessionCall call(session);
  for (const std::string& taken : session.client->instance().engine->Latest()->Names()) {
    if (SameName(taken, name)) Fail(ErrorCode::kInvalid, "the database already has ", Quoted(name));
  }
  session.arrow_tables.Add(name, ArrowStream(first), std::move(reopen));
}

std::string TimeColumnName(Session& session, std::string_view table_name) {
  const SessionCall call(session);
  const auto table = session.transaction
                         ? session.transaction->changes->FindTable(table_name)
                         : session.client->instance().engine->Latest()->GetTable(table_name);
  for (const TableColumn& column : table->columns) {
    if (table->time && table->time->id == column.stored.id) return column.name;
  }
  return "";
}

}  // namespace

std::unique_ptr<Prepared> Prepared::Make(Connection& connection, std::string_view sql) {
  const std::shared_ptr<Session>& session = SessionUse::SessionOf(connection);
  const SessionCall call(*session);
  return VoidingOnFailure(*session, sql, [&] {
    return std::make_unique<Prepared>(session, sql, SoleStatement(sql::Parse(sql), "preparing"));
  });
}

Result Prepared::Query(Inputs inputs) {
  SessionCall call(*session);
  return VoidingOnFailure(
      *session, text, [&] { return call.Query(SessionCall::RequestOf(*this, std::move(inputs))); });
}

ResultStream Prepared::Stream(Inputs inputs) {
  SessionCall call(*session);
  return VoidingOnFailure(*session, text, [&] {
    return call.Stream(SessionCall::RequestOf(*this, std::move(inputs)));
  });
}

}  // namespace internal

using internal::ParsedStatement;
using internal::SessionCall;
using internal::SoleStatement;
using internal::VoidingOnFailure;
using internal::sql::Parse;

Statement::Statement(std::unique_ptr<internal::Prepared> prepared)
    : prepared_(std::move(prepared)) {}
Statement::Statement(Statement&& other) noexcept = default;
Statement& Statement::operator=(Statement&& other) noexcept = default;
Statement::~Statement() = default;

size_t Statement::parameter_count() const { return prepared_->parameter_count(); }

Result Statement::Query(ListOf<Value> parameters) {
  SessionCall call(*prepared_->session);
  return VoidingOnFailure(*prepared_->session, prepared_->text, [&] {
    return call.Query(SessionCall::RequestOf(prepared_->parsed, prepared_->text, parameters));
  });
}

ResultStream Statement::Stream(ListOf<Value> parameters) {
  SessionCall call(*prepared_->session);
  return VoidingOnFailure(*prepared_->session, prepared_->text, [&] {
    return call.Stream(SessionCall::RequestOf(prepared_->parsed, prepared_->text, parameters));
  });
}

Connection::Connection(std::shared_ptr<internal::Session> session) : session_(std::move(session)) {}
Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

Result Connection::Query(std::string_view sql, ListOf<Value> parameters) {
  SessionCall call(*session_);
  if (auto request = call.RequestByShape(sql, parameters)) return call.Query(*std::move(request));
  auto statements = VoidingOnFailure(*session_, sql, [&] {
    auto parsed = Parse(sql);
    if (!parameters.empty()) internal::CheckSoleStatement(parsed, "a query with parameters");
    return parsed;
  });
  const auto query = [&](internal::sql::Statement statement) {
    // A failure also skips the statements after this one.
    return VoidingOnFailure(*session_, sql.substr(statement.offset), [&] {
      ParsedStatement parsed(std::move(statement));
      return call.Query(SessionCall::RequestOf(parsed, sql, parameters));
    });
  };
  if (statements.empty()) return internal::MakeResult({}, {});
  for (size_t i = 0; i + 1 < statements.size(); ++i) query(std::move(statements[i]));
  return query(std::move(statements.back()));
}

ResultStream Connection::Stream(std::string_view sql, ListOf<Value> parameters) {
  SessionCall call(*session_);
  if (auto request = call.RequestByShape(sql, parameters)) return call.Stream(*std::move(request));
  return VoidingOnFailure(*session_, sql, [&] {
    auto statements = Parse(sql);
    if (statements.empty() && parameters.empty()) return call.EmptyStream();
    ParsedStatement parsed(SoleStatement(std::move(statements), "a stream"));
    return call.Stream(SessionCall::RequestOf(parsed, sql, parameters));
  });
}

Statement Connection::Prepare(std::string_view sql) {
  return Statement(internal::Prepared::Make(*this, sql));
}

Appender Connection::OpenAppender(std::string_view table, ListOf<std::string> columns) {
  const SessionCall call(*session_);
  return Appender(std::make_unique<internal::TableAppender>(session_->client, table, columns));
}

void Connection::CreateTable(const TableDefinition& table) {
  internal::AsOneStatement(*this, [&] { Query(internal::CreateTableSql(table)); });
}

void Connection::CreateRollup(const RollupDefinition& rollup) {
  internal::AsOneStatement(*this, [&] {
    Query(internal::CreateRollupSql(rollup, internal::TimeColumnName(*session_, rollup.table)));
  });
}

void Connection::RegisterArrow(std::string_view name, ArrowArrayStream* rows) {
  if (rows == nullptr) internal::Fail(ErrorCode::kInvalid, "the Arrow stream is null");
  internal::AddArrowTable(*session_, name, internal::ArrowOwner(rows).get(), nullptr);
}

void Connection::RegisterArrow(std::string_view name, ArrowOpener open) {
  internal::ArrowOwner<ArrowArrayStream> first;
  if (open) open(first.get());
  internal::AddArrowTable(*session_, name, first.get(), std::move(open));
}

void Connection::UnregisterArrow(std::string_view name) {
  const SessionCall call(*session_);
  session_->arrow_tables.Remove(name);
}

bool Connection::in_transaction() const {
  try {
    const internal::CallGate::Call call(session_->client->instance().gate);
    return static_cast<bool>(session_->transaction);
  } catch (const Error&) {
    return false;  // Closing has rolled it back.
  }
}

void Connection::Cancel() noexcept { session_->client->cancelled() = true; }

void Connection::OnProgress(ProgressCallback callback) {
  const SessionCall call(*session_);
  session_->on_progress = std::move(callback);
}

size_t StatementLength(std::string_view sql) {
  return internal::sql::FindStatementEnd(sql).value_or(0);
}

}  // namespace quern
