// Cutting a plan into parts that tasks run, each on its share of the segments, and a rest that puts
// their rows together. Every process that plans the same query on the same snapshot cuts it alike.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

class SplitPlan {
 public:
  // Optimizes a bound query. Each of its SourceNodes gives the same rows in every process.
  SplitPlan(Query query, const PlanOptions& options);

  const Schema& schema() const { return query_.schema; }
  // None if the query reads no table.
  size_t part_count() const { return parts_.size(); }
  std::vector<Type> TypesOf(size_t part) const;
  // More tasks than this would leave some with nothing to read.
  size_t MostTasks() const;
  // Differs between two processes that have not come to the same plan.
  uint64_t Fingerprint() const;

  // These two use up what they build.
  SourcePtr BuildPart(size_t part, size_t task, size_t task_count);
  // Takes the rows of each part from all tasks, in the order of the tasks.
  SourcePtr BuildRest(std::vector<SourcePtr> rows_of_parts);

 private:
  struct Part {
    PlanPtr root;
    std::vector<ColumnId> outputs;
    SourceNode* gap;  // Where the rest reads it.
  };

  // `used` has the columns that the nodes above `plan` read.
  void Cut(PlanPtr& plan, std::vector<ColumnId> used);
  void CutGroups(PlanPtr& plan);
  bool CutTop(Plan& limit, const std::vector<ColumnId>& used);
  void CutRows(PlanPtr& plan, const std::vector<ColumnId>& used);
  // Returns the node that gives `outputs` of `root` to the rest, as the columns `ids`.
  PlanPtr AddPart(PlanPtr root, std::vector<ColumnId> outputs, std::span<const ColumnId> ids);

  Query query_;
  std::vector<Part> parts_;
};

}  // namespace quern::internal
