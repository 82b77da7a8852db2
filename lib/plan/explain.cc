#include "plan/explain.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>

#include "base/stack.h"
#include "base/text.h"
#include "exec/partitionwise.h"
#include "exec/strategy.h"
#include "function/prunable.h"
#include "plan/build.h"
#include "plan/optimize.h"

namespace quern::internal {
namespace {

struct NodeDescriber {
  std::string Text(const ExprPtr& expr) const {
    return ToSql(*expr, [&](ColumnId id) { return columns[id].name; });
  }
  std::string Text(const State& state) const {
    return ToSql(state, [&](ColumnId id) { return columns[id].name; });
  }
  std::string Text(const Computed& column) const { return Text(column.expr); }
  std::string Text(const AggregateNode::ComputedState& column) const { return Text(column.state); }
  std::string Text(const OrderKey& key) const {
    return Concat(Text(key.expr), key.descending ? " DESC" : "",
                  key.nulls_first ? " NULLS FIRST" : "");
  }
  std::string Text(const WindowNode::Call& call) const {
    return call.state ? Text(*call.state) : Concat(call.function, "(", List("", call.args), ")");
  }

  // Nothing, not even the heading, for no items.
  template <typename Item>
  std::string List(std::string_view heading, const std::vector<Item>& items) const {
    std::string text;
    for (const Item& item : items)
      text += Concat(&item == items.data() ? heading : ", ", Text(item));
    return text;
  }
  std::string All(std::string_view heading, const std::vector<ExprPtr>& conditions) const {
    return conditions.empty() ? "" : Concat(heading, Text(MakeConjunction(conditions)));
  }

  std::string operator()(const TableNode& node) const { return Concat("Table ", node.table->name); }
  std::string operator()(const ScanNode& node) const { return Concat("Scan ", node.explain); }
  std::string operator()(const SourceNode& node) const { return Concat("Read ", node.label); }
  std::string operator()(const FilterNode& node) const { return All("Filter ", node.conditions); }
  std::string operator()(const ProjectNode& node) const {
    return "Compute" + List(" ", node.columns);
  }
  std::string operator()(const SortNode& node) const { return "Sort" + List(" by ", node.keys); }
  std::string operator()(const UnionNode& /*node*/) const { return "Union"; }
  std::string operator()(const UnnestNode& node) const { return List("Unnest ", node.lists); }
  std::string operator()(const AggregateNode& node) const {
    return Concat("Aggregate", List(" ", node.states), List(" by ", node.keys));
  }
  std::string operator()(const LimitNode& node) const {
    return Concat("Limit ", node.limit ? Concat(*node.limit) : "all",
                  node.offset > 0 ? Concat(" offset ", node.offset) : "");
  }
  std::string operator()(const JoinNode& node) const {
    constexpr std::array kKinds = {"Inner", "Left", "Right",  "Full",
                                   "Semi",  "Anti", "Single", "Mark"};
    return Concat(kKinds[static_cast<size_t>(node.kind)], " join", All(" on ", node.conditions),
                  node.mark_test != nullptr ? " testing " + Text(node.mark_test) : "");
  }
  std::string operator()(const WindowNode& node) const {
    return Concat(List("Window ", node.calls), List(" partition by ", node.partition_by),
                  List(" order by ", node.order_by));
  }
  std::string operator()(const ExpandNode& node) const {
    return Concat("Expand to ", node.sets.size(), " grouping sets", List(" of ", node.keys));
  }

  const PlanColumns& columns;
};

struct ExplainedNode {
  Plan* plan;
  std::string text;
  bool started = false;
  bool is_partitioned = false;
  std::chrono::nanoseconds starting{0};
  std::atomic<int64_t> busiest_cursor_ns = 0;
  std::atomic<uint64_t> rows = 0;
  ScanCounts scanned;
  std::string strategy;
};

void DescribeTree(Plan& plan, const PlanColumns& columns, size_t depth,
                  std::deque<ExplainedNode>& nodes) {
  CheckStack();
  ExplainedNode& node = nodes.emplace_back();
  node.plan = &plan;
  node.text = std::string(2 * depth, ' ') + std::visit(NodeDescriber{columns}, plan.node);
  for (const PlanPtr& input : plan.inputs) DescribeTree(*input, columns, depth + 1, nodes);
}

std::deque<ExplainedNode> OptimizeAndDescribe(Query& query, PlanOptions options) {
  options.explains = true;
  Optimize(query, options);
  std::deque<ExplainedNode> nodes;
  DescribeTree(*query.root, query.columns, 0, nodes);
  return nodes;
}

// An operator's time includes that of its inputs. Cursors run side by side, so the busiest counts.
class MeasuredSource final : public Source, public Prunable, public Partitionable {
 public:
  MeasuredSource(SourcePtr source, ExplainedNode& node) : source_(std::move(source)), node_(node) {}

  void NeedOnly(const ExprPtr& condition) override { Prune(*source_, condition); }

  std::optional<Partitions> Partition(const PartitionRequest& request,
                                      const Context& context) override {
    std::optional<Partitions> partitions = TryPartition(*source_, request, context);
    node_.is_partitioned = partitions.has_value();
    return partitions;
  }

  size_t Start(const Context& context) override {
    const auto before = Clock::now();
    const size_t cursors = source_->Start(context);
    node_.starting = Clock::now() - before;
    node_.started = true;
    if (const auto* chooser = dynamic_cast<const ReportsStrategy*>(source_.get())) {
      node_.strategy = chooser->Strategy();
    }
    return cursors;
  }
  std::unique_ptr<Cursor> Open() override {
    return std::make_unique<Reader>(source_->Open(), node_);
  }
  uint64_t PieceLimit() const override { return source_->PieceLimit(); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Reader final : Cursor {
    Reader(std::unique_ptr<Cursor> input, ExplainedNode& node)
        : input(std::move(input)), node(node) {}

    std::optional<Batch> Next() override {
      const auto before = Clock::now();
      std::optional<Batch> batch = input->Next();
      busy += Clock::now() - before;
      for (int64_t most = node.busiest_cursor_ns; most < busy.count();) {
        if (node.busiest_cursor_ns.compare_exchange_weak(most, busy.count())) break;
      }
      if (batch) node.rows += batch->rows;
      return batch;
    }

    std::unique_ptr<Cursor> input;
    ExplainedNode& node;
    std::chrono::nanoseconds busy{0};
  };

  const SourcePtr source_;
  ExplainedNode& node_;
};

void CountScan(ScanSpec& scan, ScanCounts& counts) {
  scan.counts = &counts;
  if (scan.segments == nullptr) return;
  counts.segments = scan.segments->size();
  for (const LiveSegment& live : *scan.segments) counts.rows += live.segment->info().rows;
}

std::string PruningOf(const ScanCounts& counts) {
  return Concat("read ", counts.read_segments.load(), " of ", counts.segments, " segments and ",
                counts.read_rows.load(), " of their ", counts.rows, " rows",
                counts.cached_segments > 0
                    ? Concat(", took ", counts.cached_segments.load(), " from the result cache")
                    : "");
}

std::string MeasuresOf(const ExplainedNode& node) {
  const bool has_scanned = node.scanned.read_segments + node.scanned.cached_segments > 0;
  // With the result cache, a scan runs within its aggregate.
  if (!node.started && has_scanned) return PruningOf(node.scanned);
  if (!node.started) return node.is_partitioned ? "run for each key range" : "not run";
  const int64_t micros = (node.starting.count() + node.busiest_cursor_ns) / 1000;
  return Concat(node.rows.load(), node.rows == 1 ? " row, " : " rows, ", micros / 1000, ".",
                Concat(1000 + micros % 1000).substr(1), " ms",
                node.scanned.segments > 0 ? "; " + PruningOf(node.scanned) : "",
                node.strategy.empty() ? "" : "; " + node.strategy);
}

}  // namespace

std::vector<std::string> Explain(Query& query, const PlanOptions& options) {
  std::vector<std::string> lines;
  for (ExplainedNode& node : OptimizeAndDescribe(query, options))
    lines.push_back(std::move(node.text));
  lines.insert(lines.end(), query.notes.begin(), query.notes.end());
  return lines;
}

std::vector<std::string> ExplainAnalyze(Query& query, const PlanOptions& options,
                                        const Context& context) {
  std::deque<ExplainedNode> nodes = OptimizeAndDescribe(query, options);
  for (ExplainedNode& node : nodes) {
    if (auto* scan = node.plan->As<ScanNode>()) CountScan(scan->spec, node.scanned);
  }
  const SourcePtr root =
      BuildOperators(query, options, [&](const Plan& plan, SourcePtr source) -> SourcePtr {
        return std::make_unique<MeasuredSource>(
            std::move(source), *std::ranges::find(nodes, &plan, &ExplainedNode::plan));
      });
  Drain(*root, context, [](size_t, const Batch&) {});
  std::vector<std::string> lines;
  lines.reserve(nodes.size());
  for (const ExplainedNode& node : nodes)
    lines.push_back(Concat(node.text, "  (", MeasuresOf(node), ")"));
  lines.insert(lines.end(), query.notes.begin(), query.notes.end());
  return lines;
}

}  // namespace quern::internal
