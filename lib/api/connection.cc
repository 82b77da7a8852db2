#include "quern/connection.hpp"

#include <absl/cleanup/cleanup.h>

#include "api/definition_sql.h"
#include "base/error.h"
#include "format/arrow/owner.h"
#include "quern/arrow_abi.h"
#include "session/session_use.h"
#include "sql/parser.h"
#include "statement/prepared.h"
#include "statement/session_call.h"
#include "statement/table_appender.h"

namespace quern {
namespace internal {
namespace {

std::vector<Value> InOrderOfNames(Prepared& prepared, ListOf<NamedParameter> given) {
  const SessionUse use(*prepared.session);
  return VoidingOnFailure(*prepared.session, prepared.text,
                          [&] { return ValuesOfNames(prepared.parsed.statement, given); });
}

void AddArrowTable(Session& session, std::string_view name, ArrowArrayStream* first,
                   ArrowOpener reopen) {
  const SessionCall call(session);
  for (const std::string& taken : session.client->instance().engine->Latest()->Names()) {
    if (SameName(taken, name)) Fail(ErrorCode::kInvalid, "the database already has ", Quoted(name));
  }
  session.arrow_tables.Add(name, ArrowStream(first), std::move(reopen));
}

void CheckCopiesFromStdin(std::string_view text) {
  const sql::Statement statement = SoleStatement(sql::Parse(text), "CopyFrom");
  const auto* copy = std::get_if<sql::CopyFrom>(&statement.node);
  const auto* path = copy != nullptr ? copy->path.As<sql::Literal>() : nullptr;
  if (path != nullptr && path->value.ToString() == "/dev/stdin") return;
  Fail(ErrorCode::kInvalid, "CopyFrom takes a statement of the form COPY table FROM STDIN");
}

std::string TimeColumnName(Session& session, std::string_view table_name) {
  const SessionCall call(session);
  session.client->CheckMayWrite();
  const auto table = session.transaction
                         ? session.transaction->changes->FindTable(table_name)
                         : session.client->instance().engine->Latest()->GetTable(table_name);
  for (const TableColumn& column : table->columns) {
    if (table->time && table->time->id == column.stored.id) return column.name;
  }
  return "";
}

// The host never sees this SQL, so an offset in it would mean nothing.
void RunDefinition(Connection& connection, std::string_view sql) try {
  connection.Query(sql);
} catch (Error& error) {
  error.set_offset(std::nullopt);
  throw;
}

void CheckNotNewer(size_t size, size_t own_size) {
  if (size <= own_size) return;
  Fail(ErrorCode::kUnsupported, "the program was built for a later Quern than ",
       QUERN_VERSION_STRING, "; link a newer library");
}

// The host's struct has `size` bytes, so a member that a version adds may be read only if it ends
// within them.
TableDefinition WithAllMembers(const TableDefinition& table, size_t size) {
  CheckNotNewer(size, sizeof(table));
  if (size == sizeof(table)) return table;
  return {table.name,       table.columns,   table.time_column, table.partition_by,
          table.cluster_by, table.retention, table.keep_events};
}

const RollupDefinition& WithAllMembers(const RollupDefinition& rollup, size_t size) {
  CheckNotNewer(size, sizeof(rollup));
  return rollup;
}

}  // namespace

}  // namespace internal

using internal::SessionCall;

Statement::Statement(std::unique_ptr<internal::Prepared> prepared)
    : prepared_(std::move(prepared)) {}
Statement::Statement(Statement&& other) noexcept = default;
Statement& Statement::operator=(Statement&& other) noexcept = default;
Statement::~Statement() = default;

size_t Statement::parameter_count() const { return prepared_->parameter_count(); }

std::string_view Statement::parameter_name(size_t index) const {
  const std::vector<std::string>& names = prepared_->parsed.statement.parameter_names;
  return index < names.size() ? std::string_view(names[index]) : std::string_view();
}

void Statement::DeclareParameters(ListOf<Type> types) { prepared_->DeclareParameters(types); }

Description Statement::Describe() { return prepared_->Describe(); }

Result Statement::QueryNamed(ListOf<NamedParameter> parameters) {
  return Query(internal::InOrderOfNames(*prepared_, parameters));
}

ResultStream Statement::StreamNamed(ListOf<NamedParameter> parameters) {
  return Stream(internal::InOrderOfNames(*prepared_, parameters));
}

Result Statement::Query(ListOf<Value> parameters) { return prepared_->Query(parameters); }
ResultStream Statement::Stream(ListOf<Value> parameters) { return prepared_->Stream(parameters); }

Connection::Connection(std::shared_ptr<internal::Session> session) : session_(std::move(session)) {}
Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

Result Connection::Query(std::string_view sql, ListOf<Value> parameters) {
  return SessionCall(*session_).Query(sql, parameters);
}

Result Connection::QueryNamed(std::string_view sql, ListOf<NamedParameter> parameters) {
  return Prepare(sql).QueryNamed(parameters);
}

ResultStream Connection::Stream(std::string_view sql, ListOf<Value> parameters) {
  return SessionCall(*session_).Stream(sql, parameters);
}

Statement Connection::Prepare(std::string_view sql) {
  return Statement(internal::Prepared::Make(*this, sql));
}

Result Connection::CopyFrom(std::string_view sql, std::string_view input) {
  SessionCall call(*session_);
  internal::VoidingOnFailure(*session_, sql, [&] { internal::CheckCopiesFromStdin(sql); });
  session_->copy_input = input;
  const absl::Cleanup forget_input = [&] { session_->copy_input.reset(); };
  return call.Query(sql, {});
}

Appender Connection::OpenAppender(std::string_view table, ListOf<std::string> columns) {
  const SessionCall call(*session_);
  return Appender(std::make_unique<internal::TableAppender>(session_->client, table, columns));
}

void Connection::CreateTable(const TableDefinition& table, size_t size) {
  internal::AsOneStatement(*this, [&] {
    internal::RunDefinition(*this, internal::CreateTableSql(internal::WithAllMembers(table, size)));
  });
}

void Connection::CreateRollup(const RollupDefinition& rollup, size_t size) {
  internal::AsOneStatement(*this, [&] {
    const std::string time_column = internal::TimeColumnName(*session_, rollup.table);
    internal::RunDefinition(
        *this, internal::CreateRollupSql(internal::WithAllMembers(rollup, size), time_column));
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
