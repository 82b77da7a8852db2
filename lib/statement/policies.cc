#include "statement/policies.h"

#include <algorithm>

#include "base/error.h"
#include "plan/bind_policy.h"
#include "plan/build.h"
#include "plan/definition/create_statements.h"
#include "statement/listing.h"

namespace quern::internal {
namespace {

// What a policy sees: all rows of the stored tables, and nothing that the connection can change.
class PolicyEnvironment final : public Environment {
 public:
  PolicyEnvironment(StatementRun& run, const Snapshot& snapshot, bool integer_division)
      : run_(run),
        snapshot_(snapshot),
        options_{.integer_division = integer_division, .environment = this} {}

  std::optional<NamedRelation> FindRelation(std::string_view name) override {
    return FindStoredRelation(snapshot_, name);
  }
  std::optional<std::string> FindMacro(std::string_view name, bool /*or_temporary*/) override {
    const View* macro = snapshot_.FindMacro(name);
    return macro != nullptr ? std::optional(macro->sql) : std::nullopt;
  }
  std::vector<std::string> RelationNames() override { return snapshot_.Names(); }

  TableSource CallTableFunction(std::string_view name, std::vector<Datum> /*args*/,
                                std::vector<NamedValue> /*options*/) override {
    Refuse(Concat("read ", name, "()"));
  }
  TableSource ReadFile(std::string_view /*path*/) override { Refuse("read a file"); }
  ExprPtr CallHostFunction(std::string_view name, std::span<const ExprPtr> args) override {
    if (run_.CallHostFunction(name, args) != nullptr)
      Refuse(Concat("call the host's ", name, "()"));
    return nullptr;
  }
  Datum Parameter(size_t /*index*/) override { Refuse("have parameters"); }

  int64_t Now() override { return run_.Now(); }
  Datum Tenant() override { return run_.Tenant(); }
  const PlanOptions& options() override { return options_; }
  std::vector<Batch> Run(Query query) override { return run_.Gather(*Compile(query, options_)); }

 private:
  [[noreturn]] static void Refuse(std::string_view what) {
    Fail(ErrorCode::kInvalid, "a policy cannot ", what, "; keep what it needs in a table");
  }

  StatementRun& run_;
  const Snapshot& snapshot_;
  const PlanOptions options_;
};

auto PolicyNamed(std::vector<Policy>& policies, std::string_view name) {
  return std::ranges::find_if(policies,
                              [&](const Policy& policy) { return SameName(policy.name, name); });
}

// Valid for as long as the run.
std::span<const Policy> TodaysPolicies(const Table& table, StatementRun& run) {
  const std::shared_ptr<const Table> today = run.latest().Successor(table);
  return today != nullptr ? std::span(today->policies) : std::span<const Policy>();
}

ExprPtr ConditionOf(const Policy& policy, const Table& table, StatementRun& run) {
  PolicyEnvironment environment(run, run.latest(), policy.integer_division);
  try {
    return run.session().TakeShapes().policies().Bind(policy, table, environment);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    // The message may name a hidden table, or quote a value from one.
    Fail(error.code(), "the policy ", Quoted(policy.name), " of ", Quoted(table.name),
         " cannot be worked out for the tenant ", Quoted(*run.client().tenant()),
         "; to see why, run its condition on a connection without a tenant, with that text in "
         "place of current_tenant()");
  }
}

// ResolvePolicy, or nothing if the policy is broken.
std::optional<std::vector<ColumnId>> TryResolvePolicy(const Policy& policy, const Table& table,
                                                      const Snapshot& snapshot, StatementRun& run) {
  if (!HasColumnsOf(table, policy)) return std::nullopt;
  PolicyEnvironment environment(run, snapshot, policy.integer_division);
  try {
    return ResolvePolicy(policy, table, environment);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return std::nullopt;
  }
}

template <typename... Kinds>
bool IsOneOf(const sql::Statement& statement) {
  return (std::holds_alternative<Kinds>(statement.node) || ...);
}

}  // namespace

Outcome Execute(const sql::CreatePolicy& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  Table changed = *run.snapshot().GetTable(statement.table);
  const auto old = PolicyNamed(changed.policies, statement.name);
  if (old != changed.policies.end()) {
    if (statement.if_taken == sql::IfTaken::kKeep) return {};
    if (statement.if_taken == sql::IfTaken::kFail) {
      Fail(kDuplicateObject, Quoted(changed.name), " already has a policy ",
           Quoted(statement.name));
    }
    changed.policies.erase(old);
  }
  PolicyEnvironment environment(run, run.snapshot(), run.options().integer_division);
  changed.policies.push_back(BindCreatePolicy(statement, changed, environment));
  transaction.Redefine(changed);
  return {};
}

Outcome Execute(const sql::DropPolicy& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  if (statement.if_exists && !run.snapshot().HasName(statement.table)) return {};
  Table changed = *run.snapshot().GetTable(statement.table);
  const auto dropped = PolicyNamed(changed.policies, statement.name);
  if (dropped == changed.policies.end()) {
    if (statement.if_exists) return {};
    std::vector<std::string> names;
    for (const Policy& policy : changed.policies) names.push_back(policy.name);
    Fail(kUndefinedObject, Quoted(changed.name), " has no policy ", Quoted(statement.name),
         Suggestion(statement.name, names));
  }
  changed.policies.erase(dropped);
  transaction.Redefine(changed);
  return {};
}

void CheckPoliciesSurvive(std::string_view change, StatementRun& run) {
  if (run.targets_temporary()) return;
  // A statement goes on reading the snapshot that it began with.
  const Snapshot& before = run.snapshot();
  const SnapshotPtr after = run.Change().snapshot();
  for (const auto& table : before.tables) {
    for (const Policy& policy : table->policies) {
      const auto meaning = TryResolvePolicy(policy, *table, before, run);
      if (!meaning || meaning == TryResolvePolicy(policy, *table, *after, run)) continue;
      Fail(ErrorCode::kInvalid, "cannot ", change, ": policy ", Quoted(policy.name), " of ",
           Quoted(table->name), " uses that name; drop the policy first");
    }
  }
}

TableSource ListPolicies(StatementRun& run) {
  Listing list({{"table_name", TypeId::kVarchar},
                {"name", TypeId::kVarchar},
                {"condition", TypeId::kVarchar},
                {"statement", TypeId::kVarchar}});
  for (const auto& table : run.snapshot().tables) {
    for (const Policy& policy : table->policies) {
      list.Add({table->name, policy.name, policy.condition, SqlOfPolicy(*table, policy)});
    }
  }
  return list.ToTable();
}

void CheckTenantMayRun(const sql::Statement& statement, StatementRun& run) {
  if (!run.client().tenant() ||
      IsOneOf<sql::QueryPtr, sql::Describe, sql::ShowTables, sql::ShowCreate, sql::Show, sql::Set,
              sql::Begin, sql::Commit, sql::Rollback>(statement) ||
      (run.targets_temporary() &&
       IsOneOf<sql::CreateTable, sql::CreateView, sql::CreateMacro, sql::Drop, sql::Alter,
               sql::Insert, sql::Delete, sql::Update, sql::Merge>(statement))) {
    return;
  }
  if (IsOneOf<sql::Explain>(statement)) {
    Fail(kInsufficientPrivilege, "a tenant's connection cannot run EXPLAIN");
  }
  Fail(kReadOnlyViolation,
       "a tenant's connection is read_only and has no file_access: it can run queries, and change "
       "only TEMP objects");
}

std::shared_ptr<const RowPolicy> FindPolicy(std::span<const ResolvedPolicy> known,
                                            const Table& table) {
  for (const auto& [id, version, policy] : known) {
    if (id == table.id && version == table.version) return policy;
  }
  return nullptr;
}

bool TenantPolicies::Shows(const Table& table) {
  return std::ranges::any_of(TodaysPolicies(table, run_),
                             [&](const Policy& policy) { return HasColumnsOf(table, policy); });
}

bool TenantPolicies::Shows(const Table& table, const Rollup& rollup) {
  // Which automatic rollups there are tells what other tenants ask.
  if (rollup.automatic) return false;
  try {
    const std::shared_ptr<const RowPolicy> policy = Of(table);
    return policy != nullptr && PolicyOfRollup(*policy, table, rollup);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    return false;
  }
}

std::shared_ptr<const RowPolicy> TenantPolicies::Of(const Table& table) {
  if (auto known = FindPolicy(resolved_, table)) return known;
  auto rows = std::make_shared<RowPolicy>();
  std::vector<ExprPtr> conditions;
  for (const Policy& policy : TodaysPolicies(table, run_)) {
    if (!HasColumnsOf(table, policy)) continue;
    conditions.push_back(ConditionOf(policy, table, run_));
    for (const Policy::Column& column : policy.columns) rows->columns.push_back(column.id);
  }
  if (conditions.empty()) return nullptr;
  rows->condition = conditions.size() == 1 ? conditions[0] : MakeCall("or", std::move(conditions));
  resolved_.push_back({table.id, table.version, rows});
  return rows;
}

}  // namespace quern::internal
