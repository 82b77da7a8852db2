#include "segment/key_segment.h"

#include "base/error.h"

namespace quern::internal {
namespace {

std::vector<KeyGroup> ReadKeyGroups(const SegmentFile& file) {
  const SegmentInfo& info = file.info();
  const std::string footer =
      file.Read({info.file_bytes - info.footer_bytes, info.footer_bytes, info.footer_checksum});
  return ReadKeyFooter(ByteReader(footer, file.description()), info);
}

}  // namespace

KeyProbes::KeyProbes(std::span<const KeyEntry> keys)
    : keys(keys), hashes(keys.size()), filter_bits(keys.size()) {
  std::ranges::transform(keys, hashes.begin(), &KeyEntry::hash);
  std::ranges::transform(hashes, filter_bits.begin(), KeyFilterBlock::Of);
}

KeySegment::KeySegment(const SegmentInfo& info, Store& store, BlockCache& cache)
    : file_(info, store, cache), groups_(ReadKeyGroups(file_)), heads_(groups_.size()) {
  for (const KeyGroup& group : groups_) {
    filters_.push_back({group.low, group.high, {group.low, group.high, group.filter_blocks()}});
  }
}

KeySegment::~KeySegment() {
  for (BlockCache::Slot& slot : heads_) file_.cache().Forget(slot);
}

std::shared_ptr<const char> KeySegment::ReadHead(size_t group) const {
  return std::static_pointer_cast<const char>(file_.cache().Get(heads_[group], [&] {
    const Extent& head = groups_[group].head;
    const std::shared_ptr<void> bytes = file_.cache().slabs().Allocate(head.size);
    file_.Read({{file_.PieceOf(head)}}, static_cast<char*>(bytes.get()));
    return BlockCache::Loaded{bytes, SlabAllocator::Footprint(head.size)};
  }));
}

void KeySegment::PrefetchHeads(std::span<const uint64_t> hashes) const {
  std::vector<WantedPiece> wanted;
  for (size_t group = 0; group < groups_.size(); ++group) {
    const auto first = std::ranges::lower_bound(hashes, filters_[group].low);
    if (first == hashes.end() || *first > filters_[group].high) continue;
    if (!BlockCache::Holds(heads_[group])) wanted.push_back({file_.PieceOf(groups_[group].head)});
  }
  file_.store().Prefetch(wanted);
}

KeySegment::Candidate KeySegment::CandidateFor(size_t probe, uint64_t hash, size_t group,
                                               const char* head) const {
  const KeyGroup& of = groups_[group];
  const size_t page = HashSlots(of.low, of.high, of.page_count())(hash);
  const char* const listed = head + of.filter_bytes() + page * sizeof(KeyPage);
  const auto self = LoadUnaligned<KeyPage>(listed);
  const KeyPage before = page > 0 ? LoadUnaligned<KeyPage>(listed - sizeof(KeyPage)) : KeyPage{};
  ByteReader({}, file_.description())
      .Expect(before.end_byte <= self.end_byte && self.end_byte <= of.pages.size &&
                  before.end_row <= of.entries,
              "a page is impossible");
  return {static_cast<uint32_t>(probe),
          static_cast<uint32_t>(group),
          of.first_row + before.end_row,
          {file_.info().file, of.pages.offset + before.end_byte, self.end_byte - before.end_byte,
           self.checksum}};
}

// The filters of a large index are far larger than the processor's cache. So the blocks for a wave
// of keys are all located before the first is tested, which lets their misses overlap.
std::vector<KeySegment::Candidate> KeySegment::Filter(const KeyProbes& probes) const {
  constexpr size_t kWaveKeys = 1024;
  constexpr size_t kWaveGroups = 32;
  constexpr size_t kFetchAhead = 32;
  static constexpr KeyFilterBlock kBetweenGroups = {};
  struct OpenGroup {
    size_t group;
    size_t end_probe;
    std::shared_ptr<const char> head;
  };
  const std::span<const uint64_t> hashes = probes.hashes;
  size_t probe = std::ranges::lower_bound(hashes, filters_.front().low) - hashes.begin();
  const size_t end = std::ranges::upper_bound(hashes, filters_.back().high) - hashes.begin();
  std::vector<Candidate> candidates;
  if (probe >= end) return candidates;
  if (file_.store().is_remote()) PrefetchHeads(hashes);

  size_t group =
      std::ranges::lower_bound(filters_, hashes[probe], {}, &GroupFilter::high) - filters_.begin();
  std::vector<OpenGroup> open;
  std::array<const KeyFilterBlock*, kWaveKeys + kFetchAhead> blocks;
  for (size_t first = probe; first < end; first = probe, open.clear()) {
    const size_t wave_end = std::min(end, first + kWaveKeys);
    while (probe < wave_end && open.size() < kWaveGroups) {
      while (hashes[probe] > filters_[group].high) ++group;
      std::shared_ptr<const char> head = ReadHead(group);
      const auto* const filter = reinterpret_cast<const KeyFilterBlock*>(head.get());
      const auto [low, high, block_of] = filters_[group];
      for (; probe < wave_end && hashes[probe] <= high; ++probe) {
        blocks[probe - first] =
            hashes[probe] < low ? &kBetweenGroups : filter + block_of(hashes[probe]);
      }
      open.push_back({group, probe, std::move(head)});
    }
    const size_t count = probe - first;
    std::fill_n(&blocks[count], kFetchAhead, &kBetweenGroups);
    for (size_t i = 0; i < kFetchAhead; ++i) __builtin_prefetch(blocks[i]);
    const KeyFilterBlock* const bits = &probes.filter_bits[first];
    auto of = open.begin();
    for (size_t i = 0; i < count; ++i) {
      __builtin_prefetch(blocks[i + kFetchAhead]);
      if (!blocks[i]->Includes(bits[i])) [[likely]]
        continue;
      while (of->end_probe <= first + i) ++of;
      candidates.push_back(CandidateFor(first + i, hashes[first + i], of->group, of->head.get()));
    }
  }
  return candidates;
}

void KeySegment::SearchPage(const char* page, std::span<const Candidate> candidates,
                            const KeyProbes& probes,
                            absl::FunctionRef<void(size_t, const KeyEntry&)> found) const {
  const KeyGroup& group = groups_[candidates.front().group];
  // The page is in the order of the keys, so each search starts where the last one succeeded.
  ByteReader rest({page, candidates.front().page.size}, file_.description());
  uint32_t first_row = candidates.front().first_row;
  for (const Candidate& candidate : candidates) {
    const KeyEntry& wanted = probes.keys[candidate.probe];
    ByteReader in = rest;
    for (uint32_t row = first_row; in.remaining() > 0; ++row) {
      const ByteReader at_entry = in;
      KeyEntry entry = group.ReadEntry(in);
      // The last byte tells most keys apart without a call of memcmp.
      if (entry.size != wanted.size ||
          (entry.size > 0 && entry.key().back() != wanted.key().back()) ||
          entry.key() != wanted.key()) {
        continue;
      }
      entry.hash = wanted.hash;
      entry.row = first_row = row;
      rest = at_entry;
      found(candidate.probe, entry);
      break;
    }
  }
}

void KeySegment::Search(const KeyProbes& probes,
                        absl::FunctionRef<void(size_t, const KeyEntry&)> found) const {
  std::vector<Candidate> candidates = Filter(probes);
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.page.size == 0; });
  if (candidates.empty()) return;
  std::vector<Piece> pages;
  for (const Candidate& candidate : candidates) {
    if (pages.empty() || pages.back().offset != candidate.page.offset) {
      pages.push_back(candidate.page);
    }
  }
  if (file_.store().is_remote()) {
    std::vector<WantedPiece> wanted;
    for (const Piece& page : pages) wanted.push_back({page});
    file_.store().Prefetch(wanted);
  }

  const auto open_file = file_.KeepOpen();
  std::string bytes;
  auto next = candidates.begin();
  for (size_t first = 0, end = 0; first < pages.size(); first = end) {
    // Neighbours are read at once. A head lies between two groups, which bounds such a run.
    const uint64_t start = pages[first].offset;
    uint64_t size = 0;
    for (; end < pages.size() && pages[end].offset == start + size; ++end) size += pages[end].size;
    bytes.resize(std::max(bytes.size(), size + KeyGroup::kPadding));
    const std::span<const Piece> run = std::span(pages).subspan(first, end - first);
    file_.Read(run, bytes.data());
    for (const Piece& page : run) {
      const auto after = std::find_if(next, candidates.end(), [&](const Candidate& candidate) {
        return candidate.page.offset != page.offset;
      });
      SearchPage(&bytes[page.offset - start], {std::exchange(next, after), after}, probes, found);
    }
  }
}

DecodedKeyGroup KeySegment::ReadGroup(size_t group) const {
  const KeyGroup& of = groups_[group];
  const auto bytes = std::make_shared<std::string>(of.pages.size + KeyGroup::kPadding, '\0');
  file_.Read({{file_.PieceOf(of.pages)}}, bytes->data());
  ByteReader in({bytes->data(), of.pages.size}, file_.description());
  DecodedKeyGroup decoded = {{}, bytes};
  decoded.entries.reserve(of.entries);
  for (uint32_t row = 0; row < of.entries; ++row) {
    KeyEntry& entry = decoded.entries.emplace_back(of.ReadEntry(in));
    entry.hash = HashOfKey(entry.key());
    entry.row = of.first_row + row;
  }
  in.Expect(in.remaining() == 0, "a group has bytes left over");
  return decoded;
}

// Encoding is deterministic, so a sound group is just what its entries encode to.
void KeySegment::Verify() const {
  const auto open_file = file_.KeepOpen();
  const std::string header = KeySegmentHeader();
  file_.Read({.size = header.size(), .checksum = Checksum(header)});
  const ByteReader checks({}, file_.description());
  for (size_t i = 0; i < groups_.size(); ++i) {
    const DecodedKeyGroup decoded = ReadGroup(i);
    checks.Expect(std::ranges::is_sorted(decoded.entries, {}, &KeyEntry::hash),
                  "its keys are out of order");
    const EncodedKeyGroup again = EncodeKeyGroup(decoded.entries);
    checks.Expect(again.bytes.starts_with(file_.Read(groups_[i].head)) &&
                      again.group.low == groups_[i].low && again.group.high == groups_[i].high,
                  "a filter or a directory does not match its keys");
  }
}

}  // namespace quern::internal
