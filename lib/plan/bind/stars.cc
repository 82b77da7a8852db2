#include "plan/bind/stars.h"

#include <algorithm>

#include "column/list.h"
#include "function/evaluate.h"
#include "plan/bind/late_conditions.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

bool IsTrue(const ExprPtr& condition) {
  return EvaluateConstant(*condition) == Datum::Boolean(true);
}

void KeepThoseThatPass(Binding& binding, const Scope& scope, const sql::Columns& filter,
                       std::vector<StarColumn>& columns) {
  const NamedColumn name = {binding.AddColumn(filter.parameter, TypeId::kVarchar),
                            filter.parameter};
  const Scope inside = {&scope, {&name, 1}};
  const ExprPtr test =
      ExpressionBinder(binding, inside).BindCondition(*filter.selector, {"COLUMNS"});
  if (!ColumnSet({name.id}).Covers(*test)) Invalid("COLUMNS can test only a column's name");
  std::erase_if(columns, [&](const StarColumn& column) {
    const Computed value = {name.id, TextConstant(column.name)};
    return !IsTrue(Substitute(test, {&value, 1}));
  });
}

void KeepThoseListed(const Scope& scope, const Datum& list, std::vector<StarColumn>& columns) {
  std::vector<ColumnId> ids;
  for (ListReader names(list.as<std::string_view>(), TypeId::kVarchar); names.Next();) {
    if (names.is_null()) Invalid("the list of COLUMNS has a NULL");
    const sql::ColumnName name = {.column = std::string(names.Get<std::string_view>())};
    const NamedColumn* column = scope.FindHere(name);
    if (column == nullptr) Scope{.columns = scope.columns}.FailToFind(name);
    ids.push_back(column->id);
  }
  const ColumnSet listed(std::move(ids));
  std::erase_if(columns, [&](const StarColumn& column) { return !listed.Has(column.id); });
}

}  // namespace

std::vector<StarColumn> ResolveStar(const Scope& scope, const sql::Star& star) {
  if (scope.columns.empty()) Invalid("SELECT * needs a FROM");
  if (!star.table.empty()) scope.CheckHasTable(star.table);
  std::vector<NamedColumn> columns;
  for (const NamedColumn& column : scope.columns) {
    if (star.table.empty() ? !column.needs_table : SameName(column.table, star.table)) {
      columns.push_back(column);
    }
  }
  const auto is_named = [&](const sql::ColumnName& name) {
    const auto matches = [name](const NamedColumn& column) {
      return SameName(column.name, name.column) &&
             (name.table.empty() || SameName(column.table, name.table));
    };
    if (std::ranges::none_of(columns, matches)) Scope{.columns = columns}.FailToFind(name);
    return matches;
  };
  for (const sql::ColumnName& name : star.exclude) std::erase_if(columns, is_named(name));

  std::vector<StarColumn> resolved;
  resolved.reserve(columns.size());
  for (const NamedColumn& column : columns) resolved.push_back({column.id, column.name});
  for (const sql::NamedExpr& replacement : star.replace) {
    const auto matches = is_named({"", replacement.name});
    for (size_t i = 0; i < columns.size(); ++i) {
      if (matches(columns[i]) && resolved[i].replacement == nullptr) {
        resolved[i].replacement = &replacement.value;
      }
    }
  }
  for (const auto& [name, to] : star.rename) {
    const auto matches = is_named(name);
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!matches(columns[i])) continue;
      resolved[i].name = to;
      resolved[i].renamed = true;
    }
  }
  return resolved;
}

const std::vector<StarColumn>& ColumnExpansion::Resolve(Binding& binding, const Scope& scope,
                                                        const sql::Columns& columns) {
  if (const auto known = resolved_.find(&columns); known != resolved_.end()) return known->second;
  // A kept plan binds the tests of its WHERE again without their scope.
  if (binding.late_conditions() != nullptr) throw NotCacheable();
  std::vector<StarColumn> chosen = ResolveStar(scope, columns.star);
  binding.CountSteps(chosen.size());
  if (!columns.parameter.empty()) {
    KeepThoseThatPass(binding, scope, columns, chosen);
  } else if (columns.selector != nullptr) {
    const Datum selector = BindValue(binding, *columns.selector, "the argument of COLUMNS", scope);
    if (!selector.is_null() && selector.type() == TypeId::kVarchar) {
      const ExprPtr pattern = MakeConstant(selector);
      std::erase_if(chosen, [&](const StarColumn& column) {
        return !IsTrue(MakeCall("regexp_matches", {TextConstant(column.name), pattern}));
      });
      if (chosen.empty()) Invalid("no column's name matches ", Quoted(selector.ToString()));
      if (!columns.unpacked) pattern_ = pattern;
    } else if (!selector.is_null() && selector.type() == Type::List(TypeId::kVarchar)) {
      KeepThoseListed(scope, selector, chosen);
    } else {
      Invalid("COLUMNS takes *, a regular expression, a list of names or a lambda, not ", selector);
    }
  }
  if (chosen.empty()) Invalid("COLUMNS leaves no column");
  return resolved_[&columns] = std::move(chosen);
}

const StarColumn& ColumnExpansion::Pick(Binding& binding, const Scope& scope,
                                        const sql::Columns& columns) {
  const std::vector<StarColumn>& own = Resolve(binding, scope, columns);
  if (picked_ == nullptr) picked_ = &own;
  if (own.size() != picked_->size() || own[turn_].id != current()->id) {
    Invalid("each COLUMNS in one expression must stand for the same columns");
  }
  return own[turn_];
}

std::string ColumnExpansion::NameFor(std::string_view alias) const {
  std::string name;
  for (size_t i = 0; i < alias.size(); ++i) {
    const bool is_escape = alias[i] == '\\' && i + 1 < alias.size();
    const char c = alias[is_escape ? ++i : i];
    if (!is_escape || c == '\\') {
      name += c;
    } else if (c == '0') {
      name += current()->name;
    } else if (c >= '1' && c <= '9' && pattern_ != nullptr) {
      name += EvaluateConstant(*MakeCall("regexp_extract", {TextConstant(current()->name), pattern_,
                                                            BigIntConstant(c - '0')}))
                  .ToString();
    } else {
      Invalid("in the alias ", Quoted(alias), R"( of COLUMNS, \0 is the column's name, and \1 to )",
              R"(\9 are groups of its regular expression)");
    }
  }
  return name.empty() ? current()->name : name;
}

void ExpressionBinder::ExpandColumns(absl::FunctionRef<void(const ColumnExpansion&)> bind) {
  ColumnExpansion& expansion = expansion_.emplace();
  do {
    bind(expansion);
  } while (expansion.Advance());
  expansion_.reset();
}

ExprPtr ExpressionBinder::BindStarColumn(const StarColumn& column) {
  return column.replacement != nullptr ? Bind(*column.replacement) : binding_.Reference(column.id);
}

ExprPtr ExpressionBinder::BindColumns(const sql::Columns& columns) {
  if (columns.unpacked) Invalid("*COLUMNS(...) stands only among the arguments of a call");
  if (!expansion_) {
    Invalid("COLUMNS stands only in the select list, WHERE, HAVING, DISTINCT ON or ORDER BY");
  }
  return BindStarColumn(expansion_->Pick(binding_, scope_, columns));
}

void ExpressionBinder::UnpackColumns(const sql::Columns& columns, std::vector<ExprPtr>& values) {
  ColumnExpansion own;
  for (const StarColumn& column : own.Resolve(binding_, scope_, columns)) {
    values.push_back(BindStarColumn(column));
  }
}

}  // namespace quern::internal::bind
