#include "exec/window/large_partition.h"

#include <algorithm>
#include <numeric>

#include "exec/sort/row_order.h"
#include "exec/stream.h"
#include "exec/window/frame_states.h"
#include "exec/window/functions.h"
#include "exec/window/in_memory.h"
#include "function/evaluate.h"
#include "function/state_column.h"

namespace quern::internal {

// How a call deals with the rows beyond an unbounded edge of its frame.
enum class BeyondEdge : uint8_t {
  kLoaded,   // It needs them all.
  kMerged,   // Their state is merged with that of the other rows.
  kSampled,  // It picks one of the first or last few rows.
};

namespace {

using FrameEdgeKind = WindowFrame::Edge;

bool IsRanking(const WindowCall& call) {
  constexpr std::string_view kRankings[] = {"row_number",   "rank",      "dense_rank",
                                            "percent_rank", "cume_dist", "ntile"};
  return std::ranges::count(kRankings, call.function) > 0;
}

// The size of the constant n of lag, lead or nth_value, which is 1 if it is left out.
std::optional<int64_t> ConstantCountOf(const WindowCall& call) {
  if (call.args.size() < 2) return 1;
  if (!call.args[1]->is_constant() || call.args[1]->constant.is_null()) return std::nullopt;
  return std::abs(std::max(call.args[1]->constant.as<int64_t>(), -INT64_MAX));
}

BeyondEdge BeyondOf(const WindowCall& call) {
  if (call.state) {
    const bool merges = call.state->kind->fits_rollups && !call.state->distinct;
    return merges ? BeyondEdge::kMerged : BeyondEdge::kLoaded;
  }
  constexpr std::string_view kPicks[] = {"lag", "lead", "first_value", "last_value", "nth_value"};
  constexpr int64_t kMostSampled = 256;
  const bool picks = std::ranges::count(kPicks, call.function) > 0 &&
                     ConstantCountOf(call).value_or(INT64_MAX) <= kMostSampled;
  return picks ? BeyondEdge::kSampled : BeyondEdge::kLoaded;
}

// The rows that a call looks at.
WindowFrame ReachOf(const WindowCall& call, const WindowSpec& spec) {
  using Unit = WindowFrame::Unit;
  const WindowFrame::Bound current = {FrameEdgeKind::kCurrentRow};
  const WindowFrame all = {
      Unit::kRows, {FrameEdgeKind::kUnboundedPreceding}, {FrameEdgeKind::kUnboundedFollowing}};
  if (call.function == "lag" || call.function == "lead") {
    const std::optional<int64_t> count = ConstantCountOf(call);
    if (!count || call.ignore_nulls) return all;
    return {Unit::kRows,
            {FrameEdgeKind::kPreceding, Datum::BigInt(*count)},
            {FrameEdgeKind::kFollowing, Datum::BigInt(*count)}};
  }
  if (IsRanking(call)) {
    const bool needs_peers =
        call.function != "row_number" && call.function != "ntile" && call.function != "dense_rank";
    return {needs_peers ? Unit::kRange : Unit::kRows, current, current};
  }
  WindowFrame frame = call.frame;
  frame.exclusion = WindowFrame::Exclusion::kNoOthers;
  if (spec.order_by.empty() && frame.unit != Unit::kRows) {
    // All rows are peers.
    if (frame.start.edge == FrameEdgeKind::kCurrentRow) frame.start = all.start;
    if (frame.end.edge == FrameEdgeKind::kCurrentRow) frame.end = all.end;
  }
  return frame;
}

}  // namespace

// Computes one call for one page after another.
class LargePartition::CallReader {
 public:
  CallReader(const LargePartition& partition, const WindowCall& call)
      : partition_(partition),
        call_(call),
        context_(partition.context_),
        reach_(ReachOf(call, partition.spec_)),
        beyond_(BeyondOf(call)),
        pages_(partition.pages_.size()),
        memory_(context_.memory) {
    if (beyond_ == BeyondEdge::kLoaded) return;
    if (IsOpenBefore()) before_ = SummarizeEach(/*backwards=*/false);
    if (IsOpenAfter()) after_ = SummarizeEach(/*backwards=*/true);
  }

  // Call it for each page in turn, before asking about its rows.
  void MoveTo(size_t page) {
    if (page >= end_) ComputeFrom(page);
  }

  // How many rows from `first`, and at most `count`, have values that fit in memory together. Both
  // this and ValuesOf number rows within the partition.
  size_t RowsThatFit(int64_t first, size_t count) const {
    return large_states_ ? large_states_->RowsThatFit(first - first_row_, count) : count;
  }

  Vector ValuesOf(int64_t first, size_t count) {
    Vector values = large_states_ ? large_states_->Compute(first - first_row_, count)
                                  : values_.Slice(first - first_row_, count);
    if (beyond_ != BeyondEdge::kMerged || (!summary_before_ && !summary_after_)) return values;

    std::vector<uint32_t> ids(count);
    std::iota(ids.begin(), ids.end(), 0);
    const Groups each_row = {ids.data(), count};
    StateColumn states(*call_.state, context_);
    states.Resize(count);
    if (summary_before_) states.Merge(each_row, summary_before_->columns[0].Repeat(0, count));
    states.Merge(each_row, values);
    if (summary_after_) states.Merge(each_row, summary_after_->columns[0].Repeat(0, count));
    return states.Finish(0, count);
  }

 private:
  bool IsOpenBefore() const { return reach_.start.edge == FrameEdgeKind::kUnboundedPreceding; }
  bool IsOpenAfter() const { return reach_.end.edge == FrameEdgeKind::kUnboundedFollowing; }

  // For each page boundary, a summary of all rows before it or, backwards, after it.
  std::vector<SpilledBatch> SummarizeEach(bool backwards) {
    std::vector<SpilledBatch> summaries(pages_ + 1);
    std::optional<Batch> so_far;
    for (size_t i = 0; i < pages_; ++i) {
      context_.CheckCancelled();
      const size_t page = backwards ? pages_ - 1 - i : i;
      std::vector<Batch> parts;
      if (so_far) parts.push_back(*std::move(so_far));
      parts.push_back(Summarize(partition_.Load(page, page + 1, memory_)));
      if (backwards) std::ranges::reverse(parts);
      Batch joined = Concatenate(std::move(parts));
      const SpilledBatch written = summary_file_.Write(
          beyond_ == BeyondEdge::kMerged ? MergeStates(joined.columns[0]) : Summarize(joined));
      // Reading it back lets go of the strings of the pages.
      so_far = summary_file_.Read(written);
      summaries[backwards ? page : page + 1] = written;
    }
    return summaries;
  }

  Batch Summarize(const Batch& rows) const {
    if (beyond_ == BeyondEdge::kMerged) {
      StateColumn state(*call_.state, context_);
      state.Resize(1);
      state.Consume({.rows = rows.rows}, rows);
      return {{state.Export(0, 1)}, 1};
    }
    std::vector<uint32_t> counted(rows.rows);
    std::iota(counted.begin(), counted.end(), 0);
    if (call_.ignore_nulls && rows.rows > 0) {
      const Vector values = Evaluate(*call_.args[0], rows, context_);
      std::erase_if(counted, [&](uint32_t row) { return values.IsNull(row); });
    }
    const int64_t each_end = *ConstantCountOf(call_);
    if (std::ssize(counted) > 2 * each_end) {
      counted.erase(counted.begin() + each_end, counted.end() - each_end);
    }
    return rows.Take(counted);
  }

  Batch MergeStates(const Vector& states) const {
    StateColumn merged(*call_.state, context_);
    merged.Resize(1);
    merged.Merge({.rows = states.size()}, states);
    return {{merged.Export(0, 1)}, 1};
  }

  // Whether the loaded rows hold all that the bounded edges of the frames of `wanted` reach. The
  // margins are doubled where they do not.
  bool HoldsFrames(const WindowRows& rows, RowRange wanted, bool is_first, bool is_last) {
    WindowFrame bounded = reach_;
    // An open edge is replaced with the other one. EXCLUDE also needs the current row's peers.
    const bool has_holes = call_.frame.exclusion != WindowFrame::Exclusion::kNoOthers;
    if (IsOpenBefore()) bounded.start = bounded.end;
    if (IsOpenAfter()) bounded.end = bounded.start;
    RowRange reached = wanted;
    const auto include = [&](const WindowFrame& frame) {
      const std::vector<RowRange>& frames = rows.Frames(frame, context_)[0];
      for (uint32_t row = wanted.begin; row < wanted.end; ++row) {
        reached = {std::min(reached.begin, frames[row].begin),
                   std::max(reached.end, frames[row].end)};
      }
    };
    if (!IsOpenBefore() || !IsOpenAfter()) include(bounded);
    if (has_holes) {
      include(
          {WindowFrame::Unit::kRange, {FrameEdgeKind::kCurrentRow}, {FrameEdgeKind::kCurrentRow}});
    }
    const bool lacks_before = !is_first && reached.begin == 0;
    const bool lacks_after = !is_last && reached.end == rows.batch.rows;
    if (lacks_before) margin_before_ *= 2;
    if (lacks_after) margin_after_ *= 2;
    return !lacks_before && !lacks_after;
  }

  void ComputeFrom(size_t page) {
    constexpr size_t kLeastPages = 8;
    large_states_.reset();
    values_ = {};
    if (beyond_ == BeyondEdge::kLoaded) {
      if (IsOpenBefore()) margin_before_ = pages_;
      if (IsOpenAfter()) margin_after_ = pages_;
    }
    while (true) {
      // Wide margins come with a long step, so that no page is loaded more than a few times.
      end_ = std::min(pages_, page + std::max(kLeastPages, margin_before_ + margin_after_));
      const size_t from = page - std::min(page, margin_before_);
      const size_t to = std::min(pages_, end_ + margin_after_);
      const auto row = [&](size_t p) {
        return static_cast<uint32_t>(partition_.RowsBefore(p) - partition_.RowsBefore(from));
      };
      WindowRows rows(partition_.Load(from, to, memory_), {0, row(to)}, partition_.spec_.order_by);
      const RowRange wanted = {row(page), row(end_)};
      if (!HoldsFrames(rows, wanted, from == 0, to == pages_)) continue;
      rows.offsets = {partition_.RowsBefore(from), partition_.rows_ - partition_.RowsBefore(to),
                      partition_.pages_[from].peer_group};
      summary_before_ = ReadSummary(before_, from > 0 ? from : pages_ + 1);
      summary_after_ = ReadSummary(after_, to < pages_ ? to : pages_ + 1);
      first_row_ = partition_.RowsBefore(from);
      if (HasLargeStates(call_)) {
        large_states_.emplace(call_, rows, context_);
      } else {
        values_ = beyond_ == BeyondEdge::kSampled ? PickWithSummaries(rows)
                                                  : ComputeWindowCall(call_, rows, context_);
      }
      return;
    }
  }

  std::optional<Batch> ReadSummary(std::span<const SpilledBatch> summaries, size_t at) const {
    return at < summaries.size() ? std::optional(summary_file_.Read(summaries[at])) : std::nullopt;
  }

  // The call's value for each loaded row, with the sampled rows put before and after those.
  Vector PickWithSummaries(const WindowRows& rows) const {
    std::vector<Batch> parts = {rows.batch};
    if (summary_before_) parts.insert(parts.begin(), *summary_before_);
    if (summary_after_) parts.push_back(*summary_after_);
    Batch all = Concatenate(std::move(parts));
    const auto size = static_cast<uint32_t>(all.rows);
    return ComputeWindowCall(call_, {std::move(all), {0, size}, rows.order_by}, context_)
        .Slice(summary_before_ ? summary_before_->rows : 0, rows.batch.rows);
  }

  const LargePartition& partition_;
  const WindowCall& call_;
  const Context& context_;
  const WindowFrame reach_;
  const BeyondEdge beyond_;
  const size_t pages_;
  Reservation memory_;

  SpillFile summary_file_;
  std::vector<SpilledBatch> before_;  // By page. Empty unless that edge is open.
  std::vector<SpilledBatch> after_;
  size_t margin_before_ = 1;  // In pages.
  size_t margin_after_ = 1;

  // For the pages that were loaded last. They give the right values up to the page `end_`.
  int64_t first_row_ = 0;
  size_t end_ = 0;
  Vector values_;
  std::optional<FrameStates> large_states_;  // Instead of `values_`; makes a batch at a time.
  std::optional<Batch> summary_before_;
  std::optional<Batch> summary_after_;
};

LargePartition::LargePartition(const WindowSpec& spec, const Context& context)
    : spec_(spec), context_(context) {}

LargePartition::~LargePartition() = default;

void LargePartition::Add(const Batch& rows) {
  constexpr size_t kPageBytes = 64 << 10;
  const size_t page_rows =
      std::clamp<size_t>(kPageBytes * rows.rows / (1 + FlatBytes(rows)), 1, kBatchRows);
  for (size_t first = 0; first < rows.rows; first += page_rows) {
    const Batch page = rows.Slice(first, std::min(page_rows, rows.rows - first));
    const auto count_group = [&](const Batch& before, size_t before_row, size_t row) {
      if (CompareByKeys(spec_.order_by, before, before_row, page, row) != 0) ++last_peer_group_;
    };
    if (rows_ > 0) count_group(last_row_, 0, 0);
    pages_.push_back({file_.Write(page), rows_, last_peer_group_});
    for (size_t row = 1; row < page.rows; ++row) count_group(page, row - 1, row);
    rows_ += static_cast<int64_t>(page.rows);
    last_row_ = page.Slice(page.rows - 1, 1);
  }
}

Batch LargePartition::Load(size_t first, size_t end, Reservation& memory) const {
  const WindowSpec one_call = {.calls = std::vector<WindowCall>(1)};
  std::vector<Batch> pages;
  size_t bytes = 0;
  for (size_t page = first; page < end; ++page) {
    context_.CheckCancelled();
    pages.push_back(file_.Read(pages_[page].spilled));
    bytes += WindowBytesOf(pages.back(), one_call);
    memory.Resize(bytes, "a window's frame");
  }
  return Concatenate(std::move(pages));
}

std::optional<Batch> LargePartition::Next() {
  if (unread_.rows == 0) {
    if (next_page_ == pages_.size()) return std::nullopt;
    for (size_t c = readers_.size(); c < spec_.calls.size(); ++c) {
      readers_.push_back(std::make_unique<CallReader>(*this, spec_.calls[c]));
    }
    for (const auto& reader : readers_) reader->MoveTo(next_page_);
    unread_ = file_.Read(pages_[next_page_++].spilled);
  }
  const int64_t first = RowsBefore(next_page_) - static_cast<int64_t>(unread_.rows);
  size_t count = unread_.rows;
  for (const auto& reader : readers_) count = reader->RowsThatFit(first, count);
  Batch out = unread_.Slice(0, count);
  for (const auto& reader : readers_) out.columns.push_back(reader->ValuesOf(first, count));
  unread_ = count < unread_.rows ? unread_.Slice(count, unread_.rows - count) : Batch();
  return out;
}

}  // namespace quern::internal
