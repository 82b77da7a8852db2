#include "exec/scan.h"

#include <algorithm>
#include <deque>

#include "exec/scan/key_ranges.h"
#include "exec/scan/read_ahead.h"
#include "exec/scan/segment_work.h"
#include "exec/scan/tail_scan.h"
#include "exec/scan/term_reader.h"
#include "exec/scan/top_bound.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

constexpr size_t kScanBatchRows = 2 * kBatchRows;
constexpr size_t kScanBatchBytes = 1 << 20;  // Fewer rows make a batch if their strings are long.
// Waking another thread takes about as long as filtering and grouping this many rows.
constexpr size_t kScanRowsPerCursor = 32768;

// Roughly the most bytes that a row of the terms takes in strings.
size_t StringBytesOf(const ScanExpressions& expressions, const Segment& segment) {
  size_t bytes = 0;
  for (const Term& term : expressions.terms()) {
    const SegmentColumn* column = segment.FindColumn(term.column.id);
    if (column != nullptr && column->dictionary() != nullptr) {
      bytes += column->dictionary()->longest_mean_length();
    }
  }
  return bytes;
}

// Computes expressions for rows of one segment.
class ExpressionReader {
 public:
  ExpressionReader(const ScanExpressions& expressions, const SegmentWork& work,
                   size_t expected_rows, BlockReader& blocks, const Context& context)
      : expressions_(expressions), context_(context) {
    const auto first_row_id = static_cast<int64_t>(work.position()) << 32;
    readers_.reserve(expressions.terms().size());
    for (const Term& term : expressions.terms()) {
      readers_.emplace_back(term, work.segment(), first_row_id, expected_rows, blocks, context);
    }
  }

  Batch Read(const Selection& rows) {
    Batch terms = {.rows = rows.count};
    terms.columns.reserve(readers_.size());
    for (TermReader& reader : readers_) terms.columns.push_back(reader.Read(rows));
    return expressions_.Compute(terms, context_);
  }

 private:
  const ScanExpressions& expressions_;
  const Context& context_;
  std::vector<TermReader> readers_;
};

class Scan final : public Source, public Partitionable {
 public:
  explicit Scan(ScanSpec spec) : spec_(std::move(spec)), plan_(spec_) {
    if (!spec_.tail.empty()) tail_.emplace(spec_);
    for (size_t i = 0; spec_.segments != nullptr && i < spec_.segments->size(); ++i) {
      const LiveSegment& live = (*spec_.segments)[i];
      if (!MeetsSpans(live.segment->info().time)) continue;
      GoesBackwards(spec_) ? work_.emplace_front(live, i, plan_)
                           : work_.emplace_back(live, i, plan_);
    }
  }

  std::optional<Partitions> Partition(const PartitionRequest& request,
                                      const Context& context) override {
    return PartitionByKeyRanges(spec_, work_, request, context);
  }

  size_t Start(const Context& context) override {
    context_ = &context;
    if (!work_.empty() && work_[0].segment().store().is_remote()) {
      read_ahead_.emplace(work_, context);
    }
    size_t rows = 0;
    for (const Batch& batch : spec_.tail) rows += batch.rows;
    for (size_t i = 0; i < work_.size() && 1 + rows / kScanRowsPerCursor < context.threads(); ++i) {
      rows += WorkAt(i).Estimate(context);
    }
    return 1 + rows / kScanRowsPerCursor;
  }

  std::unique_ptr<Cursor> Open() override;

 private:
  friend class ScanCursor;

  SegmentWork& WorkAt(size_t i) {
    if (read_ahead_) read_ahead_->Reach(i);
    return work_[i];
  }

  bool MeetsSpans(TimeSpan time) const {
    if (!spec_.time_column) return !spec_.spans.empty();
    const auto span = std::partition_point(spec_.spans.begin(), spec_.spans.end(),
                                           [&](TimeSpan s) { return s.to <= time.from; });
    return span != spec_.spans.end() && span->from < time.to;
  }

  const ScanSpec spec_;
  const ScanPlan plan_;
  std::optional<TailScan> tail_;
  const Context* context_ = nullptr;
  std::deque<SegmentWork> work_;
  std::optional<ReadAhead> read_ahead_;
  std::atomic<size_t> next_untouched_ = 0;
  std::atomic<size_t> next_in_tail_ = 0;
};

class ScanCursor final : public Cursor {
 public:
  explicit ScanCursor(Scan& scan)
      : scan_(scan),
        context_(*scan.context_),
        blocks_(context_.instruction_set),
        selector_(blocks_, scan.spec_.use_indexes) {}

  std::optional<Batch> Next() override {
    while (given_ < selected_.count || SelectMore()) {
      const size_t count = std::min(selected_.count - given_, batch_rows_);
      const Selection rows =
          PassResiduals(selected_.Slice(std::exchange(given_, given_ + count), count));
      if (rows.count == 0) continue;
      if (!outputs_) {
        outputs_.emplace(work_->plan().outputs, *work_, expected_rows_, blocks_, context_);
      }
      Batch batch = outputs_->Read(rows);
      batch.piece = work_->position() * (kMaxSegmentRows / kBlockRows) + rows.block;
      return batch;
    }
    return NextOfTail();
  }

 private:
  // A condition that is computed row by row.
  struct Residual {
    ScanExpressions expressions;
    std::optional<ExpressionReader> reader;
  };

  // Where order does not matter, a cursor takes whole segments while there are any, so that what
  // is worked out for a segment's codes is worked out once. Then it helps with the others.
  SegmentWork* NextWork() {
    std::deque<SegmentWork>& all = scan_.work_;
    if (scan_.spec_.any_order && scan_.next_untouched_ < all.size()) {
      const size_t untouched = scan_.next_untouched_++;
      if (untouched < all.size()) return &scan_.WorkAt(untouched);
    }
    return next_in_order_ < all.size() ? &scan_.WorkAt(next_in_order_++) : nullptr;
  }

  bool SelectMore() {
    while (work_ != nullptr || (work_ = NextWork()) != nullptr) {
      context_.CheckCancelled();
      const auto claimed = work_->Claim(context_);
      if (!claimed) {
        work_ = nullptr;
        expected_rows_ = 0;
        outputs_.reset();
        seeker_.reset();
        residuals_.clear();
        blocks_.Clear();
        contenders_.reset();
        top_version_ = 0;
        continue;
      }
      const SegmentFilter& filter = *claimed->filter;
      selected_ = filter.Select(claimed->candidate, selector_, Contenders());
      given_ = 0;
      if (selected_.count == 0) continue;
      if (scan_.spec_.ends && filter.residuals().empty()) {
        if (!seeker_) {
          seeker_.emplace(*scan_.spec_.ends, work_->segment(), blocks_, context_.instruction_set);
        }
        selected_ = seeker_->Trim(selected_);
      }
      if (expected_rows_ == 0) StartReading(filter, filter.RangeOf(claimed->candidate));
      return true;
    }
    return false;
  }

  // Once the segment has given its first rows, from `range`.
  void StartReading(const SegmentFilter& filter, BlockRange range) {
    expected_rows_ = selected_.count * filter.rows() / range.rows();
    size_t row_bytes = StringBytesOf(work_->plan().outputs, work_->segment());
    for (const ExprPtr& condition : filter.residuals()) {
      residuals_.push_back({ScanExpressions({&condition, 1}, 0, work_->plan().spec.columns)});
      row_bytes += StringBytesOf(residuals_.back().expressions, work_->segment());
    }
    const bool reads = !residuals_.empty() || !scan_.spec_.outputs.empty();
    batch_rows_ =
        reads ? std::min(kScanBatchRows, 1 + kScanBatchBytes / (1 + row_bytes)) : kBlockRows;
  }

  // The codes that the bound leaves, or null for all.
  const CodeSet* Contenders() {
    const TopBound* top = scan_.spec_.top.get();
    if (top != nullptr && top->version() != top_version_) {
      top_version_ = top->version();
      contenders_ = work_->Contenders(context_);
    }
    return contenders_ ? &*contenders_ : nullptr;
  }

  Selection PassResiduals(Selection rows) {
    for (Residual& residual : residuals_) {
      if (rows.count == 0) break;
      if (!residual.reader) {
        residual.reader.emplace(residual.expressions, *work_, expected_rows_, blocks_, context_);
      }
      const std::vector<uint32_t> passing = TrueRows(residual.reader->Read(rows).columns[0]);
      passed_.resize(kScanBatchRows);
      for (size_t i = 0; i < passing.size(); ++i) {
        passed_[i] = static_cast<uint16_t>(rows[passing[i]]);
      }
      rows = {rows.block, passing.size(), passed_.data()};
    }
    return rows;
  }

  std::optional<Batch> NextOfTail() {
    constexpr uint64_t kFirstPiece = uint64_t{1} << 40;
    const size_t batches = scan_.spec_.tail.size();
    for (size_t i = scan_.next_in_tail_++; i < batches; i = scan_.next_in_tail_++) {
      context_.CheckCancelled();
      Batch batch = scan_.tail_->Read(i, context_);
      batch.piece = kFirstPiece + i;
      if (batch.rows > 0) return batch;
    }
    return std::nullopt;
  }

  Scan& scan_;
  const Context& context_;
  BlockReader blocks_;
  Selector selector_;
  size_t next_in_order_ = 0;

  // Of the segment being read.
  SegmentWork* work_ = nullptr;
  size_t expected_rows_ = 0;
  size_t batch_rows_ = 0;
  std::vector<Residual> residuals_;
  std::optional<ExpressionReader> outputs_;
  std::optional<GroupEndSeeker> seeker_;
  std::optional<CodeSet> contenders_;
  uint64_t top_version_ = 0;
  Selection selected_;
  size_t given_ = 0;  // Of those rows.
  std::vector<uint16_t> passed_;
};

std::unique_ptr<Cursor> Scan::Open() { return std::make_unique<ScanCursor>(*this); }

}  // namespace

SourcePtr MakeScan(ScanSpec spec) { return std::make_unique<Scan>(std::move(spec)); }

}  // namespace quern::internal
