#include "statement/change_schema.h"

#include <algorithm>

#include "base/error.h"
#include "change/key_definition.h"
#include "plan/key_binder.h"
#include "statement/change_rows.h"
#include "statement/policies.h"
#include "statement/table_functions.h"

namespace quern::internal {
namespace {

using sql::ObjectKind;

// Throws if the name is not that of an object of this kind.
void DropObject(ObjectKind kind, const std::string& name, bool force, StatementRun& run) {
  Transaction& transaction = run.Change();
  if (kind == ObjectKind::kTable)
    return transaction.DropTable(*run.target_snapshot().GetTable(name));
  if (kind == ObjectKind::kMacro) return transaction.DropView(run.target_snapshot().GetMacro(name));
  if (kind == ObjectKind::kView) return transaction.DropView(run.target_snapshot().GetView(name));
  const auto [table, rollup] = run.target_snapshot().GetRollup(name);
  transaction.DropRollup(*table, *rollup, force);
}

// CREATE ... IF NOT EXISTS, of a name that does.
bool KeepsExisting(const auto& create, StatementRun& run) {
  run.Change();
  return create.if_taken == sql::IfTaken::kKeep && run.target_snapshot().HasName(create.name);
}

// CREATE OR REPLACE, of a name that exists.
bool Replaces(const auto& create, StatementRun& run) {
  return create.if_taken == sql::IfTaken::kReplace && run.target_snapshot().HasName(create.name);
}

// One ALTER of a table or a rollup.
class Alteration {
 public:
  Alteration(const sql::Alter& statement, StatementRun& run)
      : run_(run), transaction_(run.Change()) {
    if (statement.kind == ObjectKind::kTable) {
      changed_ = *(table_ = run.target_snapshot().GetTable(statement.name));
    } else {
      const auto [table, rollup] = run.target_snapshot().GetRollup(statement.name);
      changed_ = *(table_ = table);
      rollup_ = &changed_.rollups[rollup - table->rollups.data()];
    }
  }

  void Apply(const sql::Alter::AddColumn& action) {
    if (action.if_not_exists && HasColumn(action.column.name)) return;
    transaction_.AddColumn(*table_, BindColumn(action.column, table_->next_column_id, run_));
    CheckPoliciesSurvive(Concat("add column ", Quoted(action.column.name)), run_);
  }

  void Apply(const sql::Alter::DropColumn& action) {
    if (action.if_exists && !HasColumn(action.column)) return;
    transaction_.DropColumn(*table_, Column(action.column).stored.id);
    CheckPoliciesSurvive(Concat("drop column ", Quoted(action.column)), run_);
  }

  void Apply(const sql::Alter::RenameColumn& action) {
    TableColumn& column = Column(action.column);
    if (!SameName(action.column, action.to) && HasColumn(action.to)) {
      Fail(kDuplicateColumn, Quoted(table_->name), " already has a column ", Quoted(action.to));
    }
    column.name = action.to;
    transaction_.Redefine(changed_);
    CheckPoliciesSurvive(Concat("rename column ", Quoted(action.column), " to ", Quoted(action.to)),
                         run_);
  }

  void Apply(const sql::Alter::SetType& action) {
    transaction_.SetColumnType(*table_, Column(action.column).stored.id, action.type);
  }

  void Apply(const sql::Alter::SetDefault& action) {
    TableColumn& column = Column(action.column);
    column.default_value =
        action.value ? BindDefault(*action.value, column.stored.type, run_) : nullptr;
    transaction_.Redefine(changed_);
  }

  void Apply(const sql::Alter::DropNotNull& action) {
    TableColumn& column = Column(action.column);
    if (table_->time && table_->time->id == column.stored.id) {
      Fail(ErrorCode::kInvalid, Quoted(column.name), " is the time column, which is never NULL");
    }
    if (const std::string_view role = KeyRoleOf(*table_, column.stored.id); !role.empty()) {
      Fail(ErrorCode::kInvalid, Quoted(column.name), " is never NULL, since ", role);
    }
    column.not_null = false;
    transaction_.Redefine(changed_);
  }

  void Apply(const sql::Alter::Rename& action) {
    transaction_.Rename(rollup_ == nullptr ? table_->name : rollup_->name, action.to);
  }

  void Apply(const sql::Alter::SetOptions& action) {
    if (rollup_ == nullptr) {
      ApplyTableOptions(action.options, changed_, run_);
    } else {
      ApplyRollupOptions(action.options, *rollup_, run_);
      for (Rollup& earlier : changed_.rollups) {
        if (earlier.name == rollup_->name) earlier.layout.retention = rollup_->layout.retention;
      }
    }
    transaction_.Redefine(changed_, action.force);
  }

  void Apply(const sql::Alter::ClusterBy& action) {
    if (rollup_ == nullptr) {
      changed_.events.cluster_by = BindClusterBy(action.columns, changed_);
    } else {
      rollup_->layout.cluster_by = BindClusterBy(action.columns, *rollup_);
    }
    transaction_.Redefine(changed_);
  }

  void Apply(const sql::Alter::DropEvents& action) {
    const Datum before = BindConstant(action.before, run_, TypeId::kTimestamp);
    if (before.is_null()) Fail(ErrorCode::kInvalid, "DROP EVENTS BEFORE needs a time, not NULL");
    transaction_.DropEventsBefore(*table_, before.as<int64_t>());
  }

  void Apply(const sql::Alter::AddKey& action) {
    transaction_.AddPrimaryKey(*table_, BindKeyColumns(action.columns, *table_), run_.context());
  }

  void Apply(const sql::Alter::DropKey& /*action*/) {
    if (!table_->key) Fail(kUndefinedObject, Quoted(table_->name), " has no primary key");
    transaction_.DropPrimaryKey(*table_);
  }

 private:
  bool HasColumn(std::string_view name) const {
    return std::any_of(changed_.columns.begin(), changed_.columns.end(),
                       [&](const TableColumn& column) { return SameName(column.name, name); });
  }

  TableColumn& Column(std::string_view name) {
    return changed_.columns[&ResolveColumn(changed_, name) - changed_.columns.data()];
  }

  StatementRun& run_;
  Transaction& transaction_;
  std::shared_ptr<const Table> table_;
  Table changed_;
  Rollup* rollup_ = nullptr;  // In `changed_`.
};

}  // namespace

Outcome Execute(const sql::CreateTable& statement, StatementRun& run) {
  if (KeepsExisting(statement, run)) return {};
  std::optional<Query> rows;
  if (statement.query != nullptr) rows = BindQuery(*statement.query, run);
  Table table = BindCreateTable(statement, run, rows ? rows->schema : Schema());
  table.is_temporary = run.targets_temporary();
  if (Replaces(statement, run)) {
    run.Change().DropTable(*run.target_snapshot().GetTable(statement.name),
                           /*may_be_copied=*/rows.has_value());
  }
  run.Change().CreateTable(std::move(table));
  if (!rows) return {};

  const auto created = run.Change().FindTable(statement.name);
  std::vector<std::string> names;
  for (const TableColumn& column : created->columns) names.push_back(column.name);
  return WriteReport(AppendQuery(FitToTable(*std::move(rows), names, *created, run), *created, run),
                     run);
}

Outcome Execute(const sql::CreateRollup& statement, StatementRun& run) {
  if (KeepsExisting(statement, run)) return {};
  // Only binding tells which table to lock, and the catalog may change while it waits for the lock.
  run.Change().LockTable(BindCreateRollup(statement, run).table->name, run.context());
  run.ForgetSnapshot();
  if (KeepsExisting(statement, run)) return {};
  BoundRollup bound = BindCreateRollup(statement, run);
  Transaction& transaction = run.Change();
  if (Replaces(statement, run)) {
    const auto [table, old] = run.snapshot().GetRollup(statement.name);
    if (table->id == bound.table->id && !old->automatic) {
      transaction.ReplaceRollup(*table, *old, std::move(bound.rollup), run.context());
      return {};
    }
    DropObject(ObjectKind::kRollup, statement.name, /*force=*/false, run);
  }
  transaction.CreateRollup(*transaction.snapshot()->GetTable(bound.table->name),
                           std::move(bound.rollup), run.context());
  return {};
}

Outcome Execute(const sql::CreateView& statement, StatementRun& run) {
  if (KeepsExisting(statement, run)) return {};
  CheckView(statement, run.targets_temporary(), run);
  if (Replaces(statement, run)) DropObject(ObjectKind::kView, statement.name, /*force=*/false, run);
  run.Change().CreateView({statement.name, statement.sql});
  return {};
}

Outcome Execute(const sql::CreateMacro& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  const bool exists = run.target_snapshot().FindMacro(statement.name) != nullptr;
  if (exists && statement.if_taken == sql::IfTaken::kKeep) return {};
  CheckMacro(statement, IsBuiltInTableFunction(AsciiLower(statement.name)), run);
  if (exists && statement.if_taken == sql::IfTaken::kReplace)
    DropObject(ObjectKind::kMacro, statement.name, /*force=*/false, run);
  transaction.CreateView({statement.name, statement.sql, /*is_macro=*/true});
  return {};
}

Outcome Execute(const sql::Drop& statement, StatementRun& run) {
  run.Change();
  const Snapshot& snapshot = run.target_snapshot();
  const bool exists = statement.kind == ObjectKind::kMacro
                          ? snapshot.FindMacro(statement.name) != nullptr
                          : snapshot.HasName(statement.name);
  if (statement.if_exists && !exists) return {};
  DropObject(statement.kind, statement.name, statement.force, run);
  return {};
}

Outcome Execute(const sql::Alter& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  if (std::holds_alternative<sql::Alter::AddKey>(statement.action)) {
    transaction.LockTable(statement.name, run.context());
  }
  if (statement.if_exists && !run.target_snapshot().HasName(statement.name)) return {};
  if (statement.kind == ObjectKind::kView) {
    transaction.Rename(run.target_snapshot().GetView(statement.name).name,
                       std::get<sql::Alter::Rename>(statement.action).to);
  } else {
    Alteration alteration(statement, run);
    std::visit([&](const auto& action) { alteration.Apply(action); }, statement.action);
  }
  return {};
}

}  // namespace quern::internal
