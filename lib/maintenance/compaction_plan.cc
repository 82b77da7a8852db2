#include "maintenance/compaction_plan.h"

#include <algorithm>
#include <bit>
#include <map>

#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/retention.h"

namespace quern::internal {
namespace {

// Whatever their rows, the files of one compaction add up to no more than this.
constexpr uint64_t kMostCompactedFileBytes = uint64_t{256} << 20;

// Each takes a few megabytes while it is merged.
constexpr size_t kMostMergedKeySegments = 16;

// Segments of one tier are within a factor of kCompactionFanIn of each other.
size_t TierOf(const LiveSegment& live) { return std::bit_width(LiveRows(live) / 8) / 3; }

bool IsAmong(const LiveSegment& live, const FileNames& files) {
  return !files.empty() && files.contains(live.segment->info().file);
}

double TotalLength(const TimeSpans& spans) {
  double width = 0;
  for (const TimeSpan span : spans) width += static_cast<double>(LengthOf(span));
  return width;
}

class GroupBuilder {
 public:
  explicit GroupBuilder(uint64_t most_rows) : most_rows_(most_rows) {}

  // Returns false if the group would grow too large.
  bool Add(const LiveSegment& live) {
    const uint64_t rows = rows_ + LiveRows(live);
    const uint64_t bytes = bytes_ + live.segment->info().file_bytes;
    if (!group.empty() && (rows > most_rows_ || bytes > kMostCompactedFileBytes)) return false;
    rows_ = rows;
    bytes_ = bytes;
    group.push_back(live);
    return true;
  }

  SegmentGroup group;

 private:
  uint64_t most_rows_;
  uint64_t rows_ = 0;
  uint64_t bytes_ = 0;
};

// As many of the first as fit into one segment; none unless that is several.
SegmentGroup FirstThatFit(std::span<const LiveSegment> segments, uint64_t most_rows) {
  GroupBuilder builder(most_rows);
  for (const LiveSegment& live : segments) {
    if (!builder.Add(live)) break;
  }
  return builder.group.size() < kCompactionFanIn / 2 ? SegmentGroup{} : std::move(builder.group);
}

}  // namespace

CompactionPlanner::CompactionPlanner(const Table& table, uint64_t layout, size_t segment_rows)
    : table_(table),
      rollup_(FindRollup(table, layout)),
      layout_id_(layout),
      layout_(LayoutOf(table, layout)),
      segments_(*layout_.segments),
      time_(table.time),
      segment_rows_(segment_rows) {}

TimeSpan CompactionPlanner::Reach(const LiveSegment& live) const {
  const TimeSpan time = live.segment->info().time;
  return {time_->grain.Floor(time.from), time_->grain.Ceil(time.to)};
}

bool CompactionPlanner::IsInOnePartition(const LiveSegment& live) const {
  const TimeSpan time = live.segment->info().time;
  return time.to <= time_->grain.Next(time.from);
}

SegmentGroup CompactionPlanner::SameTier(size_t least, const FileNames& excluded) const {
  if (segments_.size() < least) return {};
  if (layout_id_ == kKeysLayout) return SameTierOfKeys(least, excluded);
  if (!time_) return SameTierWithoutTime(least, excluded);
  // Small segments are compacted with their neighbours in time; larger ones only within their
  // partition.
  constexpr int64_t kAnyPartition = kStartOfTime;
  std::map<std::pair<size_t, int64_t>, SegmentGroup> tiers;
  for (const LiveSegment& live : segments_) {
    const uint64_t rows = LiveRows(live);
    if (rows > segment_rows_ / 2 || IsAmong(live, excluded)) continue;
    if (rows >= segment_rows_ / 32 && IsInOnePartition(live)) {
      tiers[{TierOf(live), Reach(live).from}].push_back(live);
    } else if (rows < segment_rows_ / 8) {
      tiers[{TierOf(live), kAnyPartition}].push_back(live);
    }
  }
  for (const auto& [kind, members] : tiers) {
    if (members.size() < least) continue;
    const size_t growth = kind.second == kAnyPartition ? 1 : kCompactedGrowth;
    SegmentGroup group = FirstThatFit(members, growth * segment_rows_);
    if (!group.empty()) return group;
  }
  return {};
}

// Only neighbours are compacted together, which keeps the rows in order. Smaller ones among them go
// along.
SegmentGroup CompactionPlanner::SameTierWithoutTime(size_t least, const FileNames& excluded) const {
  for (size_t tier = 0; (uint64_t{1} << (3 * tier)) < segment_rows_; ++tier) {
    size_t first = 0;
    size_t of_tier = 0;
    for (size_t i = 0; i < segments_.size(); ++i) {
      if (TierOf(segments_[i]) > tier || LiveRows(segments_[i]) > segment_rows_ / 2 ||
          IsAmong(segments_[i], excluded)) {
        first = i + 1;
        of_tier = 0;
      } else if (TierOf(segments_[i]) == tier && ++of_tier == least) {
        SegmentGroup group = FirstThatFit(std::span(segments_).subspan(first, i + 1 - first),
                                          kCompactedGrowth * segment_rows_);
        if (!group.empty()) return group;
      }
    }
  }
  return {};
}

// A search for a key looks at every segment whose range has its hash, whatever their times.
SegmentGroup CompactionPlanner::SameTierOfKeys(size_t least, const FileNames& excluded) const {
  std::map<std::pair<size_t, uint64_t>, SegmentGroup> tiers;
  for (const LiveSegment& live : segments_) {
    if (IsAmong(live, excluded)) continue;
    tiers[{TierOf(live), live.segment->info().key_range}].push_back(live);
  }
  for (auto& [kind, members] : tiers) {
    if (members.size() < least) continue;
    members.resize(std::min(members.size(), kMostMergedKeySegments));
    return std::move(members);
  }
  return {};
}

SegmentGroup CompactionPlanner::KeysToMerge(uint64_t first_range) const {
  std::map<uint64_t, SegmentGroup> ranges;
  for (const LiveSegment& live : segments_) ranges[live.segment->info().key_range].push_back(live);
  for (auto& [range, members] : ranges) {
    const LiveSegment& first = members.front();
    const bool is_clean =
        first.deleted == nullptr && first.segment->info().time.from >= layout_.complete_from;
    if (range < first_range || (members.size() == 1 && is_clean)) continue;
    std::ranges::sort(members, {}, LiveRows);
    members.resize(std::min(members.size(), kMostMergedKeySegments));
    return std::move(members);
  }
  return {};
}

SegmentGroup CompactionPlanner::WithDeadRows(const FileNames& excluded) const {
  for (const LiveSegment& live : segments_) {
    if (IsAmong(live, excluded)) continue;
    const SegmentInfo& info = live.segment->info();
    if (4 * LiveRows(live) <= 3 * info.rows || IsWorthExpiring(info.time)) return {live};
  }
  return {};
}

std::pair<TimeSpan, SegmentGroup> CompactionPlanner::SeriesToFold(int64_t now,
                                                                  const FileNames& excluded) const {
  const TimeGrain& buckets = rollup_->time->grain;
  const int64_t gone_before = std::min(table_.events.complete_from, now - kSeriesFoldDelay);
  const int64_t due_before = buckets.Floor(time_->grain.Floor(gone_before));
  // A reading that is left out of a fold could not be put between the others afterwards.
  TimeSpans unsealed;
  if (table_.tail.rows() > 0) {
    unsealed = WholeBuckets({table_.tail.SpanOf(PositionOf(table_, time_->id))}, buckets);
  }
  for (const LiveSegment& due : segments_) {
    const TimeSpan time = due.segment->info().time;
    const TimeSpan span = {std::max(time.from, layout_.complete_from),
                           std::min(time.to, due_before)};
    if (due.folded || span.empty() || Overlaps(unsealed, span)) continue;
    SegmentGroup group;
    std::ranges::copy_if(segments_, std::back_inserter(group), [&](const LiveSegment& live) {
      return live.segment->info().time.from < span.to && span.from < live.segment->info().time.to;
    });
    const auto is_excluded = [&](const LiveSegment& live) { return IsAmong(live, excluded); };
    if (std::ranges::none_of(group, is_excluded)) return {span, std::move(group)};
  }
  return {};
}

bool CompactionPlanner::IsWorthExpiring(TimeSpan time) const {
  const int64_t bound = layout_.complete_from;
  if (time.from >= bound) return false;
  // Whatever else a segment holds, no row outstays its retention by more than a quarter.
  const TimeSpan kept = {RetainedFrom(layout_, time_, bound), bound};
  if (LengthOf({time.from, bound}) >= LengthOf(kept) / 4) return true;
  // Time without events has no rows, so one stray event does not make the rest look small.
  const TimeSpans active = Intersect(ActiveTime(table_), {time});
  return 4 * TotalLength(Intersect(active, {{.to = bound}})) >= TotalLength(active);
}

// Adds a piece for each partition, with its rows as if each segment's were spread evenly.
void CompactionPlanner::AddCutsWithin(std::span<const LiveSegment> overlapping,
                                      std::vector<std::pair<int64_t, double>>& pieces) const {
  constexpr int kMostSlices = 4096;  // Bounds the work where a few events are centuries off.
  std::map<int64_t, double> rows_at;
  for (const LiveSegment& live : overlapping) {
    const TimeSpan reach = Reach(live);
    const auto stride = static_cast<int64_t>(LengthOf(reach) / kMostSlices);
    for (int64_t from = reach.from; from < reach.to;) {
      const int64_t to = std::min(reach.to, time_->grain.Next(from + stride));
      rows_at[from] += static_cast<double>(LiveRows(live)) *
                       static_cast<double>(LengthOf({from, to})) /
                       static_cast<double>(LengthOf(reach));
      from = to;
    }
  }
  pieces.insert(pieces.end(), rows_at.begin(), rows_at.end());
}

std::vector<int64_t> CompactionPlanner::Cuts() const {
  if (!time_) return {};
  const auto full = static_cast<double>(segment_rows_);
  // Stretches of time that are not to be cut: where each starts, and its rows.
  std::vector<std::pair<int64_t, double>> pieces;
  std::vector<int64_t> cuts;
  double gathered = 0;
  bool after_dense = false;
  for (size_t first = 0, end = 0; first < segments_.size(); first = end) {
    TimeSpan reach = Reach(segments_[first]);
    double rows = 0;
    for (; end < segments_.size() && Reach(segments_[end]).from < reach.to; ++end) {
      reach.to = std::max(reach.to, Reach(segments_[end]).to);
      rows += static_cast<double>(LiveRows(segments_[end]));
    }
    const bool is_wide = time_->grain.Next(reach.from) < reach.to;
    const bool stays_whole = !is_wide || rows <= (end - first == 1 ? 2 : 1) * full;
    pieces.clear();
    if (stays_whole) {
      pieces.emplace_back(reach.from, rows);
    } else {
      AddCutsWithin(std::span(segments_).subspan(first, end - first), pieces);
    }
    for (const auto& [from, piece_rows] : pieces) {
      const bool is_dense = !(is_wide && stays_whole) && piece_rows >= full / 4;
      if (is_dense || after_dense || gathered + piece_rows > full) {
        cuts.push_back(from);
        gathered = 0;
      }
      gathered += piece_rows;
      after_dense = is_dense;
    }
  }
  return cuts;
}

SegmentGroup CompactionPlanner::Straddlers(std::span<const int64_t> cuts) const {
  SegmentGroup across;
  for (const LiveSegment& live : segments_) {
    const TimeSpan time = live.segment->info().time;
    const auto next = std::ranges::upper_bound(cuts, time.from);
    if (next != cuts.end() && *next < time.to) across.push_back(live);
  }
  return across;
}

std::vector<SegmentGroup> CompactionPlanner::Groups(std::span<const int64_t> cuts) const {
  std::vector<GroupBuilder> builders;
  std::optional<ptrdiff_t> last_range;
  for (const LiveSegment& live : segments_) {
    const ptrdiff_t range =
        std::ranges::upper_bound(cuts, live.segment->info().time.from) - cuts.begin();
    if (range != last_range || !builders.back().Add(live)) {
      builders.emplace_back(kCompactedGrowth * segment_rows_ + segment_rows_ / 8).Add(live);
    }
    last_range = range;
  }
  const std::vector<ColumnId> sort_key = ShapeOf(table_, layout_id_).sort_key;
  std::vector<SegmentGroup> groups;
  for (GroupBuilder& builder : builders) {
    const LiveSegment& first = builder.group.front();
    const SegmentInfo& info = first.segment->info();
    if (builder.group.size() > 1 || first.deleted != nullptr || info.sort_key != sort_key ||
        info.time.from < layout_.complete_from || first.segment->is_outdated()) {
      groups.push_back(std::move(builder.group));
    }
  }
  return groups;
}

}  // namespace quern::internal
