// A plan that is made once, and run with many values in its conditions.
//
// It is for the usual dashboard query: one table, with parameters only in conditions on that table.
// Everything above the scans is planned without those conditions, and without the table's data.
// Each run binds the conditions, chooses layouts as any query does, and fills in the scans.
#pragma once

#include "column/source.h"
#include "plan/layouts/rollup_match.h"
#include "plan/layouts/scans.h"

namespace quern::internal {

// It holds no data, so it keeps no file from being removed. For one thread.
class GenericPlan {
 public:
  using BindPlaceholder = absl::FunctionRef<ExprPtr(const ExprPtr& placeholder)>;

  // `bound` has placeholders for its conditions with parameters (bind/late_conditions.h), and one
  // TableNode, which is to read `table`. Null unless it is a query of the kind above.
  static std::unique_ptr<GenericPlan> Make(Query bound, const Table& table);

  // Whether the table and its rollups are defined as they were for Make.
  bool Fits(const Table& table) const;

  // Gives the rows that Compile would, from a table that fits. Null if this run needs a plan of its
  // own: when it may be refused, or when a rollup can serve it only because of its values.
  SourcePtr Build(std::shared_ptr<const Table> table, BindPlaceholder bind,
                  const PlanOptions& options);

 private:
  // The whole plan for one combination of layouts.
  struct Variant {
    struct Slot {
      Plan* place;
      ScanNode blank;  // Has only the outputs.
    };
    std::vector<uint64_t> layouts;  // One for each slot.
    std::vector<Slot> slots;
    Query query;
  };

  GenericPlan(Query bound, const Table& table);

  bool Prepare();
  void MatchOutputsOfRollups();
  std::optional<std::vector<ExprPtr>> BindConditions(BindPlaceholder bind) const;
  std::optional<std::vector<LayoutPart>> ChooseParts(AggregateRequest request,
                                                     const PlanOptions& options) const;
  Variant& VariantFor(std::span<const LayoutPart> parts);
  std::unique_ptr<Variant> MakeVariant(std::vector<uint64_t> layouts) const;

  const std::shared_ptr<const Table> definition_;  // The table without its data.
  Query query_;                                    // Optimized, up to the choice of layouts.
  bool grouped_ = false;                           // Whether an aggregate stands on the table.
  bool kept_only_ = false;                         // As in TableNode.
  LayoutScan asked_;                               // Its conditions include the placeholders.
  // If the query's DISTINCT has been made a grouping, the keys that are read in place of `asked_`.
  std::optional<LayoutScan> regrouped_;
  TimeUses time_uses_;
  // For each rollup, how it gives the keys and states, if it does so whatever the conditions are.
  std::vector<std::optional<RollupMatch>> outputs_;
  std::vector<std::unique_ptr<Variant>> variants_;
};

}  // namespace quern::internal
