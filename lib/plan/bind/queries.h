// Binding queries and their parts. `scope` is what lies around them.
#pragma once

#include "plan/bind/expression.h"

namespace quern::internal::bind {

// queries.cc
Relation BindRelation(Binding& binding, const sql::Query& query, const Scope& scope);
// Nothing if the query has no LIMIT or OFFSET.
std::optional<LimitNode> BindLimit(Binding& binding, const sql::Query& query, const Scope& scope);

// select.cc. With the query's ORDER BY and LIMIT.
Relation BindSelect(Binding& binding, const sql::Select& select, const sql::Query& query,
                    const Scope& scope);
// Applies just those two to rows that have been bound.
Relation BindOrderAndLimit(Binding& binding, Relation rows, const sql::Query& query,
                           const Scope& scope);

// from.cc
Relation BindFrom(Binding& binding, const sql::From& from, const Scope& scope);

// common_tables.cc. Nothing unless a WITH query has this name.
std::optional<Relation> FindCommonTable(Binding& binding, std::string_view name,
                                        const Scope& scope);

// pivot.cc, unpivot.cc and sample.cc
Relation BindPivot(Binding& binding, const sql::Pivot& pivot, const Scope& scope);
Relation BindUnpivot(Binding& binding, const sql::Unpivot& unpivot, const Scope& scope);
Relation BindSummarize(Binding& binding, const sql::Summarize& summarize, const Scope& scope);
Relation BindSample(Binding& binding, const sql::Sample& sample, const Scope& scope);

// macros.cc
Relation BindTableMacro(Binding& binding, const sql::TableCall& call,
                        std::span<const sql::Macro> overloads, const Scope& scope);

// joins.cc
Relation BindJoin(Binding& binding, const sql::Join& join, const Scope& scope);
// The equalities of USING.
std::vector<ExprPtr> EquateColumns(Binding& binding, const Relation& left, const Relation& right,
                                   std::span<const std::string> names);
// Computes each subquery of a join's condition that uses only one side, on that side.
void AddSubqueriesOfOneSide(Binding& binding, Relation& left, Relation& right,
                            DeferredColumns& deferred);
// Joins on a condition that `binder` has bound. Leaves `left.columns` as they are.
void JoinOn(Binding& binding, Relation& left, JoinKind kind, Relation right,
            const ExprPtr& condition, DeferredColumns& deferred);

// set_operations.cc
Relation BindSetOperation(Binding& binding, const sql::SetOperation& operation, const Scope& scope);
// The same for inputs that have been bound.
Relation CombineRelations(Binding& binding, const sql::SetOperation& operation,
                          std::vector<Relation> inputs);
void RemoveRepeats(Binding& binding, Relation& relation);

// values.cc. With `targets`, one for each column, values are converted for those and may be
// DEFAULT.
Relation BindValues(Binding& binding, const sql::Values& values, const Scope& scope,
                    std::span<const TableColumn* const> targets = {});
// An expression without columns. `place` is for errors.
Datum BindValue(Binding& binding, const sql::Expr& expr, std::string_view place,
                const Scope& scope = {});
// A bare word is text, unless it is a macro's argument.
std::vector<NamedValue> BindOptionValues(Binding& binding, const sql::Options& options,
                                         const Scope& scope);

}  // namespace quern::internal::bind
