// UNPIVOT and SUMMARIZE, which turn columns into rows by putting them into lists and unnesting
// those.
#include <algorithm>

#include "plan/bind/queries.h"

namespace quern::internal::bind {
namespace {

// Repeats each row once for each of `entries`, and returns the columns that hold their fields.
std::vector<ExprPtr> Stack(Binding& binding, Relation& rows,
                           std::span<const std::vector<ExprPtr>> entries) {
  UnnestNode unnest;
  std::vector<ExprPtr> columns;
  for (size_t field = 0; field < entries[0].size(); ++field) {
    std::vector<ExprPtr> values;
    for (const std::vector<ExprPtr>& entry : entries) values.push_back(entry[field]);
    Unify(values, "UNPIVOT");
    unnest.lists.push_back(ElementsOf(binding, MakeCall("list_value", std::move(values))));
    columns.push_back(binding.Reference(unnest.lists.back().id));
  }
  rows.Push(std::move(unnest));
  return columns;
}

// For each entry of UNPIVOT, its name and then its values.
std::vector<std::vector<ExprPtr>> BindUnpivotEntries(Binding& binding, const sql::Unpivot& unpivot,
                                                     const Scope& scope, ExpressionBinder& binder) {
  constexpr Clause kClause = {"UNPIVOT"};
  std::vector<std::vector<ExprPtr>> entries;
  const auto name_of = [&](const ExprPtr& value) {
    std::vector<std::string> names;
    for (const ColumnId id : ColumnsOf(*value)) {
      const auto column = std::ranges::find(scope.columns, id, &NamedColumn::id);
      if (column != scope.columns.end()) names.push_back(column->name);
    }
    if (names.size() != 1) Invalid("each value of UNPIVOT is one column, or is computed from one");
    return names[0];
  };
  for (const sql::SelectItem& item : unpivot.entries) {
    if (const auto* star = item.expr.As<sql::Star>()) {
      for (const StarColumn& column : ResolveStar(scope, *star)) {
        entries.push_back({TextConstant(column.name),
                           column.replacement != nullptr ? binder.Bind(*column.replacement, kClause)
                                                         : binding.Reference(column.id)});
      }
      continue;
    }
    binder.ExpandColumns([&](const ColumnExpansion& expansion) {
      std::vector<ExprPtr>& entry = entries.emplace_back(1);
      std::vector<std::string> names;
      for (const sql::Expr& field : item.expr.Fields()) {
        names.push_back(name_of(entry.emplace_back(binder.Bind(field, kClause))));
      }
      entry[0] = TextConstant(!item.aliased                    ? Join(names, "_")
                              : expansion.current() != nullptr ? expansion.NameFor(item.name)
                                                               : item.name);
    });
  }
  if (entries.empty()) Invalid("EXCLUDE leaves no column for UNPIVOT");
  return entries;
}

// The fields of a row of SUMMARIZE, as expressions of the states that `need` is asked for.
std::vector<ExprPtr> SummaryOf(const std::string& name, const ExprPtr& column, NeedState need) {
  const Type type = column->type;
  const auto aggregate = [&](std::string function, std::vector<ExprPtr> args) {
    return BindAggregate({std::move(function), std::move(args)}, need);
  };
  const auto as_text = [](ExprPtr value) { return MakeCast(std::move(value), TypeId::kVarchar); };
  const ExprPtr none = NullConstant(TypeId::kVarchar);
  const auto quantile = [&](double fraction) {
    const ExprPtr rank = MakeConstant(Datum::Double(fraction));
    if (IsNumber(type)) {
      return as_text(MakeCast(aggregate("approx_quantile", {column, rank}), type, CastMode::kTry));
    }
    if (!IsTime(type)) return none;
    // The usual sketch errs by a share of the value, which for a time is months.
    const ExprPtr micros = MakeCall("epoch_us", {MakeCast(column, TypeId::kTimestamp)});
    const ExprPtr found = MakeCall("kll_quantile", {aggregate("kll_sketch", {micros}), rank});
    return as_text(MakeCast(MakeCall("make_timestamp", {MakeCast(found, TypeId::kBigInt)}), type));
  };
  const ExprPtr rows = aggregate("count", {});
  const ExprPtr nulls = MakeCall("-", {rows, aggregate("count", {column})});
  return {TextConstant(name),
          TextConstant(type.ToString()),
          as_text(aggregate("min", {column})),
          as_text(aggregate("max", {column})),
          aggregate("approx_count_distinct", {column}),
          IsNumber(type) || IsTime(type) ? as_text(aggregate("avg", {column})) : none,
          IsNumber(type) ? as_text(aggregate("stddev_samp", {column})) : none,
          quantile(0.25),
          quantile(0.5),
          quantile(0.75),
          rows,
          MakeCast(MakeCall("/", {MakeCall("*", {nulls, BigIntConstant(100)}), rows}),
                   Type::Decimal(9, 2))};
}

}  // namespace

Relation BindUnpivot(Binding& binding, const sql::Unpivot& unpivot, const Scope& scope) {
  Relation rows = BindFrom(binding, *unpivot.input, scope);
  const Scope inside = {&scope, rows.columns};
  ExpressionBinder binder(binding, inside);
  const auto entries = BindUnpivotEntries(binding, unpivot, inside, binder);
  std::vector<ColumnId> ids;
  for (const std::vector<ExprPtr>& entry : entries) {
    if (entry.size() != 1 + unpivot.value_columns.size()) {
      Invalid("UNPIVOT names ", unpivot.value_columns.size(), " columns for values, and ",
              Quoted(entry[0]->constant.ToString()), " has ", entry.size() - 1);
    }
    for (const ExprPtr& value : entry) {
      binder.deferred().AddToPlan(binding, rows, value);
      std::ranges::copy(ColumnsOf(*value), std::back_inserter(ids));
    }
  }
  const ColumnSet stacked(std::move(ids));
  std::vector<ExprPtr> values;
  std::vector<std::string> names;
  for (const NamedColumn& column : rows.columns) {
    if (column.needs_table || stacked.Has(column.id)) continue;
    values.push_back(binding.Reference(column.id));
    names.push_back(column.name);
  }
  const std::vector<ExprPtr> added = Stack(binding, rows, entries);
  if (!unpivot.include_nulls) {
    std::vector<ExprPtr> has_values;
    for (const ExprPtr& value : std::span(added).subspan(1)) {
      has_values.push_back(MakeCall("not", {MakeCall("is_null", {value})}));
    }
    rows.Filter(std::move(has_values));
  }
  values.insert(values.end(), added.begin(), added.end());
  names.push_back(unpivot.name_column);
  names.insert(names.end(), unpivot.value_columns.begin(), unpivot.value_columns.end());
  rows.Project(binding, std::move(values), std::move(names));
  return rows;
}

Relation BindSummarize(Binding& binding, const sql::Summarize& summarize, const Scope& scope) {
  Relation rows = BindFrom(binding, *summarize.input, scope);
  AggregateNode totals;
  std::vector<std::vector<ExprPtr>> summaries;
  for (const NamedColumn& column : rows.columns) {
    if (column.needs_table) continue;
    DeferredColumns own;
    summaries.push_back(SummaryOf(column.name, binding.Reference(column.id), [&](State state) {
      return own.NeedState(binding, std::move(state));
    }));
    std::ranges::move(own.states, std::back_inserter(totals.states));
  }
  rows.Push(std::move(totals));
  std::vector<ExprPtr> fields = Stack(binding, rows, summaries);
  rows.Project(binding, std::move(fields),
               {"column_name", "column_type", "min", "max", "approx_unique", "avg", "std", "q25",
                "q50", "q75", "count", "null_percentage"});
  return rows;
}

}  // namespace quern::internal::bind
