#include "statement/execute.h"

#include "base/error.h"
#include "plan/build.h"
#include "plan/explain.h"
#include "session/session_use.h"
#include "statement/change_rows.h"
#include "statement/change_schema.h"
#include "statement/describe.h"
#include "statement/listing.h"
#include "statement/snapshots.h"
#include "statement/transaction_control.h"

namespace quern::internal {
namespace {

Outcome Execute(const sql::QueryPtr& statement, StatementRun& run) {
  Query query = BindQuery(*statement, run);
  SourcePtr rows = Compile(query, run.options());
  return {std::move(query.schema), std::move(rows)};
}

Outcome Execute(const sql::Explain& statement, StatementRun& run) {
  Query query = BindQuery(*statement.query, run);
  Listing list({{"plan", TypeId::kVarchar}});
  for (const std::string& line : statement.analyze
                                     ? ExplainAnalyze(query, run.options(), run.context())
                                     : Explain(query, run.options())) {
    list.Add({line});
  }
  return list.ToOutcome();
}

// A timeout of 0 is none.
bool IsLonger(std::chrono::microseconds timeout, std::chrono::microseconds than) {
  return than.count() > 0 && (timeout.count() == 0 || timeout > than);
}

Outcome Execute(const sql::Set& statement, StatementRun& run) {
  Session& session = run.session();
  Settings changed = session.settings;
  changed.Set(statement.name, statement.value ? BindConstant(*statement.value, run).ToString()
                                              : session.first_settings.Get(statement.name));
  if (run.client().tenant() && IsLonger(changed.timeout, session.settings.timeout)) {
    Fail(kInsufficientPrivilege, "a tenant's connection can only shorten its timeout, which is ",
         session.settings.Get("timeout"));
  }
  session.settings = changed;
  return {};
}

Outcome Execute(const sql::Show& statement, StatementRun& run) {
  const std::string value = run.session().settings.Get(statement.name);
  return Listing({{statement.name, TypeId::kVarchar}}).Add({value}).ToOutcome();
}

Outcome Execute(const sql::CopyTo& statement, StatementRun& run) {
  const std::string path = run.BindPath(statement.path);
  Outcome query = Execute(statement.query, run);
  const uint64_t rows = WriteFile(path, ToFileOptions(BindOptions(statement.options, run)),
                                  query.schema, *query.rows, run.context());
  return WriteReport({rows}, run);
}

Outcome Execute(const sql::Checkpoint& /*statement*/, StatementRun& run) {
  run.client().CheckMayWrite();
  run.engine().Checkpoint(run.context());
  if (auto& rollups = run.client().instance().auto_rollups) rollups->Tune(run.context());
  return {};
}

Outcome Execute(const sql::Compact& statement, StatementRun& run) {
  run.client().CheckMayWrite();
  run.engine().Compact(statement.table, run.context());
  return {};
}

Outcome Execute(const sql::Purge& statement, StatementRun& run) {
  run.client().CheckMayWrite();
  if (run.session().transaction) {
    Fail(ErrorCode::kInvalid,
         "PURGE waits for open transactions, so it cannot be part of one; COMMIT first");
  }
  run.engine().Purge(statement.table, run.context());
  return {};
}

Outcome Execute(const sql::CheckDatabase& /*statement*/, StatementRun& run) {
  const auto [files, bytes] = run.engine().Check(run.context());
  return Listing({{"files", TypeId::kBigInt}, {"bytes", TypeId::kBigInt}})
      .Add({files, bytes})
      .ToOutcome();
}

}  // namespace

Outcome Execute(ParsedStatement& parsed, StatementRun& run) {
  const sql::Statement& statement = parsed.statement;
  const bool controls_transaction = std::holds_alternative<sql::Begin>(statement.node) ||
                                    std::holds_alternative<sql::Rollback>(statement.node) ||
                                    std::holds_alternative<sql::Commit>(statement.node);
  if (!controls_transaction) CheckTransactionNotVoid(run.session());
  run.context().CheckCancelled();
  const SandboxScope scope(run.context());
  if (const auto* query = std::get_if<sql::QueryPtr>(&statement.node)) {
    auto [schema, rows] = parsed.bound.Compile(**query, run);
    return {std::move(schema), std::move(rows)};
  }
  run.ResolveTarget(statement);
  CheckTenantMayRun(statement, run);
  Outcome outcome =
      std::visit([&](const auto& node) { return Execute(node, run); }, statement.node);
  run.FinishChange();
  return outcome;
}

}  // namespace quern::internal
