#include "plan/layouts/choice.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/integer.h"
#include "catalog/coverage.h"

namespace quern::internal {
namespace {

constexpr size_t kSegmentsSampled = 8;
// What opening a layout costs, in rows. This also keeps errors in the estimates from deciding among
// small layouts.
constexpr double kRowsToOpen = 100;
// A rollup never has more rows than its events, so the events must look much cheaper to be chosen.
constexpr double kEventsHandicap = 4;
// The share of its rows that a layout reads if the request pins the column that it is sorted by.
constexpr double kClusteredShare = 1.0 / 32;

// A layout that can serve some of the request.
struct Candidate {
  std::optional<size_t> match;
  const Layout* layout;
  const LayoutScan* scan;
  const TimeGrain* grain;  // Null if it can be cut anywhere.
  std::span<const TimeSpan> spans;
  size_t fallbacks = 0;  // As in RollupMatch.
  double cost = 0;       // For a unit of time.
  TimeSpans given;       // The time that has been assigned to it.

  double BucketWidth() const {
    if (grain == nullptr) return 0;
    return static_cast<double>(grain->micros) + grain->months * 30.0 * kMicrosPerDay;
  }
  bool HasEdge(int64_t time) const { return grain == nullptr || grain->Floor(time) == time; }
  bool Holds(TimeSpan span) const { return Includes(spans, span); }
};

using Candidates = absl::InlinedVector<Candidate, 4>;

// Estimates each candidate's rows over the time that all of them cover, so that they are
// comparable.
void SetCosts(Candidates& candidates, TimeSpan asked, const PlanOptions& options) {
  for (const Candidate& each : candidates) asked.from = std::max(asked.from, each.spans[0].from);
  double nudge = 1;  // Between layouts that look the same, the one with wider buckets wins.
  for (Candidate& each : candidates) {
    double rows = EstimateRows(*each.layout, asked);
    const std::vector<ColumnId>& cluster_by = each.layout->cluster_by;
    if (!cluster_by.empty() && PinsColumn(each.scan->conditions, cluster_by[0])) {
      rows *= kClusteredShare;
    }
    each.cost = (rows + kRowsToOpen) * nudge;
    if (!each.match) each.cost *= options.use_rollups ? kEventsHandicap : 0;
    nudge *= 1.01;
  }
}

// The times within `span` at which it may pay to change from one layout to another.
std::vector<int64_t> CutPoints(const Candidates& candidates, const TimeSpans& empty,
                               TimeSpan span) {
  std::vector<int64_t> points = {span.from, span.to};
  const auto add = [&](int64_t time) {
    if (time > span.from && time < span.to) points.push_back(time);
  };
  const auto add_ends = [&](std::span<const TimeSpan> spans) {
    auto each = std::ranges::upper_bound(spans, span.from, {}, &TimeSpan::to);
    for (; each != spans.end() && each->from < span.to; ++each) {
      add(each->from);
      add(each->to);
    }
  };
  const auto put_in_order = [&] {
    std::ranges::sort(points);
    points.erase(std::unique(points.begin(), points.end()), points.end());
  };
  add_ends(empty);
  put_in_order();
  for (const Candidate& each : candidates) add_ends(each.spans);
  for (const Candidate& each : candidates) {
    for (size_t i = each.grain == nullptr ? 0 : points.size(); i-- > 0;) {
      add(each.grain->Floor(points[i]));
      add(each.grain->Ceil(points[i]));
    }
    put_in_order();
  }
  return points;
}

// A shortest path through the cut points. Taking the cheapest layout first would not do: whole
// weeks can leave ends that nothing serves, in a month that another rollup has whole.
void AssignSpans(TimeSpan span, const TimeSpans& empty, Candidates& candidates,
                 LayoutChoice& choice) {
  struct Step {
    // In the order of importance.
    struct Total {
      uint64_t gap_time = 0;
      uint64_t empty_time = 0;
      UInt128 fallback_time = 0;  // Summed over the states.
      double cost = 0;
      auto operator<=>(const Total&) const = default;
    } total;
    size_t from = 0;
    TimeSpans* taker = nullptr;
  };
  constexpr size_t kNoEdge = ~size_t{0};
  const std::vector<int64_t> points = CutPoints(candidates, empty, span);
  std::vector<Step> best(points.size());
  absl::InlinedVector<size_t, 4> last_edge(candidates.size(), kNoEdge);
  for (size_t to = 0; to < points.size(); ++to) {
    if (to > 0) {
      const TimeSpan unserved = {points[to - 1], points[to]};
      const bool is_empty = Includes(empty, unserved);
      best[to] = {best[to - 1].total, to - 1, is_empty ? &choice.empty : &choice.gaps};
      (is_empty ? best[to].total.empty_time : best[to].total.gap_time) += LengthOf(unserved);
    }
    for (size_t i = 0; i < candidates.size(); ++i) {
      Candidate& each = candidates[i];
      if (!each.HasEdge(points[to])) continue;
      const size_t from = std::exchange(last_edge[i], to);
      if (from == kNoEdge || !each.Holds({points[from], points[to]})) continue;
      Step step = {best[from].total, from, &each.given};
      const uint64_t length = LengthOf({points[from], points[to]});
      step.total.fallback_time += UInt128{length} * each.fallbacks;
      step.total.cost += each.cost * static_cast<double>(length);
      if (step.total < best[to].total) best[to] = step;
    }
  }
  absl::InlinedVector<size_t, 16> path;
  for (size_t to = points.size() - 1; to > 0; to = best[to].from) path.push_back(to);
  for (auto to = path.rbegin(); to != path.rend(); ++to) {
    Extend(*best[*to].taker, {points[best[*to].from], points[*to]});
  }
}

// With `rollups_only`, the events still serve the time that no rollup covers. Without them that
// time would read as empty rather than be refused, and no setting may change an answer.
TimeSpans TimeOfEvents(const AggregateRequest& request, const PlanOptions& options) {
  const Table& table = request.table;
  TimeSpans spans = CoveredTime(table.events);
  if (!options.rollups_only || request.kept_only) return spans;
  if (table.time && std::ranges::all_of(table.rollups, &Rollup::automatic)) return {};
  for (const Rollup& rollup : table.rollups) {
    if (!rollup.automatic) spans = Subtract(spans, CoveredTime(rollup.layout));
  }
  return spans;
}

// The time in which the table has taken no event. `rollups_only` is for trying queries before there
// are events, so with it all the time that the events cover counts as having some.
TimeSpans TimeWithoutEvents(const Table& table, const PlanOptions& options) {
  const TimeSpans empty = OtherTimes(ActiveTime(table));
  return options.rollups_only ? Subtract(empty, CoveredTime(table.events)) : empty;
}

}  // namespace

LayoutChoice Choose(const AggregateRequest& request, const PlanOptions& options) {
  if (request.spans.empty()) return {};
  std::vector<RollupMatch> matches;
  matches.reserve(request.table.rollups.size());
  for (const Rollup& rollup : request.table.rollups) {
    matches.push_back(MatchRollup(request, rollup));
  }
  return Choose(request, std::move(matches), options);
}

LayoutChoice Choose(const AggregateRequest& request, std::vector<RollupMatch> matches,
                    const PlanOptions& options) {
  LayoutChoice choice = {std::move(matches)};
  if (request.spans.empty()) return choice;
  const Table& table = request.table;
  const TimeSpan asked = {request.spans.front().from, request.spans.back().to};

  Candidates candidates;
  const auto offer = [&](Candidate candidate) {
    if (candidate.spans.empty() || candidate.spans[0].empty()) return;
    if (candidate.spans[0].from >= asked.to || candidate.spans.back().to <= asked.from) return;
    const auto place = std::ranges::upper_bound(candidates, candidate.BucketWidth(),
                                                std::greater<>(), &Candidate::BucketWidth);
    candidates.insert(place, std::move(candidate));
  };
  for (size_t i = 0; i < choice.matches.size(); ++i) {
    const RollupMatch& match = choice.matches[i];
    const Rollup& rollup = table.rollups[i];
    // An automatic rollup expires with the events.
    if (match.mismatch || (rollup.automatic && options.rollups_only)) continue;
    offer({i, &rollup.layout, &match.scan, rollup.time ? &rollup.time->grain : nullptr, match.spans,
           match.fallbacks});
  }
  const TimeSpans of_events = TimeOfEvents(request, options);
  offer({std::nullopt, &table.events, &request.scan, nullptr, of_events});
  if (candidates.size() > 1) SetCosts(candidates, asked, options);

  const auto cheapest = std::ranges::min_element(
      candidates, {}, [](const Candidate& each) { return std::pair(each.fallbacks, each.cost); });
  const auto assign_spans = [&](const TimeSpans& empty) {
    choice.gaps.clear();
    for (Candidate& each : candidates) each.given.clear();
    for (const TimeSpan span : request.spans) {
      if (cheapest != candidates.end() && cheapest->Holds(span) && cheapest->HasEdge(span.from) &&
          cheapest->HasEdge(span.to)) {
        Extend(cheapest->given, span);
      } else {
        AssignSpans(span, empty, candidates, choice);
      }
    }
  };
  // Most queries are served in full, and need not pay for working out where the events are.
  assign_spans({});
  if (!choice.gaps.empty()) assign_spans(TimeWithoutEvents(table, options));
  for (Candidate& each : candidates) {
    if (!each.given.empty()) choice.pieces.push_back({each.match, std::move(each.given)});
  }
  return choice;
}

bool NeedsGoneEvents(const Plan& plan, const PlanOptions& options) {
  CheckStack();
  if (const auto* node = std::get_if<TableNode>(&plan.node)) {
    return node->rollup == nullptr && !node->table->rollups.empty() &&
           !Choose(RequestOf(*node, nullptr), options).gaps.empty();
  }
  return std::ranges::any_of(
      plan.inputs, [&](const PlanPtr& input) { return NeedsGoneEvents(*input, options); });
}

double EstimateRows(const Layout& layout, TimeSpan span) {
  const std::vector<LiveSegment>& segments = *layout.segments;
  const auto time_of = [](const LiveSegment& live) { return live.segment->info().time; };
  const auto starts_before = [&](int64_t time) {
    return std::ranges::partition_point(
        segments, [&](const LiveSegment& live) { return time_of(live).from < time; });
  };
  auto first = starts_before(span.from);
  for (size_t back = 0; back < kSegmentsSampled; ++back, --first) {
    if (first == segments.begin() || time_of(first[-1]).to <= span.from) break;
  }
  const auto end = starts_before(span.to);
  if (end <= first) return 0;

  const auto count = static_cast<size_t>(end - first);
  const size_t sampled = std::min(count, kSegmentsSampled);
  double rows = 0;
  for (size_t i = 0; i < sampled; ++i) {
    const SegmentInfo& info = first[static_cast<ptrdiff_t>(i * count / sampled)].segment->info();
    const TimeSpan both = {std::max(info.time.from, span.from), std::min(info.time.to, span.to)};
    if (both.empty()) continue;
    rows += static_cast<double>(info.rows) * static_cast<double>(LengthOf(both)) /
            static_cast<double>(LengthOf(info.time));
  }
  return rows * static_cast<double>(count) / static_cast<double>(sampled);
}

bool PinsColumn(std::span<const ExprPtr> conditions, ColumnId column) {
  return std::ranges::any_of(conditions, [&](const ExprPtr& condition) {
    return (condition->Calls("=") || condition->Calls("in")) && condition->args[0]->is_column() &&
           condition->args[0]->column == column && condition->args[1]->is_constant();
  });
}

}  // namespace quern::internal
