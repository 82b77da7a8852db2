// Policies: the statements that define them, and what they come to for a tenant.
#pragma once

#include "plan/binder.h"
#include "plan/row_policy.h"

namespace quern::internal {

class StatementRun;
struct Outcome;

Outcome Execute(const sql::CreatePolicy& statement, StatementRun& run);
Outcome Execute(const sql::DropPolicy& statement, StatementRun& run);

// Throws if `change`, which the run's transaction has just made to a table's columns, breaks a
// policy that looks into that table, or changes its meaning.
void CheckPoliciesSurvive(std::string_view change, StatementRun& run);

// quern_policies().
TableSource ListPolicies(StatementRun& run);

// Throws kInvalid if the connection is a tenant's, and may not run the statement. Its target must
// have been resolved.
void CheckTenantMayRun(const sql::Statement& statement, StatementRun& run);

// The policy of one version of a table's definition.
struct ResolvedPolicy {
  uint64_t table_id = 0;
  uint64_t table_version = 0;
  std::shared_ptr<const RowPolicy> policy;
};

// Null if it is not among them.
std::shared_ptr<const RowPolicy> FindPolicy(std::span<const ResolvedPolicy> known,
                                            const Table& table);

// For one statement of a tenant. Whichever version of a table the statement reads, its policies and
// what they look up are today's.
class TenantPolicies final : public RowPolicies {
 public:
  explicit TenantPolicies(StatementRun& run) : run_(run) {}

  // Whether it exists for the tenant.
  bool Shows(const Table& table);
  bool Shows(const Table& table, const Rollup& rollup);

  // Throws, saying no more than which policy it is, if one cannot be worked out.
  std::shared_ptr<const RowPolicy> Of(const Table& table) override;

 private:
  StatementRun& run_;
  std::vector<ResolvedPolicy> resolved_;
};

}  // namespace quern::internal
