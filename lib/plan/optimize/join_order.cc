#include "plan/optimize/join_order.h"

#include <algorithm>
#include <numeric>

#include "base/stack.h"
#include "plan/fallible.h"
#include "plan/optimize/estimate.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

bool IsInnerJoin(Plan& plan) {
  return plan.As<JoinNode>() != nullptr && plan.As<JoinNode>()->kind == JoinKind::kInner;
}

// Takes a tree of inner joins apart, and then again and again joins the two parts that give the
// fewest rows. Being greedy, it copes with hundreds of tables.
class JoinGraph {
 public:
  explicit JoinGraph(PlanPtr plan) {
    std::vector<ExprPtr> conditions;
    TakeApart(std::move(plan), conditions);
    std::unordered_map<ColumnId, size_t> part_of;
    for (size_t part = 0; part < parts_.size(); ++part) {
      for (const ColumnId id : OutputsOf(*parts_[part].plan)) part_of[id] = part;
    }
    std::vector<size_t> group_of(parts_.size());
    std::iota(group_of.begin(), group_of.end(), 0);
    for (const ExprPtr& condition : conditions) {
      Link& link = links_.emplace_back(Link{condition, estimator_.Selectivity(*condition)});
      ForEachColumn(*condition, [&](ColumnId id) { link.parts.push_back(part_of.at(id)); });
      const std::vector<size_t> connected = Connect(link.parts, group_of);
      // What may fail waits for the joins before it, which may drop the rows that it fails for.
      if (MayFailBeyondArithmetic(*condition)) link.parts = connected;
      // What differs from call to call is left for the last join, which has all the pairs.
      if (!condition->deterministic) {
        link.parts.resize(parts_.size());
        std::iota(link.parts.begin(), link.parts.end(), 0);
      }
      link.DropRepeats();
    }
  }

  PlanPtr Assemble() {
    for (size_t joins = 1; joins < parts_.size(); ++joins) Join(CheapestPair());
    return std::move(parts_[0].plan);
  }

 private:
  struct Part {
    PlanPtr plan;  // Null once it is joined to an earlier part.
    RowEstimate estimate;
  };
  struct Link {
    void DropRepeats() {
      std::ranges::sort(parts);
      parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    }

    ExprPtr condition;
    double selectivity;
    std::vector<size_t> parts;
  };
  struct Pair {
    size_t first;
    size_t second;
    double rows;
  };

  // Puts `parts` and all that are in their groups into one group, and returns its members.
  static std::vector<size_t> Connect(std::span<const size_t> parts, std::vector<size_t>& group_of) {
    std::vector<size_t> groups;
    for (const size_t part : parts) groups.push_back(group_of[part]);
    std::vector<size_t> members;
    for (size_t part = 0; part < group_of.size(); ++part) {
      if (std::ranges::find(groups, group_of[part]) == groups.end()) continue;
      group_of[part] = groups[0];
      members.push_back(part);
    }
    return members;
  }

  void TakeApart(PlanPtr plan, std::vector<ExprPtr>& conditions) {
    CheckStack();
    if (!IsInnerJoin(*plan)) {
      OrderJoins(plan);
      const RowEstimate estimate = estimator_.Estimate(*plan);
      return parts_.push_back({std::move(plan), estimate});
    }
    for (PlanPtr& input : plan->inputs) TakeApart(std::move(input), conditions);
    std::ranges::move(plan->As<JoinNode>()->conditions, std::back_inserter(conditions));
  }

  double RowsOf(size_t part) const { return parts_[part].estimate.rows; }

  Pair CheapestPair() const {
    std::optional<Pair> best;
    for (const Link& link : links_) {
      if (link.parts.size() != 2) continue;
      const double rows = RowsOf(link.parts[0]) * RowsOf(link.parts[1]) * link.selectivity;
      if (!best || rows < best->rows) best = {link.parts[0], link.parts[1], rows};
    }
    if (best) return *best;
    std::vector<size_t> left;
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (parts_[part].plan != nullptr) left.push_back(part);
    }
    std::ranges::stable_sort(left, {}, [&](size_t part) { return RowsOf(part); });
    return {std::min(left[0], left[1]), std::max(left[0], left[1]),
            RowsOf(left[0]) * RowsOf(left[1])};
  }

  void Join(const Pair& pair) {
    JoinNode node;
    for (Link& link : links_) {
      std::ranges::replace(link.parts, pair.second, pair.first);
      link.DropRepeats();
    }
    std::erase_if(links_, [&](const Link& link) {
      const bool is_due = link.parts.empty() || link.parts == std::vector{pair.first};
      if (is_due) node.conditions.push_back(link.condition);
      return is_due;
    });
    Part streamed = std::move(parts_[pair.first]);
    Part held = std::move(parts_[pair.second]);
    if (streamed.estimate.weight() < held.estimate.weight()) std::swap(streamed, held);
    parts_[pair.first] = {
        MakePlan(std::move(node), std::move(streamed.plan), std::move(held.plan)),
        {std::clamp(pair.rows, 1.0, 1e30), std::max(streamed.estimate.read, held.estimate.read)}};
  }

  Estimator estimator_;
  std::vector<Part> parts_;
  std::vector<Link> links_;
};

void HoldLighterInput(Plan& plan, JoinNode& join) {
  if (join.kind != JoinKind::kLeft && !KeepsUnmatchedRight(join.kind)) return;
  Estimator estimator;
  const RowEstimate left = estimator.Estimate(*plan.inputs[0]);
  const RowEstimate right = estimator.Estimate(*plan.inputs[1]);
  // Streaming the side that is kept also keeps its order, which is worth a small table.
  if (right.rows < std::max<double>(2 * left.rows, kBatchRows)) return;
  std::swap(plan.inputs[0], plan.inputs[1]);
  if (join.kind != JoinKind::kFull) {
    join.kind = join.kind == JoinKind::kLeft ? JoinKind::kRight : JoinKind::kLeft;
  }
}

}  // namespace

void OrderJoins(PlanPtr& plan) {
  CheckStack();
  if (IsInnerJoin(*plan)) {
    plan = JoinGraph(std::move(plan)).Assemble();
    return;
  }
  for (PlanPtr& input : plan->inputs) OrderJoins(input);
  if (JoinNode* join = plan->As<JoinNode>()) HoldLighterInput(*plan, *join);
}

}  // namespace quern::internal
