// MERGE. The join is run once, and says for each pair of rows which clause applies and what the new
// values are. That depends only on the columns of the table that the statement mentions, so the
// writer can look each row's fate up by those.
#include <algorithm>

#include "function/evaluate.h"
#include "plan/bind/assignment.h"
#include "plan/bind/changed_table.h"
#include "plan/bind/lookup.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace bind {
namespace {

using When = sql::Merge::Clause::When;
using Action = sql::Merge::Clause::Action;

class MergeBinder {
 public:
  MergeBinder(const sql::Merge& merge, const Table& table, Environment& environment)
      : merge_(merge),
        table_(table),
        binding_(environment),
        changed_(binding_, table, merge.alias),
        source_(BindFrom(binding_, merge.source, {})),
        source_columns_(source_.columns),
        target_(changed_.Scan()),
        both_columns_(target_.columns) {
    both_columns_.insert(both_columns_.end(), source_columns_.begin(), source_columns_.end());
  }

  BoundMerge Bind() {
    Join();
    for (const sql::Merge::Clause& clause : merge_.clauses) BindClause(clause);
    if (takes_by_name_) RefuseUnusedSourceColumns();
    const std::vector<Batch> outcome = Run();

    std::vector<Type> types = {TypeId::kBigInt, TypeId::kBigInt};
    for (const TableColumn& column : table_.columns) types.push_back(column.stored.type);
    const std::vector<ExprPtr> keys = Keys();
    const auto lookup_of = [&](std::initializer_list<Action> actions) {
      return Lookup(keys, types, RowsWith(outcome, keys.size(), actions));
    };
    if (lookup_of({Action::kUpdate, Action::kDelete}).Conflicts(kSourceRow)) {
      Fail(ErrorCode::kData, "MERGE would change a row of ", Quoted(table_.name),
           " more than once, since two rows of its source match it; keep one for each key, as with "
           "QUALIFY");
    }

    BoundMerge bound;
    if (const Lookup deleted = lookup_of({Action::kDelete}); !deleted.empty())
      bound.delete_where = FoundIn(deleted);
    if (const Lookup updated = lookup_of({Action::kUpdate}); !updated.empty())
      bound.update = UpdateFrom(updated);
    std::vector<Batch> inserted = RowsWith(outcome, keys.size(), {Action::kInsert});
    if (!inserted.empty()) bound.inserts = InsertsFrom(std::move(inserted));
    return bound;
  }

 private:
  // The outcome has the keys, then these two, and then a value for each of the table's columns.
  static constexpr size_t kClause = 0;
  static constexpr size_t kSourceRow = 1;
  static constexpr size_t kValues = 2;

  struct BoundClause {
    Action action;
    ExprPtr applies;
    std::vector<ExprPtr> values;  // For each of the table's columns; null if it is not set.
  };

  bool Has(When when) const {
    return std::ranges::find(merge_.clauses, when, &sql::Merge::Clause::when) !=
           merge_.clauses.end();
  }

  void NoteColumnsOf(const ExprPtr& expr, DeferredColumns& deferred) {
    std::ranges::copy(changed_.ColumnsFor(expr, deferred), std::back_inserter(mentioned_));
    const auto note = [&](const ExprPtr& user) {
      if (user != nullptr) ForEachColumn(*user, [&](ColumnId id) { used_.push_back(id); });
    };
    note(expr);
    deferred.ForEachLateExpr(note);
  }

  // Where values go by name, a misspelt column of the source would be dropped in silence.
  void RefuseUnusedSourceColumns() const {
    const ColumnSet used(used_);
    std::vector<std::string> known;
    for (const TableColumn& column : table_.columns) known.push_back(column.name);
    for (const NamedColumn& column : source_columns_) {
      const auto is_same = [&](const std::string& name) { return SameName(name, column.name); };
      if (used.Has(column.id) || std::ranges::any_of(known, is_same)) continue;
      Invalid("MERGE takes values by name, but ", Quoted(table_.name), " has no column ",
              Quoted(column.name),
              " and no clause uses it; rename it, or leave it out of the source",
              Suggestion(column.name, known));
    }
  }

  void Join() {
    const Scope both = {.columns = both_columns_};
    ExpressionBinder binder(binding_, both);
    const ExprPtr on =
        merge_.on
            ? binder.BindCondition(*merge_.on, {"ON"})
            : MakeConjunction(EquateColumns(binding_, target_, source_, merge_.using_columns));
    NoteColumnsOf(on, binder.deferred());
    source_row_ = source_.NumberRows(binding_, {});
    const Computed present = binding_.Compute(BooleanConstant(true), "matched");
    target_.Extend(binding_, {present});
    in_target_ = binding_.Reference(present.id);
    const JoinKind kind = Has(When::kNotMatchedBySource)
                              ? (Has(When::kNotMatched) ? JoinKind::kFull : JoinKind::kLeft)
                          : Has(When::kNotMatched) ? JoinKind::kRight
                                                   : JoinKind::kInner;
    JoinOn(binding_, target_, kind, std::move(source_), on, binder.deferred());
  }

  ExprPtr SidesFor(When when) const {
    if (when == When::kNotMatched) return MakeCall("is_null", {in_target_});
    const ExprPtr no_source = MakeCall("is_null", {source_row_});
    return when == When::kNotMatchedBySource
               ? no_source
               : MakeCall("and", {in_target_, MakeCall("not", {no_source})});
  }

  std::vector<ExprPtr> BindClauseValues(const sql::Merge::Clause& clause,
                                        ExpressionBinder& binder) {
    std::vector<ExprPtr> values(table_.columns.size());
    if (!clause.values.empty()) {
      const std::vector<const TableColumn*> targets = ResolveTargets(table_, clause.columns);
      CheckTargetCount(table_, targets, clause.values.size());
      for (size_t i = 0; i < targets.size(); ++i) {
        values[targets[i] - table_.columns.data()] =
            BindAssignment(binding_, binder, clause.values[i], *targets[i], {"MERGE"});
      }
    } else if (clause.action == Action::kInsert || clause.action == Action::kUpdate) {
      if (clause.when == When::kNotMatchedBySource)
        Invalid("an UPDATE that has no source row needs SET");
      takes_by_name_ = true;
      for (size_t i = 0; i < values.size(); ++i) {
        const NamedColumn* given =
            Scope{.columns = source_columns_}.FindHere({"", table_.columns[i].name});
        if (given != nullptr) values[i] = Assign(binding_.Reference(given->id), table_.columns[i]);
      }
      if (std::ranges::count(values, nullptr) == std::ssize(values)) {
        Invalid("the source of MERGE has no column with the name of one of ", Quoted(table_.name),
                "; give the values");
      }
    }
    for (size_t i = 0; clause.action == Action::kInsert && i < values.size(); ++i) {
      if (values[i] == nullptr) values[i] = DefaultFor(table_.columns[i], binding_.environment());
    }
    return values;
  }

  void BindClause(const sql::Merge::Clause& clause) {
    const Scope scope = {.columns = clause.when == When::kMatched
                                        ? std::span<const NamedColumn>(both_columns_)
                                    : clause.when == When::kNotMatched ? std::span(source_columns_)
                                                                       : changed_.columns()};
    ExpressionBinder binder(binding_, scope);
    BoundClause bound = {clause.action, SidesFor(clause.when), BindClauseValues(clause, binder)};
    if (clause.condition) {
      bound.applies =
          MakeCall("and", {bound.applies, binder.BindCondition(*clause.condition, {"WHEN"})});
    }
    NoteColumnsOf(bound.applies, binder.deferred());
    binder.deferred().AddToPlan(binding_, target_, bound.applies);
    for (const ExprPtr& value : bound.values) {
      NoteColumnsOf(value, binder.deferred());
      binder.deferred().AddToPlan(binding_, target_, value);
    }
    clauses_.push_back(std::move(bound));
  }

  std::vector<ExprPtr> Keys() const {
    const ColumnSet mentioned(mentioned_);
    std::vector<ExprPtr> keys;
    for (const ColumnId id : mentioned.ids()) keys.push_back(binding_.Reference(id));
    return keys;
  }

  // The value of the clause that has the number `chosen`.
  template <typename ValueOf>
  ExprPtr Choose(const ExprPtr& chosen, Type type, ValueOf value_of) const {
    std::vector<ExprPtr> cases;
    for (const BoundClause& clause : clauses_) {
      ExprPtr value = value_of(clause);
      cases.push_back(MakeCall("=", {chosen, BigIntConstant(&clause - clauses_.data())}));
      cases.push_back(value != nullptr ? std::move(value) : NullConstant(type));
    }
    cases.push_back(NullConstant(type));
    return MakeCast(MakeCall("case", std::move(cases)), type);
  }

  std::vector<Batch> Run() {
    std::vector<ExprPtr> cases;
    for (const BoundClause& clause : clauses_) {
      cases.push_back(clause.applies);
      cases.push_back(clause.action == Action::kNothing
                          ? NullConstant(TypeId::kBigInt)
                          : BigIntConstant(&clause - clauses_.data()));
    }
    cases.push_back(NullConstant(TypeId::kBigInt));
    const Computed first = binding_.Compute(MakeCall("case", std::move(cases)), "clause");
    const ExprPtr chosen = binding_.Reference(first.id);
    target_.Extend(binding_, {first});
    target_.Filter({MakeCall("not", {MakeCall("is_null", {chosen})})});

    std::vector<ExprPtr> columns = Keys();
    columns.push_back(chosen);
    columns.push_back(source_row_);
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      columns.push_back(Choose(chosen, table_.columns[i].stored.type,
                               [&](const BoundClause& clause) { return clause.values[i]; }));
    }
    target_.Project(binding_, columns, std::vector<std::string>(columns.size(), "outcome"));
    return binding_.Run(std::move(target_.plan), target_.Ids());
  }

  std::vector<Batch> RowsWith(std::span<const Batch> outcome, size_t keys,
                              std::initializer_list<Action> actions) const {
    std::vector<Batch> picked;
    for (const Batch& batch : outcome) {
      std::vector<uint32_t> rows;
      for (uint32_t row = 0; row < batch.rows; ++row) {
        const Action action = clauses_[batch.columns[keys + kClause].At<int64_t>(row)].action;
        if (std::ranges::count(actions, action) > 0) rows.push_back(row);
      }
      if (!rows.empty()) picked.push_back(batch.Take(rows));
    }
    return picked;
  }

  ExprPtr FoundIn(const Lookup& lookup) const {
    std::vector<ExprPtr> conditions = lookup.Bounds();
    conditions.push_back(MakeCall(">=", {lookup.Value(kClause), BigIntConstant(0)}));
    const ExprPtr found = MakeConjunction(std::move(conditions));
    return found != nullptr ? changed_.Stored(found) : BooleanConstant(true);
  }

  BoundUpdate UpdateFrom(const Lookup& updated) const {
    BoundUpdate update = {FoundIn(updated)};
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      ExprPtr value = binding_.Reference(changed_.columns()[i].id);
      std::vector<ExprPtr> setters = {updated.Value(kClause)};
      for (const BoundClause& clause : clauses_) {
        if (clause.action == Action::kUpdate && clause.values[i] != nullptr) {
          setters.push_back(BigIntConstant(&clause - clauses_.data()));
        }
      }
      if (setters.size() > 1)
        value = MakeCall("case",
                         {MakeCall("in", std::move(setters)), updated.Value(kValues + i), value});
      update.values.push_back(changed_.Stored(value));
    }
    return update;
  }

  Query InsertsFrom(std::vector<Batch> rows) const {
    Schema schema;
    for (const TableColumn& column : table_.columns)
      schema.push_back({column.name, column.stored.type});
    for (Batch& batch : rows)
      batch.columns.erase(batch.columns.begin(), batch.columns.end() - std::ssize(schema));
    return QueryOf(SourceOfBatches("MERGE", std::move(schema), std::move(rows)));
  }

  const sql::Merge& merge_;
  const Table& table_;
  Binding binding_;
  const ChangedTable changed_;
  Relation source_;
  const std::vector<NamedColumn> source_columns_;
  Relation target_;  // And then the join.
  std::vector<NamedColumn> both_columns_;
  ExprPtr source_row_;  // These two are NULL where the join found no row on their side.
  ExprPtr in_target_;
  std::vector<ColumnId> mentioned_;  // Columns of the table.
  std::vector<ColumnId> used_;       // Any columns, with repeats.
  bool takes_by_name_ = false;
  std::vector<BoundClause> clauses_;
};

}  // namespace
}  // namespace bind

BoundMerge BindMerge(const sql::Merge& statement, const Table& table, Environment& environment) {
  return bind::MergeBinder(statement, table, environment).Bind();
}

}  // namespace quern::internal
