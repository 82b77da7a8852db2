#include "plan/bind/scope.h"

namespace quern::internal::bind {
namespace {

[[noreturn]] void FailAsAmbiguous(const NamedColumn& first, const NamedColumn& second) {
  const bool tables_differ =
      !first.table.empty() && !second.table.empty() && !SameName(first.table, second.table);
  Invalid("the column ", Quoted(first.name), " is ambiguous; ",
          tables_differ ? Concat("write ", first.table, ".", first.name, " or ", second.table, ".",
                                 second.name)
                        : "tell them apart with aliases");
}

[[noreturn]] void FailToFindTable(const Scope* scope, std::string_view table) {
  std::vector<std::string> tables;
  for (; scope != nullptr; scope = scope->visible_outer()) {
    for (const NamedColumn& column : scope->columns) tables.push_back(column.table);
  }
  std::erase(tables, "");
  throw UnknownName(kUndefinedTable, "FROM has no table or alias ", Quoted(table),
                    Suggestion(table, tables));
}

const NamedColumn* FindAmong(std::span<const NamedColumn> columns, const sql::ColumnName& name) {
  const NamedColumn* found = nullptr;
  for (const NamedColumn& column : columns) {
    if (column.name.size() != name.column.size() || !SameName(column.name, name.column)) continue;
    if (name.table.empty() ? column.needs_table : !SameName(column.table, name.table)) continue;
    if (found != nullptr) FailAsAmbiguous(*found, column);
    found = &column;
  }
  if (found != nullptr || !name.table.empty()) return found;
  for (const NamedColumn& column : columns) {
    if (column.goes_by_table && SameName(column.table, name.column)) found = &column;
  }
  return found;
}

}  // namespace

const NamedColumn* Scope::FindHere(const sql::ColumnName& name) const {
  const NamedColumn* column = FindAmong(columns, name);
  if (column != nullptr && mentions != nullptr) {
    mentions->push_back({.id = column->id, .has_table = !name.table.empty()});
  }
  return column;
}

const NamedColumn* Scope::Find(const sql::ColumnName& name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->visible_outer()) {
    const NamedColumn* found = scope->FindHere(name);
    if (found == nullptr) continue;
    if (scope->mentions != nullptr) scope->mentions->back().is_in_subquery = scope != this;
    return found;
  }
  return nullptr;
}

void Scope::FailToFind(const sql::ColumnName& name, std::vector<std::string> others) const {
  if (!name.table.empty()) others.clear();
  for (const Scope* scope = this; scope != nullptr; scope = scope->visible_outer()) {
    for (const MacroArgument& argument : scope->arguments) {
      if (name.table.empty()) others.emplace_back(argument.name);
    }
    for (const NamedColumn& column : scope->columns) {
      if (name.table.empty() || SameName(column.table, name.table)) others.push_back(column.name);
    }
  }
  if (name.table.empty()) {
    throw UnknownName(kUndefinedColumn, "there is no column ", Quoted(name.column),
                      Suggestion(name.column, others));
  }
  if (others.empty()) FailToFindTable(this, name.table);
  Fail(kUndefinedColumn, Quoted(name.table), " has no column ", Quoted(name.column),
       Suggestion(name.column, others));
}

const MacroArgument* Scope::FindArgument(std::string_view name) const {
  const Scope* macro = this;
  while (macro->visible_outer() != nullptr) macro = macro->outer;
  for (const MacroArgument& argument : macro->arguments) {
    if (SameName(argument.name, name)) return &argument;
  }
  return nullptr;
}

ColumnSet Scope::AllColumns() const {
  std::vector<ColumnId> ids;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    for (const NamedColumn& column : scope->columns) ids.push_back(column.id);
  }
  return ColumnSet(std::move(ids));
}

void Scope::CheckHasTable(std::string_view table) const {
  for (const NamedColumn& column : columns) {
    if (SameName(column.table, table)) return;
  }
  const Scope own = {.columns = columns};
  FailToFindTable(&own, table);
}

}  // namespace quern::internal::bind
