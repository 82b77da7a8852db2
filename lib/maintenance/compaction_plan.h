// Which segments of a layout to compact. Except for COMPACT, it reads no segment to decide.
#pragma once

#include <unordered_set>

#include "ingest/segment_writer.h"

namespace quern::internal {

using SegmentGroup = std::vector<LiveSegment>;
using FileNames = std::unordered_set<std::string>;

// A compacted segment has up to this many times the rows of a new one.
inline constexpr size_t kCompactedGrowth = 4;
// How many segments of like size the background waits for.
inline constexpr size_t kCompactionFanIn = 8;

// Series stay unfolded for this long even without their events, so that they can take late ones.
inline constexpr int64_t kSeriesFoldDelay = kMicrosPerDay;

class CompactionPlanner {
 public:
  // `segment_rows` are those of a full new segment.
  CompactionPlanner(const Table& table, uint64_t layout, size_t segment_rows);

  // Segments of like size, if `least` of them could become one. Each compaction makes a row's
  // segment several times larger, so a row is rewritten only a few times.
  SegmentGroup SameTier(size_t least, const FileNames& excluded) const;
  // A segment of which a quarter or more is deleted or expired.
  SegmentGroup WithDeadRows(const FileNames& excluded) const;

  // Of a rollup that stores series: the first stretch of time whose series are due to be folded,
  // and every segment with rows in it. Its events are gone, and it ended long enough before `now`.
  std::pair<TimeSpan, SegmentGroup> SeriesToFold(int64_t now, const FileNames& excluded) const;

  // For COMPACT, of the key index: the segments of the first range of hashes, from this one on,
  // that has several or has dead keys. It takes no more than can be merged at once.
  SegmentGroup KeysToMerge(uint64_t first_range) const;

  // For COMPACT. Cuts time into ranges, each a dense partition or a run of sparse ones.
  std::vector<int64_t> Cuts() const;
  // The segments that lie across a cut.
  SegmentGroup Straddlers(std::span<const int64_t> cuts) const;
  // Each group is to become one segment. Those that would stay as they are are left out.
  std::vector<SegmentGroup> Groups(std::span<const int64_t> cuts) const;

 private:
  // The partitions that a segment touches.
  TimeSpan Reach(const LiveSegment& live) const;
  bool IsInOnePartition(const LiveSegment& live) const;
  bool IsWorthExpiring(TimeSpan time) const;
  SegmentGroup SameTierWithoutTime(size_t least, const FileNames& excluded) const;
  SegmentGroup SameTierOfKeys(size_t least, const FileNames& excluded) const;
  void AddCutsWithin(std::span<const LiveSegment> overlapping,
                     std::vector<std::pair<int64_t, double>>& pieces) const;

  const Table& table_;
  const Rollup* rollup_;  // Null for the events and the keys.
  const uint64_t layout_id_;
  const Layout& layout_;
  const std::vector<LiveSegment>& segments_;
  const std::optional<TimeColumn>& time_;
  const size_t segment_rows_;
};

}  // namespace quern::internal
