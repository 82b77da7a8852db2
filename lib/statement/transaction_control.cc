#include "statement/transaction_control.h"

#include "base/error.h"
#include "session/session_use.h"
#include "statement/listing.h"

namespace quern::internal {
namespace {

void CheckInTransaction(StatementRun& run, std::string_view statement) {
  if (run.session().transaction) return;
  Fail(kNoActiveTransaction, statement,
       " needs a transaction, and none is open; start one with BEGIN");
}

SourceAdvance BindAdvance(const sql::Options& options, StatementRun& run) {
  std::optional<std::string> source;
  std::optional<int64_t> position;
  std::optional<int64_t> after;
  for (const auto& [name, expr] : options) {
    const auto bind = [&, &name = name, &expr = expr](Type type, bool is_repeated) {
      Datum value = BindConstant(expr, run, type);
      if (value.is_null() || is_repeated) {
        Fail(ErrorCode::kInvalid, "each source of COMMIT WITH has one ", name,
             ", which is not NULL");
      }
      return value;
    };
    if (name == "source") {
      source = bind(TypeId::kVarchar, source.has_value()).ToString();
    } else if (name == "position") {
      position = bind(TypeId::kBigInt, position.has_value()).as<int64_t>();
    } else if (name == "after") {
      after = bind(TypeId::kBigInt, after.has_value()).as<int64_t>();
    } else {
      Fail(ErrorCode::kInvalid, "COMMIT WITH takes source, after and position, not ", Quoted(name));
    }
  }
  if (!source || !position) {
    Fail(ErrorCode::kInvalid, "COMMIT WITH needs both a source and a position");
  }
  return AdvanceOf({*source, *position, after});
}

}  // namespace

Outcome Execute(const sql::Begin& statement, StatementRun& run) {
  auto& transaction = run.session().transaction;
  if (transaction) {
    Fail(kActiveTransaction, "a transaction is already open, and is now void; ROLLBACK it first");
  }
  *transaction = std::make_unique<OpenTransaction>(
      OpenTransaction{run.engine().Begin(Transaction::Scope::kExplicit), statement.read_only});
  return {};
}

Outcome Execute(const sql::Commit& statement, StatementRun& run) {
  CheckInTransaction(run, "COMMIT");
  if (run.session().transaction->is_void()) {
    const std::string why = WhyVoid(run.session());
    *run.session().transaction = nullptr;
    Fail(kVoidTransaction, "the transaction was void, and is rolled back; ", why);
  }
  std::vector<SourceAdvance> sources;
  for (const sql::Options& source : statement.sources) sources.push_back(BindAdvance(source, run));
  if (!sources.empty()) run.Change();
  const std::unique_ptr<OpenTransaction> transaction = std::move(*run.session().transaction);
  // The temporary changes are written out first and committed last, where nothing is left to fail.
  Transaction* temporary = transaction->temporary_changes.get();
  if (temporary != nullptr) temporary->snapshot();
  const bool applied = transaction->changes->Commit(sources, run.context());
  run.FinishChange();
  if (temporary != nullptr && applied) temporary->Commit({}, run.context());
  if (sources.empty()) return {};
  return Listing({{"applied", TypeId::kBoolean}}).Add({applied}).ToOutcome();
}

Outcome Execute(const sql::Rollback& /*statement*/, StatementRun& run) {
  CheckInTransaction(run, "ROLLBACK");
  *run.session().transaction = nullptr;
  return {};
}

SourceAdvance AdvanceOf(const SourcePosition& position) {
  return {position.source, position.after.value_or(std::max<int64_t>(position.position, 0) - 1),
          position.position};
}

}  // namespace quern::internal
