#include "maintenance/key_compaction.h"

#include <algorithm>
#include <bit>

#include "catalog/coverage.h"
#include "catalog/key_lookup.h"
#include "catalog/layouts.h"
#include "segment/key_segment.h"

namespace quern::internal {
namespace {

constexpr int kKeySplitBits = 3;
constexpr int kDeepestKeyRange = 48;
constexpr uint64_t kMostKeySegmentBytes = uint64_t{128} << 20;

int DepthOfKeyRange(uint64_t range) { return static_cast<int>(std::bit_width(range)) - 1; }

uint64_t CommonKeyRange(const SegmentGroup& group) {
  uint64_t common = group.front().segment->info().key_range;
  for (const LiveSegment& live : group) {
    for (uint64_t range = live.segment->info().key_range; range != common;) {
      (range > common ? range : common) >>= 1;
    }
  }
  return common;
}

// Reads the live entries of several segments side by side, a stretch of hashes at a time.
class KeyMerger {
 public:
  KeyMerger(const SegmentGroup& group, TimeSpans keyed) : keyed_(std::move(keyed)) {
    for (const LiveSegment& live : group) inputs_.push_back({&live});
  }

  // Those up to this hash that no earlier call gave, sorted. They are valid until the next call.
  std::span<const KeyEntry> TakeUpTo(uint64_t high) {
    gathered_.clear();
    pages_.clear();
    for (Input& input : inputs_) {
      while (Refill(input, high)) {
        const std::span<const KeyEntry> rest = std::span(input.group.entries).subspan(input.taken);
        const auto end = std::ranges::upper_bound(rest, high, {}, &KeyEntry::hash);
        gathered_.insert(gathered_.end(), rest.begin(), end);
        pages_.push_back(input.group.bytes);
        input.taken += end - rest.begin();
        if (end != rest.end()) break;
      }
    }
    sorted_.resize(gathered_.size());
    SortByHash(gathered_, sorted_.data());
    return sorted_;
  }

 private:
  struct Input {
    const LiveSegment* live;
    size_t next_group = 0;
    DecodedKeyGroup group = {};
    size_t taken = 0;
  };

  // Returns false if the input has no entries left, or its next group starts after `high`.
  bool Refill(Input& input, uint64_t high) const {
    const KeySegment& keys = input.live->segment->keys();
    while (input.taken == input.group.entries.size()) {
      if (input.next_group == keys.groups().size() || keys.groups()[input.next_group].low > high) {
        return false;
      }
      input.group = keys.ReadGroup(input.next_group++);
      input.taken = 0;
      DropDeadKeys(*input.live, keyed_, input.group.entries);
    }
    return true;
  }

  const TimeSpans keyed_;
  std::vector<Input> inputs_;
  std::vector<std::shared_ptr<const std::string>> pages_;  // Which the entries point into.
  std::vector<KeyEntry> gathered_;
  std::vector<KeyEntry> sorted_;
};

// Writes the entries of one range in about this many groups. Nothing if it has none.
std::optional<LiveSegment> WriteKeyRange(KeyMerger& merger, uint64_t range, uint64_t groups,
                                         bool has_time, SegmentFiles& files,
                                         const Context& context) {
  const UInt128 width = UInt128{1} << (64 - DepthOfKeyRange(range));
  const auto low = static_cast<uint64_t>(range * width);
  uint64_t taken = 0;
  const auto next = [&] {
    std::span<const KeyEntry> entries;
    while (entries.empty() && taken < groups) {
      context.CheckCancelled();
      entries = merger.TakeUpTo(low + static_cast<uint64_t>(width * ++taken / groups - 1));
    }
    return entries;
  };
  std::span<const KeyEntry> entries = next();
  if (entries.empty()) return std::nullopt;
  return files.Write([&](NewFile& file) {
    KeySegmentWriter writer(file);
    for (; !entries.empty(); entries = next()) writer.Add(entries, context);
    return writer.Finish(range, has_time);
  });
}

}  // namespace

TableEdit CompactKeySegments(const Table& table, const SegmentGroup& group, SegmentTarget target,
                             const Context& context) {
  LayoutEdit edit = {.layout = kKeysLayout, .in_place = true};
  uint64_t rows = 0;
  uint64_t bytes = 0;
  for (const LiveSegment& live : group) {
    edit.cuts.push_back({.from = live});
    rows += LiveRows(live);
    bytes += live.segment->info().file_bytes;
  }
  const uint64_t parent = CommonKeyRange(group);
  int bits = 0;
  while ((rows >> bits > target.rows / 2 || bytes >> bits > kMostKeySegmentBytes) &&
         DepthOfKeyRange(parent) + bits < kDeepestKeyRange) {
    bits += kKeySplitBits;
  }
  const uint64_t groups =
      std::max({size_t{1}, CeilDiv(rows >> bits, KeySegmentWriter::kGroupEntries),
                CeilDiv(bytes >> bits, KeySegmentWriter::kGroupBytes)});
  KeyMerger merger(group, CoveredTime(table.key->index));
  for (uint64_t range = parent << bits; range < (parent + 1) << bits; ++range) {
    const auto written =
        WriteKeyRange(merger, range, groups, table.time.has_value(), target.files, context);
    if (written) edit.added.push_back(*written);
  }
  target.files.Sync(edit.added);
  return {.layouts = {std::move(edit)}};
}

}  // namespace quern::internal
