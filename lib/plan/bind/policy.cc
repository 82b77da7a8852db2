// A policy becomes a condition of its table's columns alone. Its subqueries are run first, and
// their rows are written into it, so it reaches indexes and rollups just as a WHERE with constants
// does.
#include <algorithm>

#include "catalog/layouts.h"
#include "function/evaluate.h"
#include "plan/bind/quantified.h"
#include "plan/bind/queries.h"
#include "plan/bind/recorder.h"
#include "plan/bind_policy.h"
#include "plan/traverse.h"
#include "sql/parser.h"

namespace quern::internal {
namespace bind {
namespace {

using ConstantRows = std::vector<std::vector<ExprPtr>>;

class PolicyBinder {
 public:
  // `columns` are those that the condition may read, under the names that it knows them by.
  PolicyBinder(const Table& table, std::string_view table_name,
               std::span<const Policy::Column> columns, Environment& environment)
      : binding_(environment), columns_(columns) {
    // These are the first ids, so each is a position in `columns`.
    std::vector<ColumnId> ids;
    for (const auto& [stored, name] : columns) {
      ids.push_back(binding_.AddColumn(name, table.columns[PositionOf(table, stored)].stored.type));
      names_.push_back({ids.back(), name, std::string(table_name)});
    }
    own_ = ColumnSet(std::move(ids));
  }

  // Resolves the condition's names, and leaves its subqueries pending.
  ExprPtr Resolve(std::string_view text) {
    const sql::Expr written = sql::ParseExpression(text);
    const Scope scope = {.columns = names_, .mentions = &mentions_};
    ExpressionBinder binder(binding_, scope);
    ExprPtr condition =
        binding_.InStoredView([&] { return binder.BindCondition(written, {"a policy"}); });
    subqueries_ = std::move(binder.deferred().subqueries);
    CheckSubqueriesAgreeOnNames();
    return condition;
  }

  // The condition in terms of stored columns, with the answers of its subqueries written in.
  ExprPtr Bind(std::string_view text) {
    const ExprPtr condition = WithAnswers(Resolve(text));
    if (!condition->deterministic) Invalid("a policy cannot depend on a random value");
    return RenumberColumns(condition, [&](ColumnId id) { return columns_[id].id; });
  }

  // The same, with placeholders for the tests that depend on the tenant or the time.
  ExprPtr BindLate(const sql::Expr& written, LateConditions& tests) {
    binding_.BindLate(tests);
    const Scope scope = {.columns = names_};
    ExpressionBinder binder(binding_, scope);
    const ExprPtr condition = binder.BindWhere(written);
    if (!binder.deferred().subqueries.empty()) throw NotCacheable();
    return RenumberColumns(condition, [&](ColumnId id) { return columns_[id].id; });
  }

  // Throws if a subquery that Bind has simplified away could not be run. Without a tenant, any
  // comparison with current_tenant() is simplified to NULL.
  void TryOtherSubqueries() {
    while (!subqueries_.empty()) WithAnswers(binding_.Reference(subqueries_.begin()->first));
  }

  // The column of each mention, as a position in `columns_`, even in a part that was simplified
  // away.
  std::vector<ColumnId> MentionedIds() const {
    std::vector<ColumnId> ids;
    ids.reserve(mentions_.size());
    for (const Mention& mention : mentions_) ids.push_back(mention.id);
    return ids;
  }

  // The same columns, once each.
  std::vector<Policy::Column> NamedColumns() const {
    std::vector<Policy::Column> named;
    const ColumnSet ids(MentionedIds());
    for (const ColumnId id : ids.ids()) named.push_back(columns_[id]);
    return named;
  }

 private:
  [[noreturn]] static void RefuseCorrelation() {
    Fail(ErrorCode::kUnsupported,
         "in a policy, only the WHERE of a plain EXISTS can refer to the table's row; write the "
         "condition like account IN (SELECT id FROM accounts WHERE owner = current_tenant()), or "
         "for a list like list_contains(owners, current_tenant())");
  }

  // In `tenant = calls.tenant`, the bare name is meant for the subquery's own table. If that has no
  // such column, SQL takes the policy's row for both, and every row would pass.
  void CheckSubqueriesAgreeOnNames() const {
    std::map<ColumnId, bool> has_table;
    for (const Mention& mention : mentions_) {
      if (!mention.is_in_subquery) continue;
      const auto first = has_table.try_emplace(mention.id, mention.has_table).first;
      if (first->second == mention.has_table) continue;
      const NamedColumn& column = names_[mention.id];
      Invalid("in the policy's subquery, ", Quoted(column.name), " is the same column as ",
              column.table, ".", column.name, "; write the name of its table before each column");
    }
  }

  // Puts the answers of subqueries in place of their deferred columns.
  ExprPtr WithAnswers(const ExprPtr& expr) {
    if (subqueries_.empty() && answers_.empty()) return expr;
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (!part->is_column()) return nullptr;
      if (auto pending = subqueries_.extract(part->column)) {
        answers_[part->column] = MakeCast(Answer(std::move(pending.mapped())), part->type);
      }
      const auto answer = answers_.find(part->column);
      return answer != answers_.end() ? answer->second : part;
    });
  }

  ExprPtr Answer(DeferredSubquery subquery) {
    Relation& rows = subquery.rows;
    const bool is_exists = subquery.kind == sql::Subquery::Kind::kExists;
    ExprPtr test = is_exists ? TakeCorrelation(rows) : WithAnswers(subquery.test);
    if (!UsedColumns(*rows.plan, own_).empty()) RefuseCorrelation();
    if (!IsRepeatable(*rows.plan)) Invalid("a policy cannot depend on a random value");
    if (subquery.kind == sql::Subquery::Kind::kScalar) {
      if (test == nullptr) test = binding_.Reference(rows.columns[0].id);
      return ValueOfOnlyRow(std::move(rows), test);
    }
    return HoldsForSomeRow(std::move(rows), test, /*may_be_null=*/!is_exists);
  }

  // Takes the conditions that read the table's row out of the WHERE of an EXISTS.
  ExprPtr TakeCorrelation(Relation& rows) const {
    while (rows.plan->As<ProjectNode>() != nullptr) rows.plan = std::move(rows.plan->inputs[0]);
    std::vector<ExprPtr> taken = {BooleanConstant(true)};
    for (Plan* plan = rows.plan.get(); auto* filter = plan->As<FilterNode>();
         plan = plan->inputs[0].get()) {
      std::erase_if(filter->conditions, [&](const ExprPtr& condition) {
        if (own_.UsedBy(*condition)) taken.push_back(condition);
        return own_.UsedBy(*condition);
      });
    }
    return MakeConjunction(std::move(taken));
  }

  // Adds to `parts` the largest parts of `expr` that read only the subquery's rows. Returns `expr`
  // in terms of those.
  ExprPtr SplitOffParts(const ExprPtr& expr, std::vector<Computed>& parts) {
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (part->is_constant()) return part;
      if (own_.UsedBy(*part)) return nullptr;
      if (!part->deterministic) Invalid("a policy cannot depend on a random value");
      return binding_.Reference(parts.emplace_back(binding_.Compute(part)).id);
    });
  }

  ConstantRows Run(Relation rows, std::span<const Computed> parts) {
    std::vector<ColumnId> ids;
    for (const Computed& part : parts) ids.push_back(part.id);
    ConstantRows found;
    for (const Batch& batch : binding_.Run(std::move(rows.plan), std::move(ids))) {
      binding_.CountSteps(batch.rows * (1 + parts.size()));
      for (size_t row = 0; row < batch.rows; ++row) {
        std::vector<ExprPtr>& values = found.emplace_back();
        for (const Vector& column : batch.columns) values.push_back(MakeConstant(column.Get(row)));
      }
    }
    return found;
  }

  static ExprPtr ForRow(const ExprPtr& expr, std::vector<Computed> parts,
                        std::span<const ExprPtr> values) {
    for (size_t i = 0; i < parts.size(); ++i) parts[i].expr = values[i];
    return Substitute(expr, parts);
  }

  ExprPtr ValueOfOnlyRow(Relation rows, const ExprPtr& value) {
    std::vector<Computed> parts;
    const ExprPtr of_parts = SplitOffParts(value, parts);
    rows.Push(LimitNode{2});
    rows.Push(ProjectNode{parts});
    const ConstantRows found = Run(std::move(rows), parts);
    if (found.size() > 1) {
      Fail(ErrorCode::kData, "a subquery that stands for a value gave more than one row");
    }
    return found.empty() ? NullConstant(value->type) : ForRow(of_parts, parts, found[0]);
  }

  // If `test` is that some expressions of the table's row equal the parts, in order: those.
  std::optional<std::vector<ExprPtr>> KeysOf(const ExprPtr& test,
                                             std::span<const Computed> parts) const {
    std::vector<ExprPtr> keys;
    for (const ExprPtr& equality : Conjuncts(test)) {
      if (!equality->Calls("=") || keys.size() == parts.size()) return std::nullopt;
      const size_t own_side = own_.Covers(*equality->args[0]) ? 0 : 1;
      const Expr& other = *equality->args[1 - own_side];
      if (!own_.Covers(*equality->args[own_side]) || !other.is_column() ||
          other.column != parts[keys.size()].id) {
        return std::nullopt;
      }
      keys.push_back(equality->args[own_side]);
    }
    return keys;
  }

  // As ANY has it, which `may_be_null`, or as EXISTS does.
  ExprPtr HoldsForSomeRow(Relation rows, const ExprPtr& test, bool may_be_null) {
    std::vector<Computed> parts;
    const ExprPtr of_parts = SplitOffParts(test, parts);
    parts.empty() ? rows.Push(LimitNode{1}) : rows.Push(AggregateNode{parts});
    ConstantRows found = Run(std::move(rows), parts);
    const std::optional<std::vector<ExprPtr>> keys = KeysOf(of_parts, parts);
    if (keys && !may_be_null) {
      std::erase_if(found, [](const std::vector<ExprPtr>& values) {
        return std::ranges::any_of(values, [](const ExprPtr& v) { return v->constant.is_null(); });
      });
    }
    std::vector<ExprPtr> tests;
    if (keys && !found.empty()) {
      tests.push_back(IsAmong(*keys, found));
      for (const ExprPtr& key : may_be_null ? std::span<const ExprPtr>() : *keys) {
        tests.push_back(MakeCall("not", {MakeCall("is_null", {key})}));
      }
      return MakeConjunction(std::move(tests));
    }
    for (const std::vector<ExprPtr>& values : found)
      tests.push_back(ForRow(of_parts, parts, values));
    const ExprPtr any = MakeCall("or", std::move(tests));
    return may_be_null ? any : MakeCall("coalesce", {any, BooleanConstant(false)});
  }

  static ExprPtr IsAmong(std::vector<ExprPtr> keys, const ConstantRows& rows) {
    if (keys.size() > 1) return RowInList(keys, rows);
    for (const std::vector<ExprPtr>& values : rows) keys.push_back(values[0]);
    return MakeCall("in", std::move(keys));
  }

  Binding binding_;
  const std::span<const Policy::Column> columns_;
  std::vector<NamedColumn> names_;
  ColumnSet own_;
  std::vector<Mention> mentions_;
  std::map<ColumnId, DeferredSubquery> subqueries_;  // Those that have not been run.
  std::map<ColumnId, ExprPtr> answers_;
};

// A policy is tested on the rows of all tenants, so its failure for one row would tell of that row.
// Such a row does not pass instead. A failure that no row has a part in is still an error.
ExprPtr WithoutFailures(const ExprPtr& condition) {
  if (!condition->can_fail) return condition;
  std::vector<ExprPtr> parts = Conjuncts(condition);
  for (ExprPtr& part : parts) {
    part = Rewrite(part, [](const ExprPtr& each) {
      const bool is_constant_call = each->is_call() && ColumnsOf(*each).empty();
      return is_constant_call ? MakeConstant(EvaluateConstant(*each)) : nullptr;
    });
    if (part->can_fail) part = MakeCall("$try", {part});
  }
  return MakeConjunction(std::move(parts));
}

}  // namespace
}  // namespace bind

Policy BindCreatePolicy(const sql::CreatePolicy& statement, const Table& table,
                        Environment& environment) {
  std::vector<Policy::Column> all;
  for (const TableColumn& column : table.columns) all.push_back({column.stored.id, column.name});
  bind::PolicyBinder binder(table, table.name, all, environment);
  binder.Bind(statement.condition);
  binder.TryOtherSubqueries();
  return {statement.name, statement.condition, table.name, binder.NamedColumns(),
          environment.options().integer_division};
}

struct PolicyCache::Template {
  Template(const Policy& of, const Table& table, Environment& environment)
      : policy(of), written(sql::ParseExpression(of.condition)) {
    for (const Policy::Column& column : of.columns) types.push_back(TypeOf(column, table));
    bind::Recorder recorder(environment, tests);
    try {
      ExprPtr bound =
          bind::PolicyBinder(table, of.table_name, of.columns, recorder).BindLate(written, tests);
      if (tests.built_in().empty()) condition = std::move(bound);
    } catch (const bind::NotCacheable&) {
      condition = nullptr;
    }
  }

  static const Type& TypeOf(const Policy::Column& column, const Table& table) {
    return table.columns[PositionOf(table, column.id)].stored.type;
  }

  bool Fits(const Policy& other, const Table& table) const {
    const auto type_of = [&](const Policy::Column& column) { return TypeOf(column, table); };
    return policy == other && std::ranges::equal(types, other.columns, {}, {}, type_of);
  }

  const Policy policy;
  const sql::Expr written;
  std::vector<Type> types;  // Of the policy's columns.
  bind::LateConditions tests;
  ExprPtr condition;  // Null if it must be bound whole each time, as with a subquery or a macro.
};

PolicyCache::PolicyCache() = default;
PolicyCache::~PolicyCache() = default;

ExprPtr PolicyCache::Bind(const Policy& policy, const Table& table, Environment& environment) {
  constexpr size_t kMostTemplates = 64;
  auto known =
      std::ranges::find_if(templates_, [&](const auto& each) { return each->Fits(policy, table); });
  if (known != templates_.end() && (*known)->condition != nullptr) {
    return bind::WithoutFailures(
        (*known)->tests.BindPlaceholders((*known)->condition, environment));
  }

  bind::PolicyBinder binder(table, policy.table_name, policy.columns, environment);
  const ExprPtr condition = binder.Bind(policy.condition);
  // A table that it looks into has been replaced by one with a column of the same name.
  if (binder.NamedColumns().size() < policy.columns.size()) {
    bind::Invalid("a name in the policy no longer means a column of ", Quoted(table.name));
  }
  if (known == templates_.end()) {
    if (templates_.size() == kMostTemplates) templates_.erase(templates_.begin());
    templates_.push_back(std::make_unique<Template>(policy, table, environment));
  }
  return bind::WithoutFailures(condition);
}

std::vector<ColumnId> ResolvePolicy(const Policy& policy, const Table& table,
                                    Environment& environment) {
  bind::PolicyBinder binder(table, policy.table_name, policy.columns, environment);
  binder.Resolve(policy.condition);
  return binder.MentionedIds();
}

}  // namespace quern::internal
