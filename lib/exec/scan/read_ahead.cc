#include "exec/scan/read_ahead.h"

#include <algorithm>

#include "exec/scan/code_set.h"

namespace quern::internal {

ReadAhead::ReadAhead(const ScanSpec& spec, const ScanConditions& conditions,
                     std::vector<const Segment*> segments)
    : conditions_(conditions), segments_(std::move(segments)) {
  const auto add = [&](const ExprPtr& expr) {
    std::ranges::copy(ColumnsOf(*expr), std::back_inserter(columns_));
  };
  std::ranges::for_each(spec.outputs, add);
  std::ranges::for_each(conditions.rest, add);
  for (const ScanConditions::Lone& lone : conditions.lone) add(lone.condition);
  std::ranges::sort(columns_);
  columns_.erase(std::unique(columns_.begin(), columns_.end()), columns_.end());
}

void ReadAhead::Reach(size_t position) {
  if (position < fetched_) return;
  const std::lock_guard lock(mutex_);
  while (position >= fetched_) FetchSome();
}

void ReadAhead::FetchSome() {
  constexpr size_t kMostSegments = 32;
  constexpr uint64_t kEnoughBytes = uint64_t{8} << 20;
  // Few at first, since a LIMIT may soon end the scan.
  const size_t count = std::min({3 * fetched_ + 2, kMostSegments, segments_.size() - fetched_});
  const auto some = std::span(segments_).subspan(fetched_, count);
  Store& store = some[0]->store();

  std::vector<WantedPiece> pieces;
  for (const Segment* segment : some) pieces.push_back(segment->WantFooter());
  store.Prefetch(pieces);

  const auto list_while_few = [&](std::span<const Segment* const> segments, auto list) {
    pieces.clear();
    size_t listed = 0;
    for (uint64_t bytes = 0; listed < segments.size() && bytes < kEnoughBytes; ++listed) {
      const size_t first = pieces.size();
      (this->*list)(*segments[listed], pieces);
      for (const WantedPiece& each : std::span(pieces).subspan(first)) bytes += each.piece.size;
    }
    store.Prefetch(pieces);
    return segments.first(listed);
  };
  const auto with_dictionaries = list_while_few(some, &ReadAhead::ListDictionaries);
  fetched_ += list_while_few(with_dictionaries, &ReadAhead::ListBlocks).size();
}

void ReadAhead::ListDictionaries(const Segment& segment, std::vector<WantedPiece>& pieces) const {
  for (const ScanConditions::Ranged& ranged : conditions_.ranged) {
    if (const SegmentColumn* column = segment.FindColumn(ranged.column.id)) {
      pieces.push_back(column->WantDictionary());
      pieces.push_back(column->WantBlockIndex());
    }
  }
}

void ReadAhead::ListBlocks(const Segment& segment, std::vector<WantedPiece>& pieces) const {
  std::vector<CodeSet> sets;
  for (const auto& [stored, values, conditions] : conditions_.ranged) {
    const SegmentColumn* column = segment.FindColumn(stored.id);
    if (column == nullptr || column->type() != stored.type) continue;
    sets.emplace_back(*column, values);
  }
  std::vector<size_t> blocks;
  for (size_t block = 0; block * kBlockRows < segment.info().rows; ++block) {
    const auto rules_out = [&](const CodeSet& set) {
      return set.Judge(block) == CodeSet::Verdict::kNone;
    };
    if (std::ranges::none_of(sets, rules_out)) blocks.push_back(block);
  }
  if (blocks.empty()) return;

  for (const ColumnId id : columns_) {
    const SegmentColumn* column = segment.FindColumn(id);
    if (column == nullptr) continue;
    const auto is_its = [&](const CodeSet& set) { return &set.column() == column; };
    if (std::erase_if(sets, is_its) == 0) pieces.push_back(column->WantDictionary());
    for (const size_t block : blocks) pieces.push_back(column->WantBlock(block));
  }
  for (const CodeSet& set : sets) {
    for (const size_t block : blocks) {
      if (set.Judge(block) == CodeSet::Verdict::kSome) pieces.push_back(set.column().WantBlock(block));
    }
  }
}

}  // namespace quern::internal
