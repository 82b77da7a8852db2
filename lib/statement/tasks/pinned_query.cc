#include "statement/tasks/pinned_query.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "log/archive.h"
#include "log/changes.h"
#include "plan/build.h"

namespace quern::internal {
namespace {

class PinnedEnvironment final : public Environment, public RowPolicies {
 public:
  PinnedEnvironment(PinnedQuery& pinned, StatementRun& run)
      : pinned_(pinned), run_(run), reading_at_(pinned.reading_at) {}

  // The database with only the tables and named snapshots that have been looked up.
  Snapshot WhatWasUsed() const {
    Snapshot used = OnlyUsedTables(pinned_.snapshot, "");
    used.named = {};
    for (const auto& [key, named] : pinned_.snapshot.named) {
      if (!used_tables_.contains(key)) continue;
      used.PutNamed(named->With(OnlyUsedTables(*named->state, key)));
    }
    return used;
  }

  std::optional<NamedRelation> FindRelation(std::string_view name) override {
    const ReadingAt reading(run_, reading_at_);
    if (std::optional<NamedRelation> found = FindStoredRelation(Visible(), name)) {
      // The connection that splits may be a tenant's, for which it does not exist.
      if (!pinned_.is_split && !run_.FindRelation(name)) return std::nullopt;
      if (found->table != nullptr) used_tables_[AsciiLower(reading_at_)].insert(found->table->id);
      return found;
    }
    if (run_.FindRelation(name)) RefuseToRead(Quoted(name));
    return std::nullopt;
  }

  // Once the query has been split, a connection's temporary objects have no say in it.
  std::optional<NamedRelation> FindTemporary(std::string_view name) override {
    if (!pinned_.is_split && run_.FindTemporary(name))
      RefuseToRead(Concat("the temporary ", Quoted(name)));
    return std::nullopt;
  }

  std::optional<std::string> FindMacro(std::string_view name, bool or_temporary) override {
    const Snapshot* temporary =
        or_temporary && !pinned_.is_split ? run_.temporary_snapshot() : nullptr;
    if (temporary != nullptr && temporary->FindMacro(name) != nullptr) {
      RefuseToSplit(Concat("it calls the temporary macro ", Quoted(name)));
    }
    const View* macro = Visible().FindMacro(name);
    return macro != nullptr ? std::optional(macro->sql) : std::nullopt;
  }

  std::string ReadAt(std::string snapshot) override {
    return std::exchange(reading_at_, std::move(snapshot));
  }

  std::vector<std::string> RelationNames() override {
    const ReadingAt reading(run_, reading_at_);
    return run_.ShownNames();
  }

  TableSource CallTableFunction(std::string_view name, std::vector<Datum> args,
                                std::vector<NamedValue> options) override {
    if (name != "range" && name != "generate_series") RefuseToRead(Concat(name, "()"));
    return run_.CallTableFunction(name, std::move(args), std::move(options));
  }

  TableSource ReadFile(std::string_view path) override { RefuseToRead(Quoted(path)); }

  ExprPtr CallHostFunction(std::string_view name, std::span<const ExprPtr> args) override {
    return run_.CallHostFunction(name, args);
  }

  Datum Parameter(size_t index) override { return pinned_.parameters.at(index); }
  int64_t Now() override { return pinned_.now; }
  Datum Tenant() override {
    return pinned_.tenant ? Datum::Varchar(*pinned_.tenant) : Environment::Tenant();
  }
  const PlanOptions& options() override { return pinned_.options; }

  std::vector<Batch> Run(Query query) override {
    if (runs_ == pinned_.fixed_rows.size()) {
      // Only the outermost result is pinned, since tasks do not run what lies within it.
      PlanOptions options = pinned_.options;
      options.environment = &run_;
      pinned_.fixed_rows.push_back(run_.Gather(*Compile(query, options)));
    }
    return pinned_.fixed_rows[runs_++];
  }

  std::shared_ptr<const RowPolicy> Of(const Table& table) override {
    std::shared_ptr<const RowPolicy> policy = FindPolicy(pinned_.policies, table);
    if (policy != nullptr || pinned_.is_split) return policy;
    policy = run_.options().policies->Of(table);
    if (policy != nullptr) pinned_.policies.push_back({table.id, table.version, policy});
    return policy;
  }

 private:
  // What names are looked up in.
  const Snapshot& Visible() {
    if (reading_at_.empty()) return pinned_.snapshot;
    const NamedSnapshotPtr named = pinned_.snapshot.GetNamed(reading_at_);
    used_tables_.try_emplace(AsciiLower(reading_at_));
    return *named->state;
  }

  Snapshot OnlyUsedTables(const Snapshot& state, const std::string& key) const {
    const auto ids = used_tables_.find(key);
    Snapshot used = state;
    for (const auto& table : state.tables) {
      if (ids == used_tables_.end() || !ids->second.contains(table->id)) used.Erase(table->id);
    }
    used.sources = {};
    used.clock = nullptr;
    return used;
  }

  [[noreturn]] static void RefuseToRead(std::string_view what) {
    RefuseToSplit(Concat("it reads ", what, ", which is not a table of the database"));
  }

  PinnedQuery& pinned_;
  StatementRun& run_;
  std::string reading_at_;
  // By the key of their named snapshot, which is empty for the present.
  std::map<std::string, std::set<uint64_t>> used_tables_;
  size_t runs_ = 0;
};

}  // namespace

void RefuseToSplit(std::string_view reason) {
  Fail(ErrorCode::kUnsupported, "the statement cannot be split into tasks: ", reason,
       "; run it in one process");
}

SplitPlan PinnedQuery::Plan(const sql::Query& query, StatementRun& run) {
  const std::optional<std::string>& own_tenant = run.client().tenant();
  if (!is_split) tenant = own_tenant;
  if (own_tenant && own_tenant != tenant) {
    Fail(kInsufficientPrivilege, "a tenant's connection can run only that tenant's tasks");
  }
  if (tenant) run.EnterSandbox();
  const SandboxScope scope(run.context());
  PinnedEnvironment environment(*this, run);
  options.environment = nullptr;
  options.policies = tenant ? &environment : nullptr;
  PlanOptions planning = options;
  planning.environment = &environment;
  SplitPlan plan(BindQuery(query, environment), planning);
  snapshot = environment.WhatWasUsed();
  is_split = true;
  return plan;
}

void Transfer(Archive& a, RowPolicy& policy) { a(policy.condition, policy.columns); }

void Transfer(Archive& a, ResolvedPolicy& resolved) {
  auto& [table_id, table_version, policy] = resolved;
  a(table_id, table_version, policy);
}

// All but the snapshot.
void Transfer(Archive& a, PinnedQuery& query) {
  PlanOptions& options = query.options;
  a(query.sql, query.parameters, options.integer_division, options.rollups_only,
    options.use_rollups, options.use_indexes, query.now, query.reading_at, query.fixed_rows);
  a.Nullable(query.tenant);
  a(query.policies);
}

void PinnedQuery::Write(ByteWriter& out) const {
  Archive::Write(out, *this);
  WriteChanges({}, snapshot, out);
}

PinnedQuery PinnedQuery::Read(ByteReader& in, SegmentFiles& files) {
  PinnedQuery pinned = {.is_split = true};
  Archive{in}(pinned);
  ApplyChanges(in, kFormatVersion, files, pinned.snapshot);
  return pinned;
}

}  // namespace quern::internal
