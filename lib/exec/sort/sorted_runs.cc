#include "exec/sort/sorted_runs.h"

#include <algorithm>
#include <numeric>

#include "exec/project.h"
#include "exec/sort/row_order.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// A merge holds a batch of each run, so batches are small and runs few.
constexpr size_t kRunBatchBytes = 128 << 10;
constexpr size_t kMostRunsPerMerge = 32;

void WriteToRun(const Batch& batch, Rows order, SpillFile& file, std::vector<SpilledBatch>& run,
                const Context& context) {
  const size_t step = std::max<size_t>(1, kRunBatchBytes * batch.rows / FlatBytes(batch));
  for (size_t first = 0; first < order.size(); first += step) {
    context.CheckCancelled();
    run.push_back(
        file.Write(batch.Take(order.subspan(first, std::min(step, order.size() - first)))));
  }
}

// Merges a batch at a time: no row still on disk comes before the least of the last rows of the
// runs' batches, so all rows up to that one can be sorted together. Ties go to the earlier run.
class RunMerger final : public Cursor {
 public:
  RunMerger(std::shared_ptr<const SpillFile> file, std::span<std::vector<SpilledBatch>> runs,
            std::vector<SortKey> keys, const Context& context)
      : file_(std::move(file)), keys_(std::move(keys)), context_(context) {
    for (std::vector<SpilledBatch>& run : runs) heads_.push_back({std::move(run)});
  }

  std::optional<Batch> Next() override {
    for (Head& head : heads_) {
      if (head.batch.rows == 0 && head.next < head.run.size()) {
        head.batch = file_->Read(head.run[head.next++]);
      }
    }
    std::erase_if(heads_, [](const Head& head) { return head.batch.rows == 0; });
    if (heads_.empty()) return std::nullopt;

    const auto bounding = std::ranges::min_element(heads_, [&](const Head& a, const Head& b) {
      return CompareByKeys(keys_, a.batch, a.batch.rows - 1, b.batch, b.batch.rows - 1) < 0;
    });
    const Batch bound = bounding->batch.Slice(bounding->batch.rows - 1, 1);
    std::vector<Batch> parts;
    for (auto head = heads_.begin(); head != heads_.end(); ++head) {
      const size_t count = CountBefore(head->batch, bound, /*with_ties=*/head <= bounding);
      if (count == 0) continue;
      parts.push_back(head->batch.Slice(0, count));
      head->batch = head->batch.Slice(count, head->batch.rows - count);
    }
    if (parts.size() == 1) return std::move(parts[0]);
    const Batch all = Concatenate(std::move(parts));
    return all.Take(OrderRows(all, keys_, context_));
  }

 private:
  struct Head {
    std::vector<SpilledBatch> run;
    size_t next = 0;
    Batch batch;
  };

  size_t CountBefore(const Batch& batch, const Batch& bound, bool with_ties) const {
    size_t low = 0;
    for (size_t high = batch.rows; low < high;) {
      const size_t middle = (low + high) / 2;
      if (CompareByKeys(keys_, batch, middle, bound, 0) < (with_ties ? 1 : 0)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  const std::shared_ptr<const SpillFile> file_;
  const std::vector<SortKey> keys_;
  const Context& context_;
  std::vector<Head> heads_;
};

}  // namespace

void SortedRuns::Add(std::vector<Batch> batches) {
  {
    const MutexLock lock(mutex_);
    if (file_ == nullptr) file_ = std::make_shared<SpillFile>();
    columns_ = batches[0].columns.size();
  }
  for (Batch& batch : batches) AddPieceColumn(batch);
  const Batch all = Concatenate(std::move(batches));
  Run run;
  WriteToRun(all, OrderRows(all, keys_, context_), *file_, run, context_);
  const MutexLock lock(mutex_);
  runs_.push_back(std::move(run));
}

SourcePtr SortedRuns::Merge() {
  std::vector<SortKey> keys(keys_.begin(), keys_.end());
  keys.push_back({columns_});
  while (runs_.size() > kMostRunsPerMerge) {
    auto file = std::make_shared<SpillFile>();
    std::vector<Run> merged(CeilDiv(runs_.size(), kMostRunsPerMerge));
    context_.ForEach(merged.size(), [&](size_t i) {
      const std::span<Run> rest = std::span(runs_).subspan(i * kMostRunsPerMerge);
      RunMerger merger(file_, rest.first(std::min(rest.size(), kMostRunsPerMerge)), keys, context_);
      while (const std::optional<Batch> batch = merger.Next()) {
        std::vector<uint32_t> rows(batch->rows);
        std::iota(rows.begin(), rows.end(), 0);
        WriteToRun(*batch, rows, *file, merged[i], context_);
      }
    });
    file_ = std::move(file);
    runs_ = std::move(merged);
  }
  std::vector<size_t> without_piece(columns_);
  std::iota(without_piece.begin(), without_piece.end(), 0);
  return PickColumns(MakeSerialSource(std::make_unique<RunMerger>(file_, runs_, keys, context_)),
                     std::move(without_piece));
}

}  // namespace quern::internal
