// Just enough SQL over an Engine for tests that give it a store, a clock or sizes of their own.
#pragma once

#include "plan/binder.h"
#include "transaction/engine.h"

namespace quern::internal {

// Small enough that a few hundred rows take every path.
inline constexpr WriteSizes kTinySizes = {
    .seal_rows = 24, .load_rows = 40, .segment_rows = 128, .log_bytes = 6000};

class SqlClient final : Environment {
 public:
  // With `snapshot`, queries read the named snapshot.
  explicit SqlClient(Engine& engine, std::string snapshot = "")
      : engine_(engine), snapshot_name_(std::move(snapshot)) {}

  // Returns the rows of the last statement, sorted, as "a b|c d". A write gives "rows expired".
  std::string Do(std::string_view sql);

  void Begin() { transaction_ = engine_.Begin(Transaction::Scope::kExplicit); }
  bool Commit(std::vector<SourceAdvance> sources = {});
  void Rollback() { transaction_ = nullptr; }
  // What became of the last commit's rows for tables with a key.
  const WriteCount& key_outcomes() const { return key_outcomes_; }

  // Writes the rows of an INSERT into segments, and adds such rows to the open transaction.
  Table Stage(std::string_view insert);
  void AppendStaged(const Table& staged) { transaction_->AppendStaged(staged, engine_.context()); }

 private:
  std::string Execute(const sql::Statement& statement);
  WriteCount Change(const sql::Statement& statement, Transaction& transaction);

  std::optional<NamedRelation> FindRelation(std::string_view name) override;
  std::vector<std::string> RelationNames() override { return snapshot_->Names(); }
  TableSource CallTableFunction(std::string_view name, std::vector<Datum> args,
                                std::vector<NamedValue> options) override;
  TableSource ReadFile(std::string_view path) override;
  ExprPtr CallHostFunction(std::string_view, std::span<const ExprPtr>) override { return nullptr; }
  Datum Parameter(size_t /*index*/) override { return {}; }
  int64_t Now() override { return engine_.Now(); }
  const PlanOptions& options() override { return options_; }
  std::vector<Batch> Run(Query query) override;

  Engine& engine_;
  std::string snapshot_name_;
  PlanOptions options_;
  std::unique_ptr<Transaction> transaction_;
  SnapshotPtr snapshot_;
  WriteCount key_outcomes_;
};

// Sorts the rows and joins them as SqlClient::Do does.
std::string JoinRows(std::vector<std::string> rows);

}  // namespace quern::internal
