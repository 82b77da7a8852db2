#include "executor.h"

#include <algorithm>
#include <utility>

#include "copy.h"
#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

using Status = Transaction::Status;

constexpr size_t kMaxNameBytes = 1000;

void CheckName(const std::string& name) {
  if (name.size() <= kMaxNameBytes) return;
  Fail(kLimitExceeded, "the name of a statement or a portal has at most 1000 bytes");
}

// The text that the library runs for it, if that can have parameters. A cursor's query keeps its
// place, so that the offsets of errors need no correction.
std::optional<std::string> LibraryPartOf(const Prepared& prepared) {
  if (const auto* declare = std::get_if<command::Declare>(&prepared.command)) {
    return std::string(prepared.sql.size() - declare->query.size(), ' ').append(declare->query);
  }
  const auto* commit = std::get_if<command::Commit>(&prepared.command);
  const bool is_whole = commit != nullptr
                            ? commit->has_sources
                            : std::holds_alternative<command::Library>(prepared.command);
  return is_whole ? std::optional(prepared.sql) : std::nullopt;
}

}  // namespace

bool Executor::HoldsSnapshot() const {
  return transaction_.holds_snapshot() || std::ranges::any_of(portals_, [](const auto& entry) {
           return entry.second->rows != nullptr && !entry.second->rows->has_ended();
         });
}

void Executor::Prepare(const std::string& name, std::string_view sql,
                       std::vector<Oid> parameter_oids) {
  CheckName(name);
  if (name.empty()) statements_.erase(name);
  if (statements_.contains(name)) {
    Fail(kDuplicateStatement, "the prepared statement " + Quoted(name) + " already exists");
  }
  auto prepared = std::make_shared<Prepared>(sql, held_bytes_);
  CheckMayRun(prepared->command);
  if (const std::optional<std::string> part = LibraryPartOf(*prepared)) {
    const size_t count = prepared->statement.emplace(connection_.Prepare(*part)).parameter_count();
    if (count > UINT16_MAX) Fail(kLimitExceeded, "the protocol carries at most 65535 parameters");
    parameter_oids.resize(std::max(parameter_oids.size(), count), kUnspecifiedOid);
  }
  std::ranges::replace(parameter_oids, kUnknownOid, kUnspecifiedOid);
  prepared->parameter_oids = std::move(parameter_oids);
  statements_[name] = std::move(prepared);
}

const std::shared_ptr<Prepared>& Executor::FindStatement(const std::string& name) const {
  const auto found = statements_.find(name);
  if (found != statements_.end()) return found->second;
  Fail(kInvalidStatementName, "there is no prepared statement " + Quoted(name));
}

std::shared_ptr<Portal> Executor::MakePortal(std::string_view sql) {
  return MakePortal(std::make_shared<Prepared>(sql, held_bytes_), 0);
}

std::shared_ptr<Portal> Executor::MakePortal(std::shared_ptr<Prepared> prepared, size_t bytes) {
  CheckMayRun(prepared->command);
  return std::make_shared<Portal>(std::move(prepared), held_bytes_, bytes);
}

void Executor::AddPortal(const std::string& name, std::shared_ptr<Portal> portal) {
  CheckName(name);
  if (!name.empty() && portals_.contains(name)) {
    Fail(kDuplicateCursor, "the cursor or portal " + Quoted(name) + " already exists");
  }
  portal->number = portals_opened_++;
  portals_[name] = std::move(portal);
}

std::shared_ptr<Portal> Executor::FindPortal(const std::string& name) const {
  const auto found = portals_.find(name);
  if (found != portals_.end()) return found->second;
  Fail(kInvalidCursorName, "there is no cursor or portal " + Quoted(name));
}

std::optional<Result> Executor::Describe(Prepared& prepared) {
  const Command& command = prepared.command;
  CheckMayRun(command);
  if (const auto* show = std::get_if<command::Show>(&command)) {
    return ShowSetting(show->name).Header();
  }
  if (const auto* fetch = std::get_if<command::Fetch>(&command); fetch && !fetch->skips) {
    return RowsOf(*FindPortal(fetch->cursor))->CopyOfHeader();
  }
  if (!prepared.statement) return std::nullopt;
  Result header = prepared.InferParameters().header;
  const bool gives_rows = header.column_count() > 0 && !header.is_write_report() &&
                          !std::holds_alternative<command::Declare>(command);
  return gives_rows ? std::optional(std::move(header)) : std::nullopt;
}

void Executor::Run(Portal& portal, bool is_last) {
  const Command& command = portal.prepared->command;
  CheckMayRun(command);
  if (portal.has_run) return;
  is_last_ = is_last;
  std::visit([&](const auto& each) { Execute(each, portal); }, command);
  portal.has_run = true;
}

void Executor::Synchronize() {
  if (transaction_.status() != Status::kIdle) return;
  transaction_.Commit();
  AfterTransaction();
}

void Executor::Abort() {
  transaction_.Abort();
  if (transaction_.status() == Status::kIdle) AfterRollback();
}

void Executor::CheckMayRun(const Command& command) const {
  if (transaction_.status() != Status::kFailed) return;
  const auto* savepoint = std::get_if<command::Savepoint>(&command);
  if (std::holds_alternative<command::Rollback>(command) ||
      std::holds_alternative<command::Commit>(command) ||
      std::holds_alternative<command::Empty>(command) ||
      (savepoint != nullptr && savepoint->action == command::Savepoint::Action::kRollBackTo)) {
    return;
  }
  Fail(kFailedTransaction, "a statement of this transaction has failed, so ROLLBACK to go on");
}

std::shared_ptr<Rows> Executor::RowsOf(Portal& cursor) {
  if (IsQuery(cursor.prepared->command)) Run(cursor, /*is_last=*/false);
  if (cursor.rows == nullptr) Fail(kWrongState, "the portal is not that of a query");
  return cursor.rows;
}

void Executor::AfterTransaction() {
  std::erase_if(portals_, [](const auto& entry) { return !entry.second->outlives_transaction; });
  portals_before_transaction_ = portals_opened_;
  settings_.EndTransaction();
}

// Even a cursor WITH HOLD ends, since it may hold rows that were never committed.
void Executor::AfterRollback() {
  ClosePortalsFrom(portals_before_transaction_);
  AfterTransaction();
}

void Executor::ClosePortalsFrom(uint64_t number) {
  std::erase_if(portals_, [&](const auto& entry) { return entry.second->number >= number; });
}

void Executor::DropTemporaryObjects() {
  const Result objects = connection_.Query(R"(
      SELECT if(table_type = 'VIEW', 'VIEW', 'TABLE'), table_name
      FROM information_schema.tables WHERE table_schema = 'pg_temp')");
  for (size_t row = 0; row < objects.row_count(); ++row) {
    connection_.Query("DROP " + std::string(objects.Text(row, 0)) + " pg_temp." +
                      Enclosed(objects.Text(row, 1), '"'));
  }
}

void Executor::Warn(const char* sqlstate, const std::string& message) {
  channel_.Report("WARNING", Error(ErrorCode::kInvalid, message, sqlstate));
}

ResultStream Executor::ShowSetting(const std::string& name) {
  return connection_.Stream("SELECT ? AS " + Enclosed(name, '"'), {settings_.Get(name)});
}

void Executor::TakeOutcome(ResultStream stream, Portal& portal) {
  auto rows = std::make_shared<Rows>(std::move(stream));
  if (rows->header().is_write_report()) {
    if (rows->Next()) TakeReport(rows->piece(), portal);
  } else if (rows->header().column_count() > 0) {
    portal.rows = std::move(rows);
  }
}

// The tag has room for one number: the rows that were not duplicates. The report's other counts
// come as a notice.
void Executor::TakeReport(const Result& report, Portal& portal) {
  auto rows = report.Get<int64_t>(0, 0);
  std::string notice;
  for (size_t c = 1; c < report.column_count(); ++c) {
    if (report.Text(0, c) == "0") continue;
    if (report.column_name(c) == "duplicates") rows -= report.Get<int64_t>(0, c);
    notice.append(", ").append(report.column_name(c)).append(": ").append(report.Text(0, c));
  }
  if (!notice.empty()) {
    notice.insert(0, "rows: " + std::string(report.Text(0, 0)));
    channel_.Report("NOTICE", Error(ErrorCode::kData, notice, "00000"));
  }
  std::string& tag = portal.tag;
  if (tag == "INSERT") tag += " 0";  // Once the OID of the new row.
  if (tag == "CREATE TABLE") tag = "SELECT";
  if (tag != "TRUNCATE TABLE") tag.append(" ").append(std::to_string(rows));
}

void Executor::Execute(const command::Empty& /*command*/, Portal& /*portal*/) {}

void Executor::Execute(const command::Library& command, Portal& portal) {
  using enum command::Library::Kind;
  if (command.kind == kQuery) {
    transaction_.BeforeQuery();
  } else if (command.kind == kMaintenance && transaction_.status() == Status::kIdle) {
    transaction_.Commit();  // So that it covers the changes before it.
  } else {
    // The library refuses CREATE SNAPSHOT in a transaction, so none is begun for it.
    transaction_.BeforeChange(is_last_ || command.tag == "CREATE SNAPSHOT");
  }
  portal.tag = command.tag;
  TakeOutcome(portal.Stream(connection_, portal.prepared->sql), portal);
}

void Executor::Execute(const command::Begin& command, Portal& portal) {
  if (transaction_.status() != Status::kIdle) {
    Warn(kActiveTransaction, "a transaction is already open");
  }
  transaction_.Begin(command.modes);
  portal.tag = "BEGIN";
}

void Executor::Execute(const command::Commit& command, Portal& portal) {
  if (transaction_.status() == Status::kFailed) return Execute(command::Rollback{}, portal);
  portal.tag = "COMMIT";
  if (command.has_sources) {
    transaction_.BeforeChange(/*is_alone=*/false);
    TakeOutcome(portal.Stream(connection_, portal.prepared->sql), portal);
  } else if (transaction_.status() == Status::kIdle) {
    Warn(kNoActiveTransaction, "no transaction is open");
  }
  transaction_.Commit();
  AfterTransaction();
}

void Executor::Execute(const command::Rollback& /*command*/, Portal& portal) {
  if (transaction_.status() == Status::kIdle) Warn(kNoActiveTransaction, "no transaction is open");
  transaction_.Rollback();
  AfterRollback();
  portal.tag = "ROLLBACK";
}

void Executor::Execute(const command::Savepoint& command, Portal& portal) {
  if (command.action == command::Savepoint::Action::kDefine) {
    transaction_.DefineSavepoint(command.name, portals_opened_);
    portal.tag = "SAVEPOINT";
  } else if (command.action == command::Savepoint::Action::kRelease) {
    transaction_.ReleaseSavepoint(command.name);
    portal.tag = "RELEASE";
  } else {
    ClosePortalsFrom(transaction_.RollBackTo(command.name));
    portal.tag = "ROLLBACK";
  }
}

void Executor::Execute(const command::SetModes& command, Portal& portal) {
  command.for_session ? transaction_.SetDefaults(command.modes)
                      : transaction_.SetModes(command.modes);
  portal.tag = "SET";
}

void Executor::Execute(const command::Set& command, Portal& portal) {
  settings_.Set(command);
  portal.tag = command.value ? "SET" : "RESET";
}

void Executor::Execute(const command::Show& command, Portal& portal) {
  portal.tag = "SHOW";
  TakeOutcome(ShowSetting(command.name), portal);
}

void Executor::Execute(const command::Declare& command, Portal& portal) {
  if (transaction_.status() == Status::kIdle && is_last_ && !command.with_hold) {
    Fail(kNoActiveTransaction, "a cursor needs a BEGIN before it, or WITH HOLD");
  }
  transaction_.BeforeQuery();
  std::shared_ptr<Portal> cursor = MakePortal(portal.prepared, 0);
  cursor->formats = Formats(command.is_binary ? Format::kBinary : Format::kText);
  cursor->outlives_transaction = command.with_hold;
  cursor->has_run = true;
  cursor->tag = "SELECT";
  cursor->rows =
      std::make_shared<Rows>(portal.Stream(connection_, *LibraryPartOf(*portal.prepared)));
  AddPortal(command.cursor, std::move(cursor));
  portal.tag = "DECLARE CURSOR";
}

void Executor::Execute(const command::Fetch& command, Portal& portal) {
  const std::shared_ptr<Portal> cursor = FindPortal(command.cursor);
  const std::shared_ptr<Rows> rows = RowsOf(*cursor);
  if (command.skips) {
    uint64_t skipped = 0;
    while (skipped < command.count && rows->Next()) ++skipped;
    portal.tag = "MOVE " + std::to_string(skipped);
    return;
  }
  // A Bind says the formats for itself.
  if (!portal.is_bound) portal.formats = cursor->formats;
  portal.tag = "FETCH";
  portal.rows = rows;
  portal.rows_left = command.count;
}

void Executor::Execute(const command::CloseCursor& command, Portal& portal) {
  if (command.name) {
    FindPortal(*command.name);
    ClosePortal(*command.name);
  } else {
    portals_.clear();
  }
  portal.tag = command.name ? "CLOSE CURSOR" : "CLOSE CURSOR ALL";
}

void Executor::Execute(const command::Deallocate& command, Portal& portal) {
  if (command.name) {
    FindStatement(*command.name);
    CloseStatement(*command.name);
  } else {
    statements_.clear();
  }
  portal.tag = command.name ? "DEALLOCATE" : "DEALLOCATE ALL";
}

void Executor::Execute(const command::DiscardAll& /*command*/, Portal& portal) {
  if (transaction_.status() != Status::kIdle || transaction_.holds_snapshot()) {
    Fail(kActiveTransaction, "DISCARD ALL cannot be part of a transaction");
  }
  portals_.clear();
  statements_.clear();
  transaction_.SetDefaults({false, false});
  settings_.ResetAll();
  DropTemporaryObjects();
  portal.tag = "DISCARD ALL";
}

void Executor::Execute(const command::Copy& command, Portal& portal) {
  portal.tag = "COPY";
  try {
    if (command.is_from) {
      transaction_.BeforeChange(is_last_);
      TakeReport(CopyIn(command, connection_, channel_), portal);
    } else {
      transaction_.BeforeQuery();
      portal.tag.append(" ").append(std::to_string(CopyOut(command, connection_, channel_)));
    }
  } catch (Error& error) {
    error.set_offset(std::nullopt);  // The library was given another text.
    throw;
  }
}

}  // namespace quern::server
