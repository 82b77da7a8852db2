// The names that a part of a statement can see.
#pragma once

#include "plan/bind/plan_walks.h"
#include "plan/bind/relation.h"

namespace quern::internal::bind {

struct RecursiveName;

// What only some clauses may hold.
using Uses = unsigned;

struct MacroArgument {
  std::string_view name;
  ExprPtr value;
  Uses uses = 0;
  bool is_deferred = false;  // Whether it needs a column that is not in the plan yet.
};

// One use of a column's name.
struct Mention {
  ColumnId id = 0;
  bool has_table = false;  // As in calls.tenant.
  bool is_in_subquery = false;
};

// A name is looked up here, and then outwards.
struct Scope {
  const Scope* outer = nullptr;
  std::span<const NamedColumn> columns;
  std::span<const sql::CommonTable> common_tables;
  RecursiveName* recursion = nullptr;  // Set around the step of a recursive WITH query.
  // The body of a macro sees its arguments, and no names from around the call.
  std::span<const MacroArgument> arguments;
  bool is_macro = false;
  std::vector<Mention>* mentions = nullptr;  // If set, gets each use of one of `columns`.

  // The next scope whose names can be seen from this one.
  const Scope* visible_outer() const { return is_macro ? nullptr : outer; }
  const MacroArgument* FindArgument(std::string_view name) const;

  // Among this scope's own. Null if there is none; throws if there are several.
  const NamedColumn* FindHere(const sql::ColumnName& name) const;
  const NamedColumn* Find(const sql::ColumnName& name) const;
  // Throws, suggesting the nearest column or one of `others`.
  [[noreturn]] void FailToFind(const sql::ColumnName& name,
                               std::vector<std::string> others = {}) const;
  // Its columns, and those of the scopes around it.
  ColumnSet AllColumns() const;
  bool UsedBy(Plan& plan) const { return !UsedColumns(plan, AllColumns()).empty(); }
  // Throws unless one of this scope's own columns is of this table.
  void CheckHasTable(std::string_view table) const;
};

}  // namespace quern::internal::bind
