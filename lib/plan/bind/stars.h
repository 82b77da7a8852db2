// The columns that * and COLUMNS stand for.
#pragma once

#include <map>

#include "plan/bind/scope.h"

namespace quern::internal::bind {

struct StarColumn {
  ColumnId id;
  std::string name;
  const sql::Expr* replacement = nullptr;  // From REPLACE.
  bool renamed = false;
};

// Among the scope's own columns.
std::vector<StarColumn> ResolveStar(const Scope& scope, const sql::Star& star);

// An expression that has COLUMNS is bound once for each of those columns. This says whose turn it
// is.
class ColumnExpansion {
 public:
  // At least one. It is looked up only once.
  const std::vector<StarColumn>& Resolve(Binding& binding, const Scope& scope,
                                         const sql::Columns& columns);
  // The one that `columns` stands for in this turn.
  const StarColumn& Pick(Binding& binding, const Scope& scope, const sql::Columns& columns);

  // Null unless Pick has been called.
  const StarColumn* current() const { return picked_ == nullptr ? nullptr : &(*picked_)[turn_]; }
  // `alias`, with \0 replaced by the current column's name, and \1 to \9 by the pattern's groups.
  std::string NameFor(std::string_view alias) const;
  // False if there are no more turns.
  bool Advance() { return picked_ != nullptr && ++turn_ < picked_->size(); }

 private:
  std::map<const sql::Columns*, std::vector<StarColumn>> resolved_;
  const std::vector<StarColumn>* picked_ = nullptr;
  ExprPtr pattern_;
  size_t turn_ = 0;
};

}  // namespace quern::internal::bind
