#include "exec/cached_aggregation.h"

#include <algorithm>

#include "base/stack.h"
#include "column/serialize.h"

namespace quern::internal {
namespace {

bool GivesSameEachTime(const Expr& expr) {
  CheckStack();
  return !expr.is_call() || (expr.deterministic && !expr.function->from_host &&
                             std::ranges::all_of(expr.args, [](const ExprPtr& arg) {
                               return GivesSameEachTime(*arg);
                             }));
}

// All that a segment's share depends on, besides the spans of time. Nothing if it cannot be kept.
std::optional<std::string> QuestionOf(const ScanSpec& scan, const AggregationSpec& aggregation) {
  ByteWriter out;
  bool can_be_kept = true;
  const auto write = [&](std::span<const ExprPtr> exprs) {
    out.Varint(exprs.size());
    for (const ExprPtr& expr : exprs) {
      out.Fixed(expr != nullptr);
      if (expr == nullptr) continue;
      can_be_kept = can_be_kept && GivesSameEachTime(*expr);
      if (can_be_kept) WriteExpr(*expr, out);
    }
  };
  // The id of a column that was never committed is given out again, perhaps with another default.
  for (const StoredColumn& column : scan.columns) {
    if (column.absent.is_null()) continue;
    out.Varint(uint64_t{column.id} + 1);
    WriteDatum(column.absent, out);
  }
  out.Varint(0);
  write(scan.conditions);
  write(scan.outputs);
  write(aggregation.keys);
  for (const State& state : aggregation.states) {
    can_be_kept = can_be_kept && !state.distinct && state.kind->fits_rollups;
    out.Text(state.name);
    out.Fixed(state.merges);
    write(state.args);
    write({{state.filter, state.weight}});
    out.Varint(state.options.size());
    for (const Datum& option : state.options) WriteDatum(option, out);
  }
  if (!can_be_kept) return std::nullopt;
  return std::move(out.bytes());
}

AggregationSpec MergeOfShares(const AggregationSpec& aggregation) {
  AggregationSpec merge;
  ColumnId position = 0;
  for (const ExprPtr& key : aggregation.keys)
    merge.keys.push_back(MakeColumn(position++, key->type));
  for (const State& state : aggregation.states) {
    merge.states.push_back(MergeOf(state, MakeColumn(position++, state.type())));
  }
  return merge;
}

class CachedAggregate final : public Source {
 public:
  CachedAggregate(ScanSpec scan, AggregationSpec aggregation, std::string question,
                  ResultCache& cache)
      : scan_(std::move(scan)),
        segments_(std::move(scan_.segments)),
        tail_(std::exchange(scan_.tail, {})),
        aggregation_(std::move(aggregation)),
        question_(std::move(question)),
        cache_(cache) {}

  size_t Start(const Context& context) override {
    Aggregation merge(MergeOfShares(aggregation_), context);
    std::vector<std::pair<const LiveSegment*, std::string>> missing;
    for (const LiveSegment& live : *segments_) {
      context.CheckCancelled();
      std::optional<std::string> question = QuestionFor(live);
      if (!question) continue;
      const ResultCache::Bytes share = cache_.Find(live, *question);
      if (share == nullptr) {
        missing.emplace_back(&live, *std::move(question));
        continue;
      }
      if (scan_.counts != nullptr) ++scan_.counts->cached_segments;
      for (ByteReader in(*share, "the result cache"); in.remaining() > 0;)
        merge.Consume(0, ReadBatch(in));
    }

    Context one_thread = context;
    one_thread.pool = nullptr;
    std::atomic<size_t> next = 0;
    context.RunLanes(std::clamp<size_t>(missing.size(), 1, context.threads()), [&](size_t lane) {
      const size_t i = next++;
      if (i >= missing.size()) return false;
      ComputeShare(*missing[i].first, missing[i].second, one_thread,
                   [&](const Batch& groups) { merge.Consume(lane, groups); });
      return true;
    });

    ScanSpec of_tail = scan_;
    of_tail.tail = std::move(tail_);
    Drain(*MakeAggregate(MakeScan(std::move(of_tail)), aggregation_), context,
          [&](size_t lane, const Batch& groups) { merge.Consume(lane, groups); });
    groups_ = merge.Finish();
    return groups_->Start(context);
  }

  std::unique_ptr<Cursor> Open() override { return groups_->Open(); }

 private:
  // The spans are cut to the segment, so a window that moves on asks the same of what it still
  // covers. Nothing if they miss it.
  std::optional<std::string> QuestionFor(const LiveSegment& live) const {
    ByteWriter out;
    const TimeSpan time = scan_.time_column ? live.segment->info().time : TimeSpan{};
    for (const TimeSpan& span : scan_.spans) {
      if (span.to <= time.from || time.to <= span.from) continue;
      out.Fixed(true);
      out.Fixed(std::max(span.from, time.from));
      out.Fixed(std::min(span.to, time.to));
    }
    if (out.size() == 0) return std::nullopt;
    out.Fixed(false);
    out.Raw(question_);
    return std::move(out.bytes());
  }

  void ComputeShare(const LiveSegment& live, std::string_view question, const Context& context,
                    absl::FunctionRef<void(const Batch&)> consume) const {
    ScanSpec scan = scan_;
    scan.segments = std::make_shared<const std::vector<LiveSegment>>(1, live);
    ByteWriter share;
    Drain(*MakeAggregate(MakeScan(std::move(scan)), aggregation_), context,
          [&](size_t /*lane*/, const Batch& groups) {
            if (share.size() <= cache_.largest_result()) WriteBatch(groups, share);
            consume(groups);
          });
    if (share.size() <= cache_.largest_result())
      cache_.Add(live, question, std::move(share.bytes()));
  }

  ScanSpec scan_;  // Of no rows.
  const std::shared_ptr<const std::vector<LiveSegment>> segments_;
  std::vector<Batch> tail_;
  const AggregationSpec aggregation_;
  const std::string question_;
  ResultCache& cache_;
  SourcePtr groups_;
};

}  // namespace

SourcePtr MakeCachedAggregate(ScanSpec scan, AggregationSpec aggregation, ResultCache& cache) {
  std::optional<std::string> question =
      scan.segments != nullptr ? QuestionOf(scan, aggregation) : std::nullopt;
  if (!question) return MakeAggregate(MakeScan(std::move(scan)), std::move(aggregation));
  return std::make_unique<CachedAggregate>(std::move(scan), std::move(aggregation),
                                           *std::move(question), cache);
}

}  // namespace quern::internal
