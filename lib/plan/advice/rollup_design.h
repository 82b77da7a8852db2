// A proposed rollup, designed to serve some requests.
#pragma once

#include "plan/layouts/request.h"

namespace quern::internal {

class RollupDesign {
 public:
  // The fewest keys and widest buckets that serve most of the request's time, and no aggregates
  // yet. Nothing if there are none.
  static std::optional<RollupDesign> For(const AggregateRequest& request);

  // Whether it has the keys and buckets that `other` needs.
  bool Includes(const RollupDesign& other) const;

  // Adds the aggregates that the request needs, unless `only_safe` and they can fail for some
  // event.
  void AddAggregates(const AggregateRequest& request, bool only_safe);
  void ClusterBy(ColumnId column) { cluster_by_ = column; }

  // From the table's name and the keys, such as "ads_by_day_tenant".
  std::string Name() const;
  Rollup ToRollup(std::string name) const;
  std::string ToStatement(std::string_view name) const;

 private:
  explicit RollupDesign(const Table& table) : table_(&table) {}

  void AddKey(const ExprPtr& key);
  void AddColumnsOf(const Expr& expr);
  std::vector<std::string> KeyNames() const;
  // The bucket first, if there is one.
  std::vector<ExprPtr> AllKeys() const;
  // Positions in AllKeys().
  std::vector<size_t> ClusterKeys() const;

  const Table* table_;
  size_t unit_ = 0;  // A position among the units of time that are tried, widest first.
  std::vector<ExprPtr> keys_;
  std::vector<AggregateCall> calls_ = {{"count"}};
  std::optional<ColumnId> cluster_by_;
};

// Some call of an aggregate that a rollup stores as this state, which has no FILTER.
std::optional<AggregateCall> CallFor(const State& state);
// Adds the call to the rollup's outputs, and the states that it needs unless they are there.
void AddAggregate(const AggregateCall& call, Rollup& rollup, std::string name);

// The name as SQL text, in quotes if it needs them.
std::string NameInSql(std::string_view name);

}  // namespace quern::internal
