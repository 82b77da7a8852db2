// Reads and writes the immutable files of a key index. Each has distinct keys, in the order of
// their hashes, with the time and version of each key's event.
#pragma once

#include "segment/key_group.h"
#include "segment/segment_file.h"

namespace quern::internal {

// The value of SegmentInfo::key_range for all hashes.
inline constexpr uint64_t kAllKeyHashes = 1;

// Keys to look for, sorted by hash, with what a search of any segment needs of them.
struct KeyProbes {
  explicit KeyProbes(std::span<const KeyEntry> keys);

  std::span<const KeyEntry> keys;
  std::vector<uint64_t> hashes;
  std::vector<KeyFilterBlock> filter_bits;
};

// The entries of one group.
struct DecodedKeyGroup {
  std::vector<KeyEntry> entries;
  std::shared_ptr<const std::string> bytes;  // Which the entries point into.
};

// Thread-safe. Making one reads the footer. The arguments outlive it.
class KeySegment {
 public:
  KeySegment(const SegmentInfo& info, Store& store, BlockCache& cache);
  ~KeySegment();

  // Calls found(i, entry) for each of the probes' keys that the segment has.
  void Search(const KeyProbes& probes,
              absl::FunctionRef<void(size_t i, const KeyEntry& entry)> found) const;

  std::span<const KeyGroup> groups() const { return groups_; }
  // It bypasses the cache.
  DecodedKeyGroup ReadGroup(size_t group) const;

  // Reads all of the file, and checks that a search would find every entry.
  void Verify() const;

 private:
  // A key that has passed a filter, and the page that would have it.
  struct Candidate {
    uint32_t probe;
    uint32_t group;
    uint32_t first_row;
    Piece page;
  };

  std::shared_ptr<const char> ReadHead(size_t group) const;
  void PrefetchHeads(std::span<const uint64_t> hashes) const;
  std::vector<Candidate> Filter(const KeyProbes& probes) const;
  Candidate CandidateFor(size_t probe, uint64_t hash, size_t group, const char* head) const;
  // The candidates are all for this page.
  void SearchPage(const char* page, std::span<const Candidate> candidates, const KeyProbes& probes,
                  absl::FunctionRef<void(size_t, const KeyEntry&)> found) const;

  // What filtering needs of each group, in few cache lines.
  struct GroupFilter {
    uint64_t low;
    uint64_t high;
    HashSlots block_of;
  };

  const SegmentFile file_;
  const std::vector<KeyGroup> groups_;
  std::vector<GroupFilter> filters_;
  mutable std::vector<BlockCache::Slot> heads_;
};

// For one thread at a time.
class KeySegmentWriter {
 public:
  // About as many entries as suit one call of Add, for a caller that has the choice.
  static constexpr size_t kGroupEntries = 30'000;
  static constexpr size_t kGroupBytes = size_t{2} << 20;

  explicit KeySegmentWriter(NewFile& file);

  // The entries are sorted, their keys are distinct, and their hashes are above the earlier ones.
  void Add(std::span<const KeyEntry> entries, const Context& context);
  // It needs from 1 to kMaxSegmentRows entries. It neither closes the file nor names it.
  SegmentInfo Finish(uint64_t key_range, bool has_time);

 private:
  void Put(std::string_view bytes);

  NewFile& file_;
  std::vector<KeyGroup> groups_;
  SegmentInfo info_ = {.time = {kEndOfTime, kStartOfTime}};
};

}  // namespace quern::internal
