// Plans a MERGE as a query: a join of the table and the source, which then picks each pair's clause
// and computes its new values. statement/merge.cc runs that query and applies its rows.
#include <algorithm>

#include "plan/bind/assignment.h"
#include "plan/bind/changed_table.h"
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
    std::vector<ExprPtr> keys = Keys();
    ProjectChanges(keys);
    for (ExprPtr& key : keys) key = changed_.Stored(key);
    return {std::move(keys), FinishQuery(binding_, std::move(target_))};
  }

 private:
  struct BoundClause {
    Action action;
    ExprPtr applies;
    std::vector<ExprPtr> values;  // The new row's columns; all null if the clause makes no row.
  };

  bool Has(When when) const {
    return std::ranges::find(merge_.clauses, when, &sql::Merge::Clause::when) !=
           merge_.clauses.end();
  }

  // For a condition that decides what becomes of the table's rows.
  void NoteKeysOf(const ExprPtr& condition, DeferredColumns& deferred) {
    if (condition != nullptr && !IsDeterministic(*condition)) {
      for (const NamedColumn& column : changed_.columns()) keys_.push_back(column.id);
    }
    std::ranges::copy(changed_.ColumnsFor(condition, deferred), std::back_inserter(keys_));
  }

  void NoteColumnsOf(const ExprPtr& expr, DeferredColumns& deferred) {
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

  // Adds a column that is true in every row, and so NULL where an outer join finds no row.
  ExprPtr AddPresence(Relation& side) {
    const Computed present = binding_.Compute(BooleanConstant(true), "matched");
    side.Extend(binding_, {present});
    return binding_.Reference(present.id);
  }

  void Join() {
    const Scope both = {.columns = both_columns_};
    ExpressionBinder binder(binding_, both);
    const ExprPtr on =
        merge_.on
            ? binder.BindCondition(*merge_.on, {"ON"})
            : MakeConjunction(EquateColumns(binding_, target_, source_, merge_.using_columns));
    NoteColumnsOf(on, binder.deferred());
    NoteKeysOf(on, binder.deferred());
    in_source_ = AddPresence(source_);
    in_target_ = AddPresence(target_);
    const JoinKind kind = Has(When::kNotMatchedBySource)
                              ? (Has(When::kNotMatched) ? JoinKind::kFull : JoinKind::kLeft)
                          : Has(When::kNotMatched) ? JoinKind::kRight
                                                   : JoinKind::kInner;
    JoinOn(binding_, target_, kind, std::move(source_), on, binder.deferred());
  }

  // Whether a joined row has the sides that `when` asks for.
  ExprPtr SidesFor(When when) const {
    if (when == When::kNotMatched) return MakeCall("is_null", {in_target_});
    const ExprPtr no_source = MakeCall("is_null", {in_source_});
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
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] != nullptr) continue;
      if (clause.action == Action::kInsert) {
        values[i] = DefaultFor(table_.columns[i], binding_.environment());
      } else if (clause.action == Action::kUpdate) {
        values[i] = binding_.Reference(changed_.columns()[i].id);
      }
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
    if (clause.when != When::kNotMatched) NoteKeysOf(bound.applies, binder.deferred());
    binder.deferred().AddToPlan(binding_, target_, bound.applies);
    for (const ExprPtr& value : bound.values) {
      NoteColumnsOf(value, binder.deferred());
      binder.deferred().AddToPlan(binding_, target_, value);
    }
    clauses_.push_back(std::move(bound));
  }

  // The time column comes first, so that a range of sorted keys touches few buckets of a rollup.
  std::vector<ExprPtr> Keys() const {
    const ColumnSet wanted(keys_);
    std::vector<ExprPtr> keys;
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      const ColumnId id = changed_.columns()[i].id;
      const bool is_time = table_.time && table_.time->id == table_.columns[i].stored.id;
      if (wanted.Has(id)) keys.insert(is_time ? keys.begin() : keys.end(), binding_.Reference(id));
    }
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

  // Keeps the rows that some clause changes, and gives the columns of BoundMerge::changes.
  void ProjectChanges(std::span<const ExprPtr> keys) {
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

    const auto is_update_or = [&](Action action) {
      return Choose(chosen, TypeId::kBoolean, [&](const BoundClause& clause) {
        return BooleanConstant(clause.action == action || clause.action == Action::kUpdate);
      });
    };
    std::vector<ExprPtr> columns = {is_update_or(Action::kDelete), is_update_or(Action::kInsert)};
    columns.insert(columns.end(), keys.begin(), keys.end());
    for (size_t i = 0; i < table_.columns.size(); ++i) {
      columns.push_back(Choose(chosen, table_.columns[i].stored.type,
                               [&](const BoundClause& clause) { return clause.values[i]; }));
    }
    target_.Project(binding_, columns, std::vector<std::string>(columns.size(), "change"));
  }

  const sql::Merge& merge_;
  const Table& table_;
  Binding binding_;
  const ChangedTable changed_;
  Relation source_;
  const std::vector<NamedColumn> source_columns_;
  Relation target_;  // The table, and after Join() the whole plan.
  std::vector<NamedColumn> both_columns_;
  ExprPtr in_source_;  // These two are NULL where the join found no row on their side.
  ExprPtr in_target_;
  std::vector<ColumnId> keys_;  // Of BoundMerge, with repeats.
  std::vector<ColumnId> used_;  // Every column that the statement reads, with repeats.
  bool takes_by_name_ = false;
  std::vector<BoundClause> clauses_;
};

}  // namespace
}  // namespace bind

BoundMerge BindMerge(const sql::Merge& statement, const Table& table, Environment& environment) {
  return bind::MergeBinder(statement, table, environment).Bind();
}

}  // namespace quern::internal
