#include "plan/advice/advice.h"

#include <algorithm>
#include <map>

#include "base/mutex.h"
#include "base/text.h"
#include "catalog/coverage.h"
#include "plan/advice/rollup_design.h"
#include "plan/build.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/choice.h"
#include "plan/layouts/distinct.h"

namespace quern::internal {
namespace {

constexpr size_t kMostDesigns = 16;
constexpr double kSampleRows = 200'000;
// A change helps a query if the query then reads at most this share of the rows that it does now.
constexpr double kHelpfulShare = 0.5;
// Advice is given only if it saves at least this share of all rows that the table's queries read.
constexpr double kLeastSaving = 0.01;
// What a compressed value takes in a sorted segment, roughly.
constexpr double kBytesPerKey = 1;
constexpr double kBytesPerState = 2;

double RowsIn(const Layout& layout, const TimeSpans& spans) {
  double rows = 0;
  for (const TimeSpan span : spans) rows += EstimateRows(layout, span);
  return rows;
}

// Whole days, from the middle of the events.
TimeSpan SampleTime(const Table& table) {
  if (!table.time) return {};
  const std::vector<LiveSegment>& segments = *table.events.segments;
  const TimeGrain day = {.micros = kMicrosPerDay};
  const int64_t from = std::max(day.Floor(segments[segments.size() / 2].segment->info().time.from),
                                day.Ceil(CompleteFrom(table.events)));
  const double wanted = std::min(kSampleRows, EstimateRows(table.events, {from}) / 2);
  TimeSpan span = {from, day.Next(from)};
  while (EstimateRows(table.events, span) < wanted) {
    if (__builtin_add_overflow(span.to, span.to - span.from, &span.to)) return {from};
  }
  return span;
}

// What a rollup makes of a sample of the events.
struct RollupSample {
  RollupSample(const Table& table, const Rollup& rollup, const Context& context) {
    Query query = FillQuery(table, rollup, SampleTime(table));
    Mutex mutex;
    Drain(*Compile(query, {}), context, [&](size_t /*lane*/, const Batch& batch) {
      const MutexLock lock(mutex);
      Add(batch, rollup.keys.size());
    });
  }

  void Add(const Batch& batch, size_t keys) {
    const auto count = static_cast<double>(batch.rows);
    rows += count;
    bytes += count * kBytesPerKey * static_cast<double>(keys);
    for (size_t row = 0; row < batch.rows; ++row) {
      events += static_cast<double>(batch.columns[keys].At<int64_t>(row));
    }
    for (const Vector& state : std::span(batch.columns).subspan(keys)) {
      const bool is_sketch = state.type() == TypeId::kBlob;
      bytes += is_sketch ? static_cast<double>(state.Bytes()) : count * kBytesPerState;
    }
  }

  double events = 0;
  double rows = 0;
  double bytes = 0;
};

class Adviser {
 public:
  Adviser(const Snapshot& snapshot, const Table& table, const Workload& workload,
          const Context& context, AdviceLimits limits)
      : snapshot_(snapshot),
        table_(table),
        context_(context),
        limits_(limits),
        recent_(workload.Of(table)),
        used_(recent_.named_rollups) {
    for (const AggregateRequest& request : recent_.requests) Weigh(request);
  }

  std::vector<Advice> Advise() && {
    if (all_rows_ > 0 && RowsIn(table_.events, {{.from = CompleteFrom(table_.events)}}) > 0) {
      AdviseRollups();
      AdviseClustering();
    }
    if (!recent_.requests.empty() || !used_.empty()) AdviseDrops();
    return std::move(advice_);
  }

 private:
  // One recent request, and how many rows it reads. Its own conditions are ignored, since they skip
  // about the same share of any layout.
  struct CostedRequest {
    const AggregateRequest* request;
    std::optional<RollupDesign> design;
    double rows = 0;
    bool reads_rollups = false;
  };

  struct Proposal {
    RollupDesign design;
    double bytes;
    std::vector<std::pair<CostedRequest*, double>>
        rows_left;  // For each request that it can serve.
  };

  void Weigh(const AggregateRequest& request) {
    CostedRequest costed = {&request, RollupDesign::For(request)};
    const LayoutChoice choice = Choose(WithBitmaps(request).value_or(request), {});
    for (const auto& [match, spans] : choice.pieces) {
      const Rollup* rollup = match ? choice.matches[*match].rollup : nullptr;
      costed.rows += RowsIn(rollup != nullptr ? rollup->layout : table_.events, spans);
      if (rollup == nullptr) continue;
      used_.push_back(rollup->id);
      costed.reads_rollups = true;
    }
    all_rows_ += costed.rows;
    costed_.push_back(std::move(costed));
  }

  // Candidate designs, for the requests that read the most rows.
  std::vector<RollupDesign> Designs() const {
    std::vector<std::pair<double, const RollupDesign*>> wanted;
    for (const CostedRequest& costed : costed_) {
      if (!costed.design) continue;
      auto same = std::ranges::find_if(wanted, [&](const auto& each) {
        return each.second->Includes(*costed.design) && costed.design->Includes(*each.second);
      });
      if (same == wanted.end()) same = wanted.insert(same, {0, &*costed.design});
      same->first += costed.rows;
    }
    std::ranges::stable_sort(wanted, std::greater<>(), [](const auto& each) { return each.first; });
    std::vector<RollupDesign> designs;
    for (const auto& [rows, design] : wanted) {
      if (designs.size() < kMostDesigns) designs.push_back(*design);
    }
    return designs;
  }

  Proposal Propose(RollupDesign design) {
    std::vector<CostedRequest*> served;
    for (CostedRequest& costed : costed_) {
      if (!costed.design || !design.Includes(*costed.design)) continue;
      design.AddAggregates(*costed.request, limits_.only_safe);
      served.push_back(&costed);
    }
    if (const auto column = MostPinned(served)) design.ClusterBy(*column);
    Rollup rollup = design.ToRollup("");
    const RollupSample sample(table_, rollup, context_);
    if (sample.events == 0) return {std::move(design), 0};

    rollup.layout.complete_from = AnswerableFrom(table_, rollup);
    const double events = RowsIn(table_.events, {{.from = rollup.layout.complete_from}});
    Proposal proposal = {std::move(design), sample.bytes / sample.events * events};
    for (CostedRequest* costed : served) {
      const RollupMatch match = MatchRollup(*costed->request, rollup);
      if (match.mismatch) continue;
      TimeSpans whole = Intersect(costed->request->spans, match.spans);
      for (TimeSpan& span : whole) {
        if (rollup.time)
          span = {rollup.time->grain.Ceil(span.from), rollup.time->grain.Floor(span.to)};
      }
      Clip(whole, {});
      const double spared = RowsIn(table_.events, whole) * (1 - sample.rows / sample.events);
      proposal.rows_left.emplace_back(costed,
                                      RowsIn(table_.events, costed->request->spans) - spared);
    }
    return proposal;
  }

  static double RowsSpared(const Proposal& proposal) {
    double spared = 0;
    for (const auto& [costed, left] : proposal.rows_left) {
      if (left <= costed->rows * kHelpfulShare) spared += costed->rows - left;
    }
    return spared;
  }

  void AdviseRollups() {
    std::vector<Proposal> proposals;
    for (RollupDesign& design : Designs()) proposals.push_back(Propose(std::move(design)));
    for (;;) {
      std::erase_if(proposals, [&](const Proposal& each) { return each.bytes > limits_.bytes; });
      const auto best = std::ranges::max_element(proposals, {}, RowsSpared);
      if (best == proposals.end() || RowsSpared(*best) < all_rows_ * kLeastSaving) return;

      const std::string name = FreeName(best->design.Name());
      Advice advice = {.kind = Advice::Kind::kCreate,
                       .statement = best->design.ToStatement(name),
                       .bytes = best->bytes,
                       .saving = RowsSpared(*best) / all_rows_,
                       .rollup = best->design.ToRollup(name)};
      for (const auto& [costed, left] : best->rows_left) {
        if (left > costed->rows * kHelpfulShare) continue;
        costed->rows = left;
        costed->reads_rollups = true;
        ++advice.queries;
      }
      limits_.bytes -= best->bytes;
      advice_.push_back(std::move(advice));
      proposals.erase(best);
    }
  }

  // The column that is most often compared with a single value, weighting requests by their rows.
  // The table's first cluster column wins unless another is far ahead.
  std::optional<ColumnId> MostPinned(std::span<CostedRequest* const> requests) const {
    std::map<ColumnId, double> rows;
    double all = 0;
    for (const CostedRequest* costed : requests) {
      all += costed->rows;
      for (const ExprPtr& condition : costed->request->scan.conditions) {
        for (const ColumnId id : ColumnsOf(*condition)) {
          if (PinsColumn({&condition, 1}, id)) rows[id] += costed->rows;
        }
      }
    }
    if (!table_.events.cluster_by.empty()) rows[table_.events.cluster_by[0]] *= 2;
    const auto best = std::ranges::max_element(rows, {}, [](auto& each) { return each.second; });
    if (best == rows.end() || best->second <= all / 4) return std::nullopt;
    return best->first;
  }

  void AdviseClustering() {
    std::vector<CostedRequest*> on_events;
    for (CostedRequest& costed : costed_) {
      if (!costed.reads_rollups) on_events.push_back(&costed);
    }
    const std::optional<ColumnId> id = MostPinned(on_events);
    const std::vector<ColumnId>& cluster_by = table_.events.cluster_by;
    if (!id || (!cluster_by.empty() && cluster_by[0] == *id)) return;

    const TableColumn& column = table_.columns[ColumnPosition(table_, *id)];
    const Rollup by_column = {.keys = {{0, MakeColumn(*id, column.stored.type)}},
                              .states = {{1, MakeState("count", {})}}};
    const double share_left = 1 / std::max(RollupSample(table_, by_column, context_).rows, 1.0);
    Advice advice = {.kind = Advice::Kind::kCluster,
                     .statement = Concat("ALTER TABLE ", NameInSql(table_.name), " CLUSTER BY (",
                                         NameInSql(column.name), ")")};
    for (const CostedRequest* costed : on_events) {
      if (!PinsColumn(costed->request->scan.conditions, *id)) continue;
      advice.saving += costed->rows * (1 - share_left) / all_rows_;
      ++advice.queries;
    }
    if (share_left <= kHelpfulShare && advice.saving >= kLeastSaving) {
      advice_.push_back(std::move(advice));
    }
  }

  void AdviseDrops() {
    for (const Rollup& rollup : table_.rollups) {
      // DROP ROLLUP takes its earlier definitions too.
      const auto is_used = [&](const Rollup& each) {
        return each.name == rollup.name && std::ranges::count(used_, each.id) > 0;
      };
      if (rollup.replaced || std::ranges::any_of(table_.rollups, is_used)) continue;
      advice_.push_back({.kind = Advice::Kind::kDrop,
                         .statement = Concat("DROP ROLLUP ", NameInSql(rollup.name)),
                         .bytes = BytesOf(rollup.layout),
                         .rollup = rollup});
    }
  }

  std::string FreeName(const std::string& wanted) const {
    std::string name = wanted;
    const auto is_advised = [&](const Advice& each) { return SameName(each.rollup.name, name); };
    for (int number = 2; snapshot_.HasName(name) || std::ranges::any_of(advice_, is_advised);) {
      name = Concat(wanted, "_", number++);
    }
    return name;
  }

  const Snapshot& snapshot_;
  const Table& table_;
  const Context& context_;
  AdviceLimits limits_;
  const Workload::Recent recent_;
  std::vector<uint64_t> used_;  // Ids of rollups.
  std::vector<CostedRequest> costed_;
  double all_rows_ = 0;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> Advise(const Snapshot& snapshot, const Table& table, const Workload& workload,
                           const Context& context, AdviceLimits limits) {
  return Adviser(snapshot, table, workload, context, limits).Advise();
}

double BytesOf(const Layout& layout) {
  double bytes = 0;
  for (const LiveSegment& live : *layout.segments) {
    bytes += static_cast<double>(live.segment->info().file_bytes);
  }
  return bytes;
}

}  // namespace quern::internal
