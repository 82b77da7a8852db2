#include "support/sql_client.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "change/history.h"
#include "plan/build.h"
#include "sql/parser.h"

namespace quern::internal {

std::string JoinRows(std::vector<std::string> rows) {
  std::ranges::sort(rows);
  return Join(rows, "|");
}

std::string SqlClient::Do(std::string_view sql) {
  std::string result;
  try {
    for (const sql::Statement& statement : sql::Parse(sql)) result = Execute(statement);
  } catch (...) {
    snapshot_ = nullptr;
    throw;
  }
  snapshot_ = nullptr;
  return result;
}

bool SqlClient::Commit(std::vector<SourceAdvance> sources) {
  const std::unique_ptr<Transaction> transaction = std::move(transaction_);
  const bool applied = transaction->Commit(sources, engine_.context());
  key_outcomes_ = transaction->KeyOutcomes();
  return applied;
}

Table SqlClient::Stage(std::string_view insert) {
  const std::vector<sql::Statement> statements = sql::Parse(insert);
  const std::unique_ptr<Transaction> transaction = engine_.Begin(Transaction::Scope::kStatement);
  snapshot_ = transaction->snapshot();
  const std::string& table = std::get<sql::Insert>(statements.front().node).table;
  transaction->BeginStaging(*snapshot_->GetTable(table), engine_.context());
  Change(statements.front(), *transaction);
  snapshot_ = nullptr;
  return transaction->Stage(engine_.context());
}

std::string SqlClient::Execute(const sql::Statement& statement) {
  snapshot_ = nullptr;
  if (std::holds_alternative<sql::Checkpoint>(statement.node)) {
    engine_.Checkpoint(engine_.context());
    return "";
  }
  if (const auto* compact = std::get_if<sql::Compact>(&statement.node)) {
    engine_.Compact(compact->table, engine_.context());
    return "";
  }
  if (const auto* purge = std::get_if<sql::Purge>(&statement.node)) {
    engine_.Purge(purge->table, engine_.context());
    return "";
  }
  const std::unique_ptr<Transaction> own =
      transaction_ == nullptr ? engine_.Begin(Transaction::Scope::kStatement) : nullptr;
  Transaction& transaction = own == nullptr ? *transaction_ : *own;
  if (const auto* remove = std::get_if<sql::Delete>(&statement.node)) {
    transaction.LockTable(remove->table, engine_.context());
  } else if (const auto* update = std::get_if<sql::Update>(&statement.node)) {
    transaction.LockTable(update->table, engine_.context());
  } else if (const auto* rollup = std::get_if<sql::CreateRollup>(&statement.node)) {
    snapshot_ = transaction.snapshot();
    transaction.LockTable(BindCreateRollup(*rollup, *this).table->name, engine_.context());
  }
  snapshot_ = transaction.snapshot();
  if (const auto* query = std::get_if<sql::QueryPtr>(&statement.node)) {
    if (!snapshot_name_.empty()) snapshot_ = snapshot_->At(snapshot_name_);
    std::vector<std::string> rows;
    for (const Batch& batch : Run(BindQuery(**query, *this))) {
      for (size_t row = 0; row < batch.rows; ++row) {
        std::vector<std::string> values;
        for (const Vector& column : batch.columns) values.push_back(column.Get(row).ToString());
        rows.push_back(Join(values, " "));
      }
    }
    return JoinRows(std::move(rows));
  }
  const WriteCount count = Change(statement, transaction);
  snapshot_ = nullptr;
  if (own != nullptr) {
    own->Commit({}, engine_.context());
    key_outcomes_ = own->KeyOutcomes();
  }
  return Concat(count.rows, " ", count.expired);
}

WriteCount SqlClient::Change(const sql::Statement& statement, Transaction& transaction) {
  const Context& context = engine_.context();
  if (const auto* insert = std::get_if<sql::Insert>(&statement.node)) {
    if (const auto [table, rollup] = snapshot_->FindRollup(insert->table); table != nullptr) {
      Query rows = BindInsert(*insert, HistoryColumns(*table, *rollup), *this);
      return transaction.AppendHistory(*table, *rollup, *Compile(rows, options_), context);
    }
    const auto table = snapshot_->GetTable(insert->table);
    Query rows = BindInsert(*insert, *table, *this);
    return transaction.Append(*table, *Compile(rows, options_), context);
  }
  if (const auto* remove = std::get_if<sql::Delete>(&statement.node)) {
    const auto table = snapshot_->GetTable(remove->table);
    return transaction.Delete(*table, BindDelete(*remove, *table, *this), context);
  }
  if (const auto* update = std::get_if<sql::Update>(&statement.node)) {
    const auto table = snapshot_->GetTable(update->table);
    const BoundUpdate bound = BindUpdate(*update, *table, *this);
    return transaction.Update(*table, bound.where, bound.values, context);
  }
  if (const auto* table = std::get_if<sql::CreateTable>(&statement.node)) {
    transaction.CreateTable(BindCreateTable(*table, *this));
  } else if (const auto* rollup = std::get_if<sql::CreateRollup>(&statement.node)) {
    const BoundRollup bound = BindCreateRollup(*rollup, *this);
    transaction.CreateRollup(*bound.table, bound.rollup, context);
  } else if (const auto* made = std::get_if<sql::CreateSnapshot>(&statement.node)) {
    transaction.CreateSnapshot(made->name, made->if_taken == sql::IfTaken::kReplace);
  } else if (const auto* dropped = std::get_if<sql::DropSnapshot>(&statement.node)) {
    transaction.DropSnapshot(dropped->name);
  } else if (const auto* restore = std::get_if<sql::Restore>(&statement.node)) {
    return {transaction.RestoreTable(restore->table, snapshot_->GetNamed(restore->snapshot))};
  } else if (const auto* drop = std::get_if<sql::Drop>(&statement.node)) {
    if (drop->kind == sql::ObjectKind::kTable) {
      transaction.DropTable(*snapshot_->GetTable(drop->name));
    } else {
      const RollupOfTable found = snapshot_->GetRollup(drop->name);
      transaction.DropRollup(*found.table, *found.rollup, drop->force);
    }
  } else {
    const auto& alter = std::get<sql::Alter>(statement.node);
    const RollupOfTable found = snapshot_->FindRollup(alter.name);
    const auto altered = found.table != nullptr ? found.table : snapshot_->GetTable(alter.name);
    if (const auto* add = std::get_if<sql::Alter::AddColumn>(&alter.action)) {
      transaction.AddColumn(*altered, BindColumn(add->column, 0, *this));
    } else if (const auto* drop = std::get_if<sql::Alter::DropColumn>(&alter.action)) {
      transaction.DropColumn(*altered, ResolveColumn(*altered, drop->column).stored.id);
    } else if (const auto* widen = std::get_if<sql::Alter::SetType>(&alter.action)) {
      const ColumnId column = ResolveColumn(*altered, widen->column).stored.id;
      transaction.SetColumnType(*altered, column, widen->type);
    } else if (const auto* key = std::get_if<sql::Alter::AddKey>(&alter.action)) {
      transaction.AddPrimaryKey(*altered, BindClusterBy(key->columns, *altered), context);
    } else if (std::holds_alternative<sql::Alter::DropKey>(alter.action)) {
      transaction.DropPrimaryKey(*altered);
    } else if (const auto* set = std::get_if<sql::Alter::SetOptions>(&alter.action)) {
      Table changed = *altered;
      if (found.table != nullptr) {
        Rollup& rollup = changed.rollups[found.rollup - altered->rollups.data()];
        ApplyRollupOptions(set->options, rollup, *this);
      } else {
        ApplyTableOptions(set->options, changed, *this);
      }
      transaction.Redefine(changed, set->force);
    } else {
      const sql::Expr& before = std::get<sql::Alter::DropEvents>(alter.action).before;
      transaction.DropEventsBefore(*altered,
                                   BindConstant(before, *this, TypeId::kTimestamp).as<int64_t>());
    }
  }
  return {};
}

std::optional<NamedRelation> SqlClient::FindRelation(std::string_view name) {
  if (const auto table = snapshot_->FindTable(name)) return NamedRelation{table};
  const RollupOfTable found = snapshot_->FindRollup(name);
  if (found.table == nullptr) return std::nullopt;
  return NamedRelation{found.table, found.rollup};
}

// Any table function is range(count), with the column i.
TableSource SqlClient::CallTableFunction(std::string_view /*name*/, std::vector<Datum> args,
                                         std::vector<NamedValue> /*options*/) {
  const auto count = static_cast<size_t>(args.at(0).as<int64_t>());
  const auto open = [count](const std::vector<size_t>& positions) {
    std::vector<Batch> batches;
    for (size_t first = 0; first < count; first += kBatchRows) {
      Vector numbers = Vector::Flat(TypeId::kBigInt, std::min(kBatchRows, count - first));
      std::iota(numbers.mutable_values<int64_t>(),
                numbers.mutable_values<int64_t>() + numbers.size(), first);
      batches.push_back({std::vector(positions.size(), numbers), numbers.size()});
    }
    return MakeBatchSource(std::move(batches));
  };
  return {.label = "range", .schema = {{"i", TypeId::kBigInt}}, .open = open};
}

TableSource SqlClient::ReadFile(std::string_view path) {
  Fail(ErrorCode::kUnsupported, "this client cannot read ", path);
}

std::vector<Batch> SqlClient::Run(Query query) {
  return Collect(*Compile(query, options_), engine_.context());
}

}  // namespace quern::internal
