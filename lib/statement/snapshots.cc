#include "statement/snapshots.h"

#include "base/error.h"
#include "statement/listing.h"

namespace quern::internal {
namespace {

std::string BindSourceName(const sql::Expr& name, StatementRun& run) {
  const Datum value = BindConstant(name, run);
  if (value.is_null() || value.type() != TypeId::kVarchar) {
    Fail(ErrorCode::kInvalid, "a source's name must be text, such as 'calls/0', not ", value);
  }
  return value.ToString();
}

// The value of the one option that a statement takes, which is given once and is not NULL.
Datum BindSoleOption(const sql::Options& options, std::string_view statement, std::string_view name,
                     Type type, StatementRun& run) {
  for (const sql::NamedExpr& option : options) {
    if (option.name == name) continue;
    Fail(ErrorCode::kInvalid, statement, " takes only ", name, ", not ", Quoted(option.name));
  }
  if (options.size() > 1) Fail(ErrorCode::kInvalid, statement, " takes ", name, " only once");
  const auto& [given, expr] = options.front();
  Datum value = BindConstant(expr, run, type);
  if (value.is_null()) Fail(ErrorCode::kInvalid, "in ", statement, ", ", name, " cannot be NULL");
  return value;
}

}  // namespace

Outcome Execute(const sql::CreateSnapshot& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  if (statement.if_taken == sql::IfTaken::kKeep && run.present().FindNamed(statement.name)) {
    return {};
  }
  transaction.CreateSnapshot(statement.name, statement.if_taken == sql::IfTaken::kReplace);
  return {};
}

Outcome Execute(const sql::DropSnapshot& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  if (statement.if_exists && !run.present().FindNamed(statement.name)) return {};
  transaction.DropSnapshot(statement.name);
  // The statement's own hold on the files would keep the commit from removing them.
  run.ForgetSnapshot();
  return {};
}

Schema RestoreReportSchema() {
  return {
      {"discarded", TypeId::kBigInt}, {"source", TypeId::kVarchar}, {"position", TypeId::kBigInt}};
}

Outcome Execute(const sql::Restore& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  const Snapshot& present = run.present();
  const NamedSnapshotPtr from = present.GetNamed(statement.snapshot);
  const uint64_t discarded = transaction.RestoreTable(statement.table, from);

  Listing report(RestoreReportSchema());
  bool has_moved_source = false;
  present.sources.ForEachChangeSince(from->state->sources, [&](const auto* then, const auto* now) {
    const std::string& source = (then != nullptr ? then : now)->first;
    // One that is not listed stands at 0.
    const int64_t position = from->state->PositionOfSource(source);
    if (position == present.PositionOfSource(source)) return;
    report.Add({discarded, ListedText(source), position});
    has_moved_source = true;
  });
  if (!has_moved_source) report.Add({discarded, Value(), Value()});
  return report.ToOutcome();
}

Outcome Execute(const sql::AlterSource& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  const std::string source = BindSourceName(statement.source, run);
  const auto position =
      BindSoleOption(statement.options, "ALTER SOURCE", "position", TypeId::kBigInt, run)
          .as<int64_t>();
  if (position < 0) {
    Fail(ErrorCode::kInvalid, "source ", Quoted(source), " cannot stand at ", position,
         ": positions start at 0");
  }
  transaction.ResetSource(source, position);
  return {};
}

Outcome Execute(const sql::DropSource& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  const std::string source = BindSourceName(statement.source, run);
  if (run.present().sources.Find(source) != nullptr) {
    transaction.ResetSource(source, std::nullopt);
  } else if (!statement.if_exists) {
    Fail(kUndefinedObject, "there is no source ", Quoted(source), "; see quern_sources()");
  }
  return {};
}

Outcome Execute(const sql::Backup& statement, StatementRun& run) {
  const std::string path = run.BindPath(statement.path);
  if (!run.client().snapshot_name().empty()) {
    Fail(ErrorCode::kInvalid,
         "BACKUP copies the present with all snapshots, so it needs a connection without the "
         "option snapshot");
  }
  const bool is_incremental =
      !statement.options.empty() &&
      BindSoleOption(statement.options, "BACKUP", "incremental", TypeId::kBoolean, run)
              .as<int64_t>() != 0;
  run.engine().Backup(path, run.context(), is_incremental);
  return {};
}

}  // namespace quern::internal
