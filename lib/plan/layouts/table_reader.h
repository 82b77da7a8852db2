// Plans one read of a table, of its events or of groups of them, from the layouts that serve it.
#pragma once

#include "plan/layouts/choice.h"
#include "plan/layouts/scans.h"

namespace quern::internal {

// All that has to be scanned for the choice, with the tail and dirty groups.
std::vector<LayoutPart> PartsOf(AggregateRequest request, LayoutChoice choice);
// False if there are several parts, and a state is DISTINCT.
bool CanMergeParts(const AggregateRequest& request, const LayoutChoice& choice);

// In each method `aggregate` stands directly on `node`, or is null for a read of single events.
class TableReader {
 public:
  TableReader(Query& query, const PlanOptions& options, TimeUses time_uses)
      : columns_(query.columns),
        notes_(query.notes),
        options_(options),
        time_uses_(std::move(time_uses)) {}

  PlanColumns& columns() const { return columns_; }
  const PlanOptions& options() const { return options_; }

  AggregateRequest RequestFor(const TableNode& node, const AggregateNode* aggregate) const;

  // Scans that give the columns of `aggregate`, or else of `node`. Null if some time has no layout
  // that can answer.
  PlanPtr Read(const TableNode& node, const AggregateNode* aggregate, AggregateRequest request);
  PlanPtr Read(const TableNode& node, const AggregateNode* aggregate) {
    return Read(node, aggregate, RequestFor(node, aggregate));
  }

  // The time for which no layout can answer.
  TimeSpans GapsOf(const TableNode& node, const AggregateNode* aggregate) const;
  bool CanRead(const TableNode& node, const AggregateNode* aggregate) const;

  // Throws kNotAnswerable for a read that has given null.
  [[noreturn]] void Refuse(const TableNode& node, const AggregateNode* aggregate) const;

 private:
  // Null unless rollups can serve the aggregate's counts of distinct values from stored bitmaps.
  PlanPtr ReadByBitmaps(const TableNode& node, const AggregateNode& aggregate,
                        const AggregateRequest& request);
  void AddNotes(const AggregateRequest& request, const LayoutChoice& choice);

  PlanColumns& columns_;
  std::vector<std::string>& notes_;
  const PlanOptions& options_;
  TimeUses time_uses_;
};

}  // namespace quern::internal
