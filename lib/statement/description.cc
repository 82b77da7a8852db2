#include "statement/description.h"

#include <algorithm>

#include "base/error.h"
#include "change/history.h"
#include "plan/bind/parameter_types.h"
#include "plan/key_binder.h"
#include "session/host/result_data.h"
#include "statement/change_rows.h"
#include "statement/describe.h"
#include "statement/snapshots.h"
#include "statement/statement_run.h"

namespace quern::internal {
namespace {

// Binds each kind of statement as far as its parameters and its result's columns go. It begins no
// transaction and takes no lock.
class StatementDescriber {
 public:
  StatementDescriber(StatementRun& run, ParameterTypes& parameters)
      : run_(run), parameters_(parameters) {}

  Outcome operator()(const sql::QueryPtr& query) { return {BindQuery(*query, run_).schema}; }

  Outcome operator()(const sql::Explain& statement) {
    BindQuery(*statement.query, run_);
    return {{{"plan", TypeId::kVarchar}}};
  }

  // These only read the catalog.
  Outcome operator()(const sql::Describe& statement) { return Execute(statement, run_); }
  Outcome operator()(const sql::ShowTables& statement) { return Execute(statement, run_); }
  Outcome operator()(const sql::ShowCreate& statement) { return Execute(statement, run_); }

  Outcome operator()(const sql::Show& statement) { return {{{statement.name, TypeId::kVarchar}}}; }

  Outcome operator()(const sql::CheckDatabase& /*statement*/) {
    return {{{"files", TypeId::kBigInt}, {"bytes", TypeId::kBigInt}}};
  }

  Outcome operator()(const sql::Insert& statement) {
    if (const auto [table, rollup] = run_.target_snapshot().FindRollup(statement.table); table) {
      BindInsert(statement, HistoryColumns(*table, *rollup), run_);
      return WriteReport({}, run_);
    }
    const auto table = Target(statement.table);
    BindInsert(statement, *table, run_);
    if (statement.on_conflict) {
      CheckConflictTarget(*statement.on_conflict, *table);
      if (statement.on_conflict->updates) BindConflictUpdate(statement, *table, {}, run_);
    }
    return Report(*table);
  }

  Outcome operator()(const sql::Delete& statement) {
    const auto table = Target(statement.table);
    BindDelete(statement, *table, run_);
    return Report(*table);
  }

  Outcome operator()(const sql::Update& statement) {
    const auto table = Target(statement.table);
    BindUpdate(statement, *table, run_);
    return Report(*table);
  }

  Outcome operator()(const sql::Merge& statement) {
    const auto table = Target(statement.table);
    BindMerge(statement, *table, run_);
    return Report(*table);
  }

  Outcome operator()(const sql::CopyFrom& statement) {
    Expect(statement.path, TypeId::kVarchar);
    Outcome report = Report(*Target(statement.table));
    const bool may_reject =
        std::ranges::count(statement.options, "on_error", &sql::NamedExpr::name);
    if (may_reject) report.schema.insert(report.schema.begin() + 2, {"rejected", TypeId::kBigInt});
    return report;
  }

  Outcome operator()(const sql::CopyTo& statement) {
    Expect(statement.path, TypeId::kVarchar);
    BindQuery(*statement.query, run_);
    return WriteReport({}, run_);
  }

  Outcome operator()(const sql::CreateTable& statement) {
    if (statement.query == nullptr) return {};
    BindQuery(*statement.query, run_);
    const bool is_kept =
        statement.if_taken == sql::IfTaken::kKeep && run_.target_snapshot().HasName(statement.name);
    return is_kept ? Outcome() : WriteReport({}, run_);
  }

  Outcome operator()(const sql::Commit& statement) {
    for (const sql::Options& source : statement.sources) {
      for (const auto& [name, value] : source) {
        Expect(value, name == "source" ? TypeId::kVarchar : TypeId::kBigInt);
      }
    }
    return statement.sources.empty() ? Outcome() : Outcome{{{"applied", TypeId::kBoolean}}};
  }

  Outcome operator()(const sql::Backup& statement) {
    Expect(statement.path, TypeId::kVarchar);
    return {};
  }

  Outcome operator()(const sql::Restore& /*statement*/) { return {RestoreReportSchema()}; }

  Outcome operator()(const sql::AlterSource& statement) {
    Expect(statement.source, TypeId::kVarchar);
    for (const auto& [name, value] : statement.options) Expect(value, TypeId::kBigInt);
    return {};
  }

  Outcome operator()(const sql::DropSource& statement) {
    Expect(statement.source, TypeId::kVarchar);
    return {};
  }

  // The other statements give no columns.
  template <typename Other>
  Outcome operator()(const Other& /*statement*/) {
    return {};
  }

 private:
  std::shared_ptr<const Table> Target(std::string_view name) {
    return run_.target_snapshot().GetTable(name);
  }

  Outcome Report(const Table& table) { return WriteReport({}, run_, table.key.has_value()); }

  void Expect(const sql::Expr& value, Type type) {
    if (const auto* parameter = value.As<sql::Parameter>()) {
      parameters_.Expect(parameter->index, type);
    }
  }

  StatementRun& run_;
  ParameterTypes& parameters_;
};

bool MayBeForStandIn(const Error& error) {
  return error.code() == ErrorCode::kInvalid || error.code() == ErrorCode::kData;
}

}  // namespace

Description DescribeStatement(Session& session, const sql::Statement& statement,
                              std::string_view text, std::vector<Type> declared) {
  using StandIns = ParameterTypes::StandIns;
  // What one binding learns may type more parameters in the next, as in `SELECT $1 ... LIMIT $1`.
  constexpr int kMostBindings = 4;

  ParameterTypes parameters(std::move(declared));
  StatementRun run(session, text, {});
  run.DescribeOnly(parameters);
  run.ResolveTarget(statement);
  CheckTenantMayRun(statement, run);
  const SandboxScope scope(run.context());
  std::exception_ptr first_failure;
  for (const StandIns stand_ins :
       {StandIns::kNulls, StandIns::kUntypedAsNumbers, StandIns::kUntypedAsText}) {
    parameters.Use(stand_ins);
    try {
      Outcome outcome;
      for (int i = 0; i < kMostBindings; ++i) {
        const std::vector<Type> before = parameters.types();
        outcome = std::visit(StatementDescriber(run, parameters), statement.node);
        if (parameters.types() == before) break;
      }
      return {parameters.types(),
              MakeResult(std::move(outcome.schema), {}, outcome.is_write_report)};
    } catch (const Error& error) {
      if (first_failure == nullptr) first_failure = std::current_exception();
      if (statement.parameters == 0 || !MayBeForStandIn(error)) break;
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace quern::internal
