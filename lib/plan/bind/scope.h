// The names that a part of a statement can see.
#pragma once

#include "plan/bind/plan_walks.h"
#include "plan/bind/relation.h"

namespace quern::internal::bind {

struct RecursiveName;

// A name is looked up here, and then outwards.
struct Scope {
  const Scope* outer = nullptr;
  std::span<const NamedColumn> columns;
  std::span<const sql::CommonTable> common_tables;
  RecursiveName* recursion = nullptr;  // Set around the step of a recursive WITH query.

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
