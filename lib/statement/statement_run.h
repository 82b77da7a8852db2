// One run of one statement.
#pragma once

#include <map>

#include "base/progress.h"
#include "base/query_priority.h"
#include "base/sandbox.h"
#include "plan/binder.h"
#include "session/session.h"
#include "statement/policies.h"

namespace quern::internal {

// A statement's result. Keep its StatementRun alive while the rows are read.
struct Outcome {
  Schema schema;
  SourcePtr rows = MakeBatchSource({});
  bool is_write_report = false;
};

using CancelFlag = std::shared_ptr<std::atomic<bool>>;

// The session is needed only until the statement has given its Outcome.
class StatementRun final : public Environment {
 public:
  // Without `memory`, the statement uses the connection's budget.
  StatementRun(Session& session, std::string_view sql, std::vector<Datum> parameters,
               MemoryBudget* memory = nullptr);

  Session& session() const { return session_; }
  Client& client() const { return *session_.client; }
  Engine& engine() const { return *client().instance().engine; }
  const Context& context() const { return context_; }
  std::string_view sql() const { return sql_; }
  QueryLog::Entry& log() { return log_; }

  // The database as it was before the statement changed anything.
  const Snapshot& present();
  // What names are looked up in: that, or the named snapshot of the connection or of an AT clause.
  const Snapshot& snapshot();
  // The latest commit, as it was when the statement first asked, whatever else it reads.
  const Snapshot& latest();
  // Has the next call of those ask the transaction again.
  void ForgetSnapshot();

  // Whether it exists for the connection. All does, unless that is a tenant's.
  bool Shows(const Table& table) { return !policies_ || policies_->Shows(table); }
  bool Shows(const Table& table, const Rollup& rollup) {
    return !policies_ || policies_->Shows(table, rollup);
  }
  // The names in snapshot() that exist for the connection.
  std::vector<std::string> ShownNames();

  // The same for the connection's temporary objects. Null if it has never had one.
  const Snapshot* temporary_snapshot();

  // Finds out whether the statement's target is temporary. Call it before all else.
  void ResolveTarget(const sql::Statement& statement);
  bool targets_temporary() const { return targets_temporary_; }
  // The one of those two snapshots that the target belongs to.
  const Snapshot& target_snapshot() {
    return targets_temporary_ ? *temporary_snapshot() : snapshot();
  }

  // The connection's transaction for the target, or else the statement's own. Call it before the
  // snapshots. Throws if the connection may not write.
  Transaction& Change();
  // Commits, if the transaction is the statement's own. After it the run cannot be cancelled.
  void FinishChange();
  // What became of the rows that the statement has appended to a table with a key. It commits
  // first, if the transaction is the statement's own, since that has the last word.
  WriteCount SettleKeys();

  // The name of a file or folder. Throws unless SQL may use files.
  std::string BindPath(const sql::Expr& path);
  // Checks that SQL may read files, and keeps the rows that ON_ERROR leaves out.
  TableSource OpenFile(std::string path, std::string format, std::vector<NamedValue> options,
                       std::vector<TargetColumn> target = {});
  // Null unless a file was opened with ON_ERROR.
  const RejectedRows* rejected() const { return rejected_.get(); }

  // From now on the name stands for these rows.
  void DefineRelation(std::string name, TableSource rows);

  std::optional<NamedRelation> FindRelation(std::string_view name) override;
  std::optional<NamedRelation> FindTemporary(std::string_view name) override;
  std::optional<std::string> FindMacro(std::string_view name, bool or_temporary) override;
  std::string ReadAt(std::string snapshot) override;
  std::vector<std::string> RelationNames() override;
  TableSource CallTableFunction(std::string_view name, std::vector<Datum> args,
                                std::vector<NamedValue> options) override;
  TableSource ReadFile(std::string_view path) override;
  ExprPtr CallHostFunction(std::string_view name, std::span<const ExprPtr> args) override;
  Datum Parameter(size_t index) override;
  int64_t Now() override;
  Datum Tenant() override;
  ParameterTypes* parameter_types() override { return parameter_types_; }
  const PlanOptions& options() override {
    plan_options_ = session_.settings.plan;
    plan_options_.environment = this;
    plan_options_.policies = policies_ ? &*policies_ : nullptr;
    return plan_options_;
  }
  std::vector<Batch> Run(Query query) override;

  // All of `source`, in order. It counts against the memory limit until the run ends.
  std::vector<Batch> Gather(Source& source);

  // Prepares a query that has failed to be bound and run again. Returns false if it reads a file or
  // a host's table, since those may not be readable twice.
  bool Rewind();

  // From now on statements are bound with stand-ins for their parameters, only to be described.
  void DescribeOnly(ParameterTypes& types) { parameter_types_ = &types; }

  // Gives the run a new Sandbox. That of a tenant's connection has one from the start.
  void EnterSandbox();

  // Makes the run stop when `flag` is set, rather than when its connection is cancelled.
  void CancelBy(CancelFlag flag);

  // Makes other work yield its core to this query, until the query proves to be a long one.
  void ClaimPriority();

 private:
  Transaction& ChangeTemporary();
  // FindRelation, without PostgreSQL's catalog.
  std::optional<NamedRelation> FindOwnRelation(std::string_view name);

  Session& session_;
  const std::string_view sql_;
  const std::vector<Datum> parameters_;
  ParameterTypes* parameter_types_ = nullptr;
  QueryLog::Entry log_;
  std::optional<ProgressMeter> progress_;
  CancelFlag cancelled_;
  Context context_;
  std::shared_ptr<Sandbox> sandbox_;
  std::optional<TenantPolicies> policies_;
  bool is_trying_views_ = false;
  std::optional<QueryPriority::Claim> priority_claim_;
  PlanOptions plan_options_;
  Reservation gathered_;
  bool reads_outside_ = false;
  std::optional<int64_t> now_;
  std::unique_ptr<Transaction> own_transaction_;
  SnapshotPtr present_;
  SnapshotPtr latest_;
  std::string reading_at_;                           // As for ReadAt.
  std::map<std::string, SnapshotPtr> named_states_;  // Those of `present_` that have been read.
  SnapshotPtr temporary_snapshot_;
  bool targets_temporary_ = false;
  std::optional<WriteCount> earlier_key_outcomes_;  // Those of the transaction, at Change().
  std::shared_ptr<RejectedRows> rejected_;
  std::vector<std::pair<std::string, TableSource>> defined_;
};

// Notes in the query log what `work` throws.
template <typename Work>
std::invoke_result_t<Work> Logged(StatementRun& run, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    run.log().SetError(error.what());
    throw;
  }
}

// A table, a rollup or a view, whoever may see it.
std::optional<NamedRelation> FindStoredRelation(const Snapshot& snapshot, std::string_view name);

std::vector<FileOption> ToFileOptions(std::vector<NamedValue> options);

}  // namespace quern::internal
