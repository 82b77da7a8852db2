#include "plan/query_template.h"

#include <algorithm>

#include "base/sandbox.h"
#include "base/stack.h"
#include "column/serialize.h"
#include "plan/bind/queries.h"
#include "plan/bind/recorder.h"
#include "plan/build.h"
#include "plan/generic_plan.h"
#include "plan/traverse.h"

namespace quern::internal {

namespace {

using bind::LateConditions;
using bind::NotCacheable;
using bind::Recorder;
using bind::SeenRelation;
using bind::SnapshotReadBy;

// Values can be equal and yet not the same: 0.0 and -0.0, or a month and 30 days.
std::string ExactBytes(const Datum& value) {
  ByteWriter out;
  WriteDatum(value, out);
  return std::move(out.bytes());
}

// A cached plan outlives its statement's limit on memory, so a tenant's must be small.
bool IsTooLargeForTenant(const bind::Binding& binding) {
  constexpr size_t kMostSteps = 20'000;
  constexpr size_t kMostConstantBytes = 64 << 10;
  const Context* context = SandboxScope::context();
  return context != nullptr &&
         (binding.steps() > kMostSteps || context->sandbox->used() > kMostConstantBytes);
}

void SplitConjunctions(std::vector<ExprPtr>& conditions) {
  if (std::ranges::none_of(conditions, [](const ExprPtr& c) { return c->Calls("and"); })) return;
  conditions = Conjuncts(MakeConjunction(std::move(conditions)));
}

CompiledQuery CompileBound(Query query, Environment& environment) {
  SourcePtr rows = Compile(query, environment.options());
  return {std::move(query.schema), std::move(rows)};
}

}  // namespace

class QueryTemplate::Kept {
 public:
  Kept(const sql::Query& query, Environment& environment)
      : divides_integers_(environment.options().integer_division),
        snapshot_(SnapshotReadBy(environment)) {
    Recorder recorder(environment, tests_);
    bind::Binding binding(recorder);
    binding.BindLate(tests_);
    query_ = bind::FinishQuery(binding, bind::BindRelation(binding, query, {}));
    if (IsTooLargeForTenant(binding)) throw NotCacheable();
    views_ = binding.TakeViews();
    for (const size_t index : tests_.built_in()) {
      if (index == LateConditions::kVarying) throw NotCacheable();
      built_in_.push_back(ExactBytes(environment.Parameter(index)));
    }
    relations_ = std::move(recorder.relations);
    PrepareToKeep(*query_.root, recorder.tables);
  }

  using Tables = std::vector<std::shared_ptr<const Table>>;

  // The table of each relation, as it is now. Nothing if the query would be bound differently.
  std::optional<Tables> LookUp(Environment& environment) {
    if (environment.options().integer_division != divides_integers_) return std::nullopt;
    if (SnapshotReadBy(environment) != snapshot_) return std::nullopt;
    for (size_t i = 0; i < built_in_.size(); ++i) {
      if (ExactBytes(environment.Parameter(tests_.built_in()[i])) != built_in_[i])
        return std::nullopt;
    }
    Tables tables;
    for (const SeenRelation& seen : relations_) {
      const ReadingAt reading(environment, seen.snapshot);
      std::optional<NamedRelation> now = environment.FindRelation(seen.name);
      if (!now || !seen.Matches(*now) || environment.FindTemporary(seen.name)) return std::nullopt;
      tables.push_back(std::move(now->table));
    }
    return tables;
  }

  CompiledQuery Compile(const Tables& tables, Environment& environment) {
    if (SourcePtr rows = TryGenericPlan(tables, environment))
      return {query_.schema, std::move(rows)};
    Filling filling = {environment, tables};
    return CompileBound(
        {query_.columns, FilledCopy(*query_.root, filling), query_.outputs, query_.schema},
        environment);
  }

 private:
  struct Filling {
    Environment& environment;
    const Tables& tables;
    size_t table_nodes = 0;
  };

  // A try that fails is wasted work, so the pause after each grows until one succeeds.
  SourcePtr TryGenericPlan(const Tables& tables, Environment& environment) {
    constexpr int kLongestPause = 255;
    if (relation_of_node_.size() != 1) return nullptr;
    if (runs_until_try_ > 0) {
      --runs_until_try_;
      return nullptr;
    }
    const std::shared_ptr<const Table>& table = tables[relation_of_node_[0]];
    if (generic_ == nullptr || !generic_->Fits(*table)) {
      generic_ =
          GenericPlan::Make({query_.columns, ClonePlan(*query_.root), query_.outputs}, *table);
    }
    const auto bind = [&](const ExprPtr& placeholder) {
      return tests_.Bind(*placeholder, placeholder->args, environment);
    };
    SourcePtr rows = generic_ ? generic_->Build(table, bind, environment.options()) : nullptr;
    runs_until_try_ = pause_ = rows != nullptr ? 0 : std::min(2 * pause_ + 1, kLongestPause);
    return rows;
  }

  // Lets go of the tables, which would keep their dead files on disk.
  void PrepareToKeep(Plan& plan, std::span<const std::shared_ptr<const Table>> tables) {
    CheckStack();
    ForEachExpr(plan, [&](const ExprPtr& expr) { tests_.RequireOnlyPlaceholders(expr); });
    if (auto* node = plan.As<TableNode>()) {
      relation_of_node_.push_back(std::ranges::find(tables, node->table) - tables.begin());
      node->table = nullptr;
    }
    for (const PlanPtr& input : plan.inputs) PrepareToKeep(*input, tables);
  }

  PlanPtr FilledCopy(const Plan& plan, Filling& filling) const {
    CheckStack();
    auto copy = std::make_unique<Plan>(Plan{plan.node});
    ForEachExpr(*copy,
                [&](ExprPtr& expr) { expr = tests_.BindPlaceholders(expr, filling.environment); });
    if (auto* table = copy->As<TableNode>()) {
      table->table = filling.tables[relation_of_node_[filling.table_nodes++]];
    }
    if (auto* filter = copy->As<FilterNode>()) SplitConjunctions(filter->conditions);
    if (auto* join = copy->As<JoinNode>()) SplitConjunctions(join->conditions);
    for (const PlanPtr& input : plan.inputs) copy->inputs.push_back(FilledCopy(*input, filling));
    return copy;
  }

  const bool divides_integers_;
  const std::string snapshot_;  // The connection's, which may hand this on to another.
  LateConditions tests_;
  Query query_;
  std::vector<sql::QueryPtr> views_;  // Open tests may point into them.
  std::vector<std::string> built_in_;
  std::vector<SeenRelation> relations_;
  std::vector<size_t> relation_of_node_;  // For each TableNode, from the root down.
  std::unique_ptr<GenericPlan> generic_;
  int pause_ = 0;
  int runs_until_try_ = 1;
};

QueryTemplate::QueryTemplate() = default;
QueryTemplate::~QueryTemplate() = default;

CompiledQuery QueryTemplate::Compile(const sql::Query& query, Environment& environment) {
  std::optional<Kept::Tables> tables = kept_ ? kept_->LookUp(environment) : std::nullopt;
  // Many queries are asked only once.
  if (!tables && std::exchange(has_run_, true) && can_be_kept_) {
    kept_ = nullptr;
    try {
      kept_ = std::make_unique<Kept>(query, environment);
      tables = kept_->LookUp(environment);
    } catch (const NotCacheable&) {
      can_be_kept_ = false;
    } catch (const Error&) {
      // Plain binding says what is wrong in the query's own terms.
      kept_ = nullptr;
    }
  }
  return tables ? kept_->Compile(*tables, environment)
                : CompileBound(BindQuery(query, environment), environment);
}

}  // namespace quern::internal
