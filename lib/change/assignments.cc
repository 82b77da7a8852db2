#include "change/assignments.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "plan/layouts/request.h"

namespace quern::internal {
namespace {

// Such as `hll(person, 12) for its column "people"`.
std::string DescribeState(const Table& table, const Rollup& rollup,
                          const Rollup::StoredState& stored) {
  std::string text = SqlOf(stored.state, WithElements(table, rollup));
  for (const Rollup::Output& output : rollup.outputs) {
    if (std::ranges::binary_search(ColumnsOf(*output.expr), stored.id)) {
      return Concat(text, " for its column ", Quoted(output.name));
    }
  }
  return text;
}

}  // namespace

bool Assignments::Changes(ColumnId column) const {
  const size_t position = PositionOf(table_, column);
  return position < values_.size() &&
         !(values_[position]->is_column() && values_[position]->column == column);
}

bool Assignments::Affects(const ExprPtr& expr) const {
  return expr != nullptr &&
         std::ranges::any_of(ColumnsOf(*expr), [&](ColumnId id) { return Changes(id); });
}

bool Assignments::Affects(const Rollup& rollup) const {
  return std::ranges::any_of(InputsOf(rollup), [&](const ExprPtr& each) { return Affects(each); });
}

bool Assignments::WorkInPlace() const {
  std::vector<ColumnId> fixed;
  if (table_.key) fixed = table_.key->columns;
  if (table_.key && table_.key->version) fixed.push_back(*table_.key->version);
  if (table_.time) fixed.push_back(table_.time->id);
  return std::ranges::none_of(fixed, [&](ColumnId id) { return Changes(id); }) &&
         std::ranges::all_of(values_, [](const ExprPtr& each) { return IsDeterministic(*each); });
}

std::string Assignments::ObstacleIn(const Rollup& rollup) const {
  const auto sql = [&](const ExprPtr& expr) { return SqlOf(*expr, WithElements(table_, rollup)); };
  const auto affects = [&](const ExprPtr& expr) { return Affects(expr); };
  for (const Rollup::StoredState& stored : rollup.states) {
    if (std::ranges::any_of(stored.state.args, affects) || Affects(stored.state.filter)) {
      return Concat("it stores ", DescribeState(table_, rollup, stored),
                    ", and an old value cannot be taken out of a sketch or another aggregate");
    }
  }
  if (Affects(rollup.where)) return Concat("it has only the events where ", sql(rollup.where));
  for (const Rollup::Element& element : rollup.unnest) {
    if (Affects(element.list)) return Concat("it unnests ", sql(element.list));
  }
  if (HasSeries(rollup)) return "its groups are series, which cannot be joined";
  for (const Rollup::Key& key : rollup.keys) {
    if (NewKey(rollup, key) == nullptr) {
      return Concat("its keys do not decide the new value of ", sql(key.expr));
    }
  }
  return "";
}

std::vector<ExprPtr> Assignments::UpdatedRow(const Rollup& rollup) const {
  std::vector<ExprPtr> columns;
  for (const Rollup::Key& key : rollup.keys) columns.push_back(NewKey(rollup, key));
  for (const auto& [id, state] : rollup.states) columns.push_back(MakeColumn(id, state.type()));
  return columns;
}

ExprPtr Assignments::NewKey(const Rollup& rollup, const Rollup::Key& key) const {
  const ExprPtr of_events = Rewrite(key.expr, [&](const ExprPtr& expr) {
    return expr->is_column() && Changes(expr->column) ? values_[PositionOf(table_, expr->column)]
                                                      : nullptr;
  });
  bool is_decided = true;
  const ExprPtr of_keys = Rewrite(of_events, [&](const ExprPtr& expr) -> ExprPtr {
    for (const Rollup::Key& each : rollup.keys) {
      if (SameExpr(each.expr, expr)) return MakeColumn(each.id, expr->type);
    }
    is_decided &= !expr->is_column();
    return nullptr;
  });
  return is_decided ? of_keys : nullptr;
}

}  // namespace quern::internal
