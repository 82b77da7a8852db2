#include "exec/scan/read_ahead.h"

#include <algorithm>
#include <set>

namespace quern::internal {
namespace {

// The segment's columns that a scan gives, or tests row by row.
std::vector<const SegmentColumn*> ColumnsReadByRow(SegmentWork& work) {
  const ScanPlan& plan = work.ChoosePlan();
  std::vector<const SegmentColumn*> columns;
  const auto add = [&](const ExprPtr& expr) {
    for (const ColumnId id : ColumnsOf(*expr)) {
      const SegmentColumn* column = work.segment().FindColumn(id);
      if (column != nullptr && std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  };
  std::ranges::for_each(plan.spec.outputs, add);
  std::ranges::for_each(plan.conditions.rest, add);
  for (const ScanConditions::SingleColumn& single : plan.conditions.single_column)
    add(single.condition);
  return columns;
}

// Whether so few of a range's rows will pass that most of its pages hold none.
bool IsSparse(const SegmentFilter& filter, size_t candidate) {
  constexpr double kFewRows = 8;
  const BlockRange range = filter.RangeOf(candidate);
  double share = 1;
  for (size_t set = 0; set < filter.sets().size(); ++set) {
    if (filter.Tests(candidate, set)) share *= filter.sets()[set].ShareOf(range.block);
  }
  return share < 1 && share * static_cast<double>(range.rows()) < kFewRows;
}

// The round trips for some segments.
class FetchRounds {
 public:
  FetchRounds(std::vector<SegmentWork*> work, const Context& context)
      : work_(std::move(work)), store_(work_[0]->segment().store()), context_(context) {}

  // Returns how many of the segments, from the first on, went through all rounds.
  size_t Run() {
    Round([](SegmentWork& work, WantedPieces& to) { to.push_back(work.segment().WantFooter()); });
    Round(ListFilterStarts);
    Round([this](SegmentWork& work, WantedPieces& to) { ListSkipIndexes(work, to); });
    Round([this](SegmentWork& work, WantedPieces& to) { ListSortKey(work, to); });
    for (SegmentWork* work : work_) work->Estimate(context_);
    Round([this](SegmentWork& work, WantedPieces& to) {
      ForEachRead(work, to, BlockReader::WantTable);
    });
    Round([this](SegmentWork& work, WantedPieces& to) {
      ForEachRead(work, to, BlockReader::WantPages);
    });
    for (const auto want : {BlockReader::WantTable, BlockReader::WantPages}) {
      Round([&](SegmentWork& work, WantedPieces& to) { ForEachSparseRead(work, to, want); });
    }
    return work_.size();
  }

 private:
  using Want = void (*)(const SegmentColumn&, const Selection&, WantedPieces&);

  // Fetches the pieces that `list` names for each segment, until they add up to kEnoughBytes. The
  // segments after that are dropped from `work_`, and left to the next FetchRounds.
  void Round(absl::FunctionRef<void(SegmentWork&, WantedPieces&)> list) {
    constexpr uint64_t kEnoughBytes = uint64_t{8} << 20;
    WantedPieces pieces;
    size_t listed = 0;
    for (uint64_t bytes = 0; listed < work_.size() && bytes < kEnoughBytes; ++listed) {
      const size_t first = pieces.size();
      list(*work_[listed], pieces);
      for (const WantedPiece& each : std::span(pieces).subspan(first)) bytes += each.piece.size;
    }
    work_.resize(listed);
    // Each piece is asked for once. The store would count a second request as another scan's, and
    // so keep the piece in its cache for longer.
    std::erase_if(pieces, [this](const WantedPiece& each) {
      return !asked_for_.emplace(each.piece.file.data(), each.piece.offset, each.piece.size).second;
    });
    store_.Prefetch(pieces);
  }

  static void ListFilterStarts(SegmentWork& work, WantedPieces& pieces) {
    for (const ScanConditions::Ranged& ranged : work.ChoosePlan().conditions.ranged) {
      const SegmentColumn* column = work.segment().FindColumn(ranged.column.id);
      if (column == nullptr) continue;
      if (column->dictionary() != nullptr) column->dictionary()->WantStart(pieces);
      if (column->skip_index() != nullptr) column->pages().WantTable(pieces);
    }
  }

  void ListSkipIndexes(SegmentWork& work, WantedPieces& pieces) const {
    for (const CodeSet& set : work.MakeFilter(context_).sets()) {
      const SkipIndex* index = set.column().skip_index();
      if (index != nullptr) index->WantSearch(set.IndexHashes(), pieces);
    }
  }

  // Whole blocks, since which pages a search needs shows only as it goes.
  void ListSortKey(SegmentWork& work, WantedPieces& pieces) const {
    SegmentFilter& filter = work.MakeFilter(context_);
    filter.SkipBlocks();
    for (size_t candidate = 0; candidate < filter.size(); ++candidate) {
      const BlockRange range = filter.RangeOf(candidate);
      for (const ColumnId id : work.segment().info().sort_key) {
        const SegmentColumn* column = work.segment().FindColumn(id);
        if (column == nullptr || column->stats(range.block).is_constant()) continue;
        const auto set = std::ranges::find(filter.sets(), column,
                                           [](const CodeSet& each) { return &each.column(); });
        if (set == filter.sets().end() || !filter.Tests(candidate, set - filter.sets().begin()))
          break;
        BlockReader::WantPages(*column, range.all(), pieces);
      }
    }
  }

  // The tests of each range and, unless it is sparse, the columns that are read by row.
  void ForEachRead(SegmentWork& work, WantedPieces& pieces, Want want) const {
    const SegmentFilter& filter = work.MakeFilter(context_);
    if (filter.size() == 0) return;
    const std::vector<const SegmentColumn*> columns = ColumnsReadByRow(work);
    for (size_t candidate = 0; candidate < filter.size(); ++candidate) {
      const Selection rows = filter.RangeOf(candidate).all();
      for (size_t set = 0; set < filter.sets().size(); ++set) {
        if (filter.Tests(candidate, set)) want(filter.sets()[set].column(), rows, pieces);
      }
      if (!IsSparse(filter, candidate)) WantRows(columns, rows, pieces, want);
    }
  }

  // Runs the tests of each sparse range, to fetch only the pages of the rows that pass.
  void ForEachSparseRead(SegmentWork& work, WantedPieces& pieces, Want want) const {
    const SegmentFilter& filter = work.MakeFilter(context_);
    const std::vector<const SegmentColumn*> columns = ColumnsReadByRow(work);
    BlockReader blocks(context_.instruction_set);
    Selector selector(blocks, /*use_indexes=*/false);
    for (size_t candidate = 0; candidate < filter.size(); ++candidate) {
      const auto is_cached = [&](const SegmentColumn* column) {
        return BlockReader::IsCached(*column, filter.RangeOf(candidate).block);
      };
      if (!IsSparse(filter, candidate) || std::ranges::all_of(columns, is_cached)) continue;
      const Selection rows = filter.Select(candidate, selector, nullptr);
      if (rows.count > 0) WantRows(columns, rows, pieces, want);
    }
  }

  static void WantRows(std::span<const SegmentColumn* const> columns, const Selection& rows,
                       WantedPieces& pieces, Want want) {
    for (const SegmentColumn* column : columns) {
      want(*column, rows, pieces);
      if (want == BlockReader::WantPages && column->dictionary() != nullptr) {
        column->dictionary()->WantStart(pieces);
      }
    }
  }

  std::vector<SegmentWork*> work_;
  Store& store_;
  const Context& context_;
  std::set<std::tuple<const char*, uint64_t, uint64_t>> asked_for_;
};

}  // namespace

void ReadAhead::Reach(size_t position) {
  if (position < fetched_) return;
  const MutexLock lock(mutex_);
  while (position >= fetched_) {
    constexpr size_t kMostSegments = 32;
    // Few at first, since a LIMIT may soon end the scan.
    std::vector<SegmentWork*> some(
        std::min({3 * fetched_ + 2, kMostSegments, work_.size() - fetched_}));
    for (size_t i = 0; i < some.size(); ++i) some[i] = &work_[fetched_ + i];
    fetched_ += FetchRounds(std::move(some), context_).Run();
  }
}

}  // namespace quern::internal
