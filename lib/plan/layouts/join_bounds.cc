#include "plan/layouts/join_bounds.h"

#include <algorithm>
#include <set>

#include "base/calendar.h"
#include "base/error.h"
#include "base/sandbox.h"
#include "base/stack.h"
#include "function/call.h"
#include "function/evaluate.h"
#include "plan/bind/relation.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/choice.h"
#include "plan/layouts/conditions.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/early_aggregation.h"

namespace quern::internal {
namespace {

// Of one test of time. Eleven years of hours are fewer.
constexpr size_t kMostDistinctBounds = 100'000;
// Each becomes a key of the table's early aggregate.
constexpr size_t kMostInstancesChosenAmong = 64;

// Whether some part of `expr` computes with a time and another column.
bool MixesTimeWithColumns(const Expr& expr, const PlanColumns& columns) {
  CheckStack();
  const auto mixes = [&](const ExprPtr& arg) { return MixesTimeWithColumns(*arg, columns); };
  if (expr.args.size() < 2 || CallsAny(expr, {"and", "or", "case"})) {
    return std::ranges::any_of(expr.args, mixes);
  }
  const std::vector<ColumnId> ids = ColumnsOf(expr);
  return ids.size() > 1 &&
         std::ranges::any_of(ids, [&](ColumnId id) { return IsTime(columns[id].type); });
}

bool MayHaveTimeBounds(Plan& plan, const PlanColumns& columns) {
  CheckStack();
  bool may = false;
  ForEachExpr(plan,
              [&](const ExprPtr& expr) { may = may || MixesTimeWithColumns(*expr, columns); });
  return may || std::ranges::any_of(plan.inputs, [&](const PlanPtr& input) {
           return MayHaveTimeBounds(*input, columns);
         });
}

// The last of `starts` that `time` has reached, or else the first, found by a tree of CASEs.
ExprPtr LastStartReached(const ExprPtr& time, std::span<const ExprPtr> starts) {
  if (starts.size() == 1) return starts[0];
  const size_t half = starts.size() / 2;
  return MakeCall("case",
                  {MakeCall("<", {time, starts[half]}), LastStartReached(time, starts.first(half)),
                   LastStartReached(time, starts.subspan(half))});
}

// A time that lies between the same two of `cuts` as `time`, and is the same for all such times.
ExprPtr RepresentativeOf(const ExprPtr& time, const std::set<int64_t>& cuts) {
  const auto constant = [&](int64_t micros) {
    return MakeCast(MakeConstant(Datum::Timestamp(micros)), time->type);
  };
  std::vector<ExprPtr> starts = {constant(cuts.empty() ? 0 : *cuts.begin() - 1)};
  std::ranges::transform(cuts, std::back_inserter(starts), constant);
  // An outer join may have made the time NULL.
  return MakeCall(
      "case", {MakeCall("is_null", {time}), MakeNull(time->type), LastStartReached(time, starts)});
}

// The other input of a join above the table.
struct JoinedSide {
  PlanPtr* plan;
  ColumnSet columns;
  bool may_be_padded;   // The join can put NULLs in place of its rows.
  bool matches_always;  // The join has no condition, so it pads only if the side is empty.
  std::optional<std::vector<Batch>> rows;
};

// Resolves the bounds of one table, going up from its node.
class BoundResolver {
 public:
  BoundResolver(TableNode& node, PlanColumns& columns, Environment& environment)
      : node_(node),
        columns_(columns),
        environment_(environment),
        time_(ReadTimeColumn(node, columns)) {}

  // Returns false if the nodes above `plan` no longer see the table's rows one by one.
  bool Visit(Plan& plan, const Plan& below) {
    bool filters = plan.As<FilterNode>() != nullptr;
    bool pads_table = false;
    std::vector<ExprPtr>* conditions = filters ? &plan.As<FilterNode>()->conditions : nullptr;
    if (JoinNode* join = plan.As<JoinNode>()) {
      const bool is_left = plan.inputs[0].get() == &below;
      const bool keeps_left = KeepsUnmatchedLeft(join->kind);
      const bool keeps_right = KeepsUnmatchedRight(join->kind);
      filters = !(is_left ? keeps_left : keeps_right);
      pads_table = is_left ? keeps_right : keeps_left;
      conditions = &join->conditions;
      AddSide(plan.inputs[is_left ? 1 : 0], !filters, conditions->empty());
    }
    if (filters && !is_padded_) {
      for (const ExprPtr& condition : *conditions) NarrowTable(condition);
    }
    is_padded_ |= pads_table;
    ForEachExpr(plan, [&](ExprPtr& expr) { expr = Resolve(expr); });

    if (const ProjectNode* project = plan.As<ProjectNode>()) {
      const auto is_time = [&](const Computed& column) { return SameExpr(column.expr, time_); };
      const auto passed = std::ranges::find_if(project->columns, is_time);
      if (passed != project->columns.end()) time_ = columns_.Reference(passed->id);
      return passed != project->columns.end();
    }
    return conditions != nullptr || plan.As<UnnestNode>() != nullptr ||
           plan.As<SortNode>() != nullptr;
  }

 private:
  void AddSide(PlanPtr& plan, bool may_be_padded, bool matches_always) {
    const JoinNode* join = plan->As<JoinNode>();
    // The conditions of a cross join are above it, so its inputs are best run apart.
    if (join != nullptr && join->kind == JoinKind::kInner && join->conditions.empty()) {
      for (PlanPtr& input : plan->inputs) AddSide(input, may_be_padded, false);
      return;
    }
    sides_.push_back({&plan, ColumnSet(*plan), may_be_padded, matches_always});
  }

  JoinedSide* SideOf(const Expr& expr) {
    const auto side = std::ranges::find_if(
        sides_, [&](const JoinedSide& each) { return each.columns.Covers(expr); });
    return side != sides_.end() ? &*side : nullptr;
  }

  // Whether `expr` reads the time, columns of joined sides, and nothing else.
  bool BoundsTime(const Expr& expr) {
    const std::vector<ColumnId> ids = ColumnsOf(expr);
    const auto is_known = [&](ColumnId id) {
      return id == time_->column || SideOf(*columns_.Reference(id)) != nullptr;
    };
    return expr.deterministic && ids.size() > 1 && std::ranges::count(ids, time_->column) > 0 &&
           std::ranges::all_of(ids, is_known);
  }

  // Runs the side once. The plan then reads the rows that it gave.
  const std::vector<Batch>& RowsOf(JoinedSide& side) {
    if (side.rows) return *side.rows;
    Query query = {columns_};
    query.outputs = OutputsOf(**side.plan);
    query.root = std::move(*side.plan);
    SourceNode source;
    for (const ColumnId id : query.outputs) {
      source.columns.push_back({id, query.schema.size()});
      query.schema.push_back(columns_[id]);
    }
    Schema schema = query.schema;
    side.rows = environment_.Run(std::move(query));
    TableSource rows = bind::SourceOfBatches("bounds of time", std::move(schema), *side.rows);
    *side.plan = MakePlan(SourceNode{rows.label, std::move(source.columns), rows.open, rows.rows});
    return *side.rows;
  }

  // Nothing if they are too many, or if computing one fails.
  std::optional<std::vector<Datum>> ValuesOf(const ExprPtr& expr, JoinedSide& side) {
    std::vector<Batch> batches = RowsOf(side);
    const std::vector<ColumnId> ids = OutputsOf(**side.plan);
    if (side.may_be_padded && (!side.matches_always || batches.empty())) {
      Batch& nulls = batches.emplace_back(Batch{.rows = 1});
      for (const ColumnId id : ids) {
        nulls.columns.push_back(Vector::Constant(Datum::Null(columns_[id].type), 1));
      }
    }
    const ExprPtr of_batch = RenumberColumns(expr, [&](ColumnId id) {
      return static_cast<ColumnId>(std::ranges::find(ids, id) - ids.begin());
    });
    const auto less = [](const Datum& a, const Datum& b) { return a.CompareTo(b) < 0; };
    std::set<Datum, decltype(less)> values;
    try {
      for (const Batch& batch : batches) {
        const Vector computed = Evaluate(*of_batch, batch, ContextOfThread());
        for (size_t row = 0; row < batch.rows; ++row) values.insert(computed.Get(row));
        if (values.size() > kMostDistinctBounds) return std::nullopt;
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kData) throw;
      return std::nullopt;
    }
    return std::vector(values.begin(), values.end());
  }

  // The largest parts of `expr` that each read one joined side.
  std::vector<ExprPtr> UnknownsOf(const ExprPtr& expr) {
    std::vector<ExprPtr> unknowns;
    Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (part->is_constant()) return part;
      if (SideOf(*part) == nullptr) return nullptr;
      const auto is_same = [&](const ExprPtr& other) { return SameExpr(part, other); };
      if (std::ranges::none_of(unknowns, is_same)) unknowns.push_back(part);
      return part;
    });
    // A part may occur within a larger one, which has to be found whole first.
    std::ranges::stable_sort(unknowns, std::greater<>(),
                             [](const ExprPtr& part) { return part->nodes; });
    return unknowns;
  }

  // `expr` with constants in place of what it reads of joined sides, in every way that can occur.
  std::optional<std::vector<ExprPtr>> InstancesOf(const ExprPtr& expr) {
    std::vector<ExprPtr> instances = {expr};
    for (const ExprPtr& unknown : UnknownsOf(expr)) {
      const std::optional<std::vector<Datum>> values = ValuesOf(unknown, *SideOf(*unknown));
      if (!values || values->size() * instances.size() > kMostDistinctBounds) return std::nullopt;
      for (const ExprPtr& instance : std::exchange(instances, {})) {
        for (const Datum& value : *values) {
          instances.push_back(ReplacePart(instance, unknown, MakeConstant(value)));
        }
      }
    }
    return instances;
  }

  // Where each instance of a test is true. A test is false elsewhere, or else NULL throughout.
  std::optional<std::vector<TimeSpan>> SpansOfAll(std::span<const ExprPtr> tests) const {
    std::vector<TimeSpan> all;
    for (const ExprPtr& test : tests) {
      if (Implies({}, Where(test, ExprOutcome::kNotTrue))) continue;
      const std::optional<TimeSpans> spans =
          test->is_constant() ? TimeSpans{TimeSpan{}} : SpansOf(test, time_->column);
      if (!spans) return std::nullopt;
      all.insert(all.end(), spans->begin(), spans->end());
    }
    return all;
  }

  // Leaves out the time in which no joined row can meet the condition.
  void NarrowTable(const ExprPtr& condition) {
    if (!BoundsTime(*condition)) return;
    const std::optional<std::vector<ExprPtr>> instances = InstancesOf(condition);
    std::optional<std::vector<TimeSpan>> spans = instances ? SpansOfAll(*instances) : std::nullopt;
    if (!spans) return;
    const ExprPtr possible =
        MakeSpansCondition(ReadTimeColumn(node_, columns_), SortedSpans(*std::move(spans)));
    std::ranges::copy(Conjuncts(possible), std::back_inserter(node_.conditions));
  }

  // For such as to_local(ts, zone): a CASE on the zone, whose results are of time alone. Null if
  // the expression has several unknowns, or too many values.
  ExprPtr ChoiceAmongInstances(const ExprPtr& expr) {
    const std::vector<ExprPtr> unknowns = UnknownsOf(expr);
    const auto values =
        unknowns.size() == 1 ? ValuesOf(unknowns[0], *SideOf(*unknowns[0])) : std::nullopt;
    if (!values || values->empty() || values->size() > kMostInstancesChosenAmong) return nullptr;
    std::vector<ExprPtr> args;
    for (const Datum& value : *values) {
      const ExprPtr constant = MakeConstant(value);
      args.push_back(MakeCall("not", {MakeCall("is_distinct", {unknowns[0], constant})}));
      args.push_back(ReplacePart(expr, unknowns[0], constant));
    }
    return MakeCall("case", std::move(args));
  }

  ExprPtr Resolve(const ExprPtr& expr) {
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (CallsAny(*part, {"and", "or", "not", "case"}) || !BoundsTime(*part)) return nullptr;
      const std::optional<std::vector<ExprPtr>> instances = InstancesOf(part);
      if (!instances) return nullptr;
      if (instances->size() == 1 && !is_padded_) return instances->front();
      const auto spans = part->type == TypeId::kBoolean ? SpansOfAll(*instances) : std::nullopt;
      if (!spans) return is_padded_ ? nullptr : ChoiceAmongInstances(part);
      std::set<int64_t> cuts;
      for (const TimeSpan span : *spans) cuts.insert({span.from, span.to});
      std::erase_if(cuts, [](int64_t cut) { return !IsValidTimestamp(cut); });
      return ReplacePart(part, time_, RepresentativeOf(time_, cuts));
    });
  }

  TableNode& node_;
  PlanColumns& columns_;
  Environment& environment_;
  ExprPtr time_;  // The table's time, in the output of the node that was last visited.
  std::vector<JoinedSide> sides_;
  bool is_padded_ = false;  // An outer join may have put NULLs in place of the table's rows.
};

// Finds the next table that needs events which are gone, and is not among `seen`.
bool FindTableInNeed(std::vector<Plan*>& path, const std::set<const Plan*>& seen,
                     const PlanOptions& options) {
  CheckStack();
  Plan& plan = *path.back();
  if (const TableNode* node = plan.As<TableNode>()) {
    return node->table->time && !seen.contains(&plan) && NeedsGoneEvents(plan, options);
  }
  for (const PlanPtr& input : plan.inputs) {
    path.push_back(input.get());
    if (FindTableInNeed(path, seen, options)) return true;
    path.pop_back();
  }
  return false;
}

bool IsAnswerableAsItIs(const Query& query, const PlanOptions& options) {
  Query trial = {query.columns, ClonePlan(*query.root), query.outputs};
  AggregateBeforeJoins(*trial.root, trial.columns, options);
  return CanChooseLayouts(std::move(trial), options);
}

}  // namespace

void ResolveTimeBounds(Query& query, const PlanOptions& options) {
  if (options.environment == nullptr || !MayHaveTimeBounds(*query.root, query.columns)) return;
  std::set<const Plan*> seen;
  for (std::vector<Plan*> path = {query.root.get()}; FindTableInNeed(path, seen, options);
       path.resize(1)) {
    if (seen.empty() && IsAnswerableAsItIs(query, options)) return;
    seen.insert(path.back());
    BoundResolver resolver(*path.back()->As<TableNode>(), query.columns, *options.environment);
    for (size_t i = path.size() - 1; i > 0 && resolver.Visit(*path[i - 1], *path[i]);) --i;
  }
}

}  // namespace quern::internal
