#include "plan/bind/assignment.h"

#include "base/sandbox.h"
#include "function/evaluate.h"
#include "plan/bind/queries.h"
#include "plan/traverse.h"
#include "sql/error_offset.h"

namespace quern::internal {
namespace bind {

namespace {

template <typename Convert>
auto NamingColumn(const TableColumn& column, Convert convert) {
  try {
    return convert();
  } catch (const Error& error) {
    Fail(CauseOf(error), "column ", Quoted(column.name), ": ", error.what());
  }
}

}  // namespace

ExprPtr Assign(ExprPtr value, const TableColumn& column) {
  if (value->type == column.stored.type) return value;
  return NamingColumn(column, [&] {
    ExprPtr converted = MakeCast(value, column.stored.type, CastMode::kAssign);
    // A constant is left unconverted only if converting it fails.
    return value->is_constant() && !converted->is_constant()
               ? MakeConstant(EvaluateConstant(*converted))
               : converted;
  });
}

Vector Assign(const Vector& values, const TableColumn& column) {
  if (values.type() == column.stored.type) return values;
  const ExprPtr converted = Assign(MakeColumn(0, values.type()), column);
  return NamingColumn(column, [&] {
    return Evaluate(*converted, {{values}, values.size()}, ContextOfThread());
  });
}

ExprPtr DefaultFor(const TableColumn& column, Environment& environment) {
  const bool uses_now =
      column.default_value != nullptr && !ColumnsOf(*column.default_value).empty();
  return DefaultOf(column, uses_now ? environment.Now() : 0);
}

ExprPtr BindAssignment(Binding& binding, ExpressionBinder& binder, const sql::Expr& value,
                       const TableColumn& column, Clause clause) {
  if (value.As<sql::Default>() != nullptr) return DefaultFor(column, binding.environment());
  return sql::AtOffset(value.offset, [&] {
    return Assign(Expecting(binding, binder.Bind(value, clause), column.stored.type), column);
  });
}

std::vector<const TableColumn*> ResolveTargets(const Table& table,
                                               std::span<const std::string> names) {
  std::vector<const TableColumn*> targets;
  if (names.empty()) {
    for (const TableColumn& column : table.columns) targets.push_back(&column);
  }
  std::vector<bool> taken(table.columns.size());
  for (const std::string& name : names) {
    const auto position = targets.emplace_back(&ResolveColumn(table, name)) - table.columns.data();
    if (taken[position]) Invalid("the column ", Quoted(name), " is given twice");
    taken[position] = true;
  }
  return targets;
}

void CheckTargetCount(const Table& table, std::span<const TableColumn* const> targets,
                      size_t values) {
  if (values == targets.size()) return;
  const auto counted = [](size_t count, std::string_view noun) {
    return Concat(count, noun, count == 1 ? "" : "s");
  };
  Invalid("a row has ", counted(values, " value"), " for ", counted(targets.size(), " column"),
          " of ", Quoted(table.name), "; list the columns that you give");
}

}  // namespace bind

const TableColumn& ResolveColumn(const Table& table, std::string_view name) {
  for (const TableColumn& column : table.columns) {
    if (SameName(column.name, name)) return column;
  }
  std::vector<std::string> known;
  for (const TableColumn& column : table.columns) known.push_back(column.name);
  Fail(kUndefinedColumn, Quoted(table.name), " has no column ", Quoted(name),
       Suggestion(name, known));
}

ExprPtr BindDefault(const sql::Expr& value, Type type, Environment& environment) {
  bind::Binding binding(environment, bind::Binding::Purpose::kDefault);
  const bind::Scope nothing;
  ExprPtr bound = MakeCast(bind::ExpressionBinder(binding, nothing).Bind(value, {"a default"}),
                           type, CastMode::kAssign);
  // A default that always fails is refused now, rather than at the first row.
  EvaluateConstant(
      *DefaultOf({.stored = {.type = type}, .default_value = bound}, environment.Now()));
  return bound;
}

ExprPtr DefaultOf(const TableColumn& column, int64_t now) {
  if (column.default_value == nullptr) return bind::NullConstant(column.stored.type);
  const Computed time = {kNowColumn, MakeConstant(Datum::Timestamp(now))};
  const ExprPtr value = Substitute(column.default_value, {&time, 1});
  return MakeCast(value, column.stored.type, CastMode::kAssign);
}

}  // namespace quern::internal
