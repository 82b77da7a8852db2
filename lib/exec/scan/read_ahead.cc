#include "exec/scan/read_ahead.h"

#include <algorithm>

#include "exec/scan/code_set.h"
#include "exec/scan/conditions.h"
#include "exec/scan/stored_paths.h"

namespace quern::internal {
namespace {

using WantedPieces = std::vector<WantedPiece>;

// The columns that a scan gives, or tests row by row.
std::vector<ColumnId> ColumnsReadByRow(const ScanSpec& spec, const ScanConditions& conditions) {
  std::vector<ColumnId> columns;
  const auto add = [&](const ExprPtr& expr) {
    std::ranges::copy(ColumnsOf(*expr), std::back_inserter(columns));
  };
  std::ranges::for_each(spec.outputs, add);
  std::ranges::for_each(conditions.rest, add);
  for (const ScanConditions::Lone& lone : conditions.lone) add(lone.condition);
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  return columns;
}

void ListDictionaries(const ScanSpec& /*spec*/, const ScanConditions& conditions,
                      const Segment& segment, WantedPieces& pieces) {
  for (const ScanConditions::Ranged& ranged : conditions.ranged) {
    if (const SegmentColumn* column = segment.FindColumn(ranged.column.id)) {
      pieces.push_back(column->WantDictionary());
      pieces.push_back(column->WantBlockIndex());
    }
  }
}

void ListBlocks(const ScanSpec& spec, const ScanConditions& conditions, const Segment& segment,
                WantedPieces& pieces) {
  std::vector<CodeSet> sets;
  for (const ScanConditions::Ranged& ranged : conditions.ranged) {
    const SegmentColumn* column = segment.FindColumn(ranged.column.id);
    if (column == nullptr || column->type() != ranged.column.type) continue;
    sets.emplace_back(*column, ranged.values, Context{});
  }
  std::vector<size_t> blocks;
  for (size_t block = 0; block * kBlockRows < segment.info().rows; ++block) {
    const auto rules_out = [&](const CodeSet& set) {
      return set.Judge(block) == CodeSet::Verdict::kNone;
    };
    if (std::ranges::none_of(sets, rules_out)) blocks.push_back(block);
  }
  if (blocks.empty()) return;

  for (const ColumnId id : ColumnsReadByRow(spec, conditions)) {
    const SegmentColumn* column = segment.FindColumn(id);
    if (column == nullptr) continue;
    const auto is_its = [&](const CodeSet& set) { return &set.column() == column; };
    if (std::erase_if(sets, is_its) == 0) pieces.push_back(column->WantDictionary());
    for (const size_t block : blocks) pieces.push_back(column->WantBlock(block));
  }
  for (const CodeSet& set : sets) {
    for (const size_t block : blocks) {
      if (set.Judge(block) != CodeSet::Verdict::kSome) continue;
      pieces.push_back(set.column().WantBlock(block));
    }
  }
}

// Fetches what `list` names of as many segments as make a fair amount, and returns those.
std::span<const Segment* const> FetchListed(const ScanSpec& spec, const ScanConditions& conditions,
                                            std::span<const Segment* const> segments,
                                            decltype(ListBlocks) list) {
  constexpr uint64_t kEnoughBytes = uint64_t{8} << 20;
  WantedPieces pieces;
  size_t listed = 0;
  for (uint64_t bytes = 0; listed < segments.size() && bytes < kEnoughBytes; ++listed) {
    const Segment& segment = *segments[listed];
    const size_t first = pieces.size();
    if (const std::optional<ScanSpec> own = WithStoredPaths(spec, segment)) {
      list(*own, ScanConditions(*own), segment, pieces);
    } else {
      list(spec, conditions, segment, pieces);
    }
    for (const WantedPiece& each : std::span(pieces).subspan(first)) bytes += each.piece.size;
  }
  segments[0]->store().Prefetch(pieces);
  return segments.first(listed);
}

}  // namespace

void ReadAhead::Reach(size_t position) {
  if (position < fetched_) return;
  const std::lock_guard lock(mutex_);
  while (position >= fetched_) FetchSome();
}

void ReadAhead::FetchSome() {
  constexpr size_t kMostSegments = 32;
  // Few at first, since a LIMIT may soon end the scan.
  const size_t count = std::min({3 * fetched_ + 2, kMostSegments, segments_.size() - fetched_});
  auto some = std::span(segments_).subspan(fetched_, count);

  WantedPieces footers;
  for (const Segment* segment : some) footers.push_back(segment->WantFooter());
  some[0]->store().Prefetch(footers);
  some = FetchListed(spec_, conditions_, some, ListDictionaries);
  fetched_ += FetchListed(spec_, conditions_, some, ListBlocks).size();
}

}  // namespace quern::internal
