#include "segment/skip_index.h"

namespace quern::internal {
namespace {

size_t BucketOfHash(uint64_t hash, size_t buckets) { return (hash >> 32) * buckets >> 32; }

// Five fields of six bits each name a bit.
uint64_t BitsOfHash(uint64_t hash) {
  const auto bit = [hash](int field) { return uint64_t{1} << (hash >> (2 + 6 * field) & 63); };
  return bit(0) | bit(1) | bit(2) | bit(3) | bit(4);
}

size_t BucketsPerPage(size_t parts) {
  constexpr size_t kPageWords = 512;
  return CeilDiv(kPageWords, parts);
}

}  // namespace

SkipIndexBuilder::SkipIndexBuilder(size_t parts, size_t bits, uint8_t part_shift)
    : parts_(parts), buckets_(1 + bits / 64), part_shift_(part_shift), words_(parts * buckets_) {}

void SkipIndexBuilder::Add(size_t part, std::span<const uint64_t> hashes) {
  uint64_t* const words = &words_[part * buckets_];
  const size_t buckets = buckets_;
  for (const uint64_t hash : hashes) words[BucketOfHash(hash, buckets)] |= BitsOfHash(hash);
}

SkipIndexFooter SkipIndexBuilder::Finish(absl::FunctionRef<Extent(PagedBytes)> add) const {
  SkipIndexFooter footer = {buckets_, part_shift_};
  const size_t per_page = BucketsPerPage(parts_);
  for (size_t first = 0; first < buckets_; first += kMostPages * per_page) {
    const size_t end = std::min(buckets_, first + kMostPages * per_page);
    PagedBytes extent;
    ByteWriter out;
    for (size_t bucket = first; bucket < end; ++bucket) {
      for (size_t part = 0; part < parts_; ++part) out.Fixed(words_[part * buckets_ + bucket]);
      if ((bucket + 1) % per_page == 0 || bucket + 1 == end) extent.page_ends.push_back(out.size());
    }
    extent.bytes = out.bytes();
    footer.extents.push_back(add(std::move(extent)));
  }
  return footer;
}

SkipIndex::SkipIndex(const SkipIndexFooter& footer, size_t parts, const PageReader& pages)
    : footer_(footer), parts_(parts), pages_(pages), slots_(footer.extents.size()) {
  const ByteReader check({}, pages.file().description());
  check.Expect(parts > 0, "a skip index has no parts");
  uint64_t left = footer.buckets;
  for (const Extent& extent : footer.extents) {
    const size_t buckets = std::min<uint64_t>(left, kMostPages * BucketsPerPage(parts));
    check.Expect(extent.size == buckets * parts * sizeof(uint64_t) &&
                     extent.pages == CeilDiv(buckets, BucketsPerPage(parts)),
                 "a skip index has the wrong size");
    left -= buckets;
  }
  check.Expect(left == 0, "a skip index has the wrong size");
}

SkipIndex::~SkipIndex() {
  for (BlockCache::Slot& slot : slots_) pages_.file().cache().Forget(slot);
}

SkipIndex::Place SkipIndex::PlaceOf(uint64_t hash) const {
  const size_t per_page = BucketsPerPage(parts_);
  const size_t bucket = BucketOfHash(hash, footer_.buckets);
  const size_t within = bucket % (kMostPages * per_page);
  return {bucket / (kMostPages * per_page), PageSet{1} << within / per_page,
          within * parts_ * sizeof(uint64_t)};
}

std::vector<bool> SkipIndex::Search(std::span<const uint64_t> hashes) const {
  BlockCache& cache = pages_.file().cache();
  if (pages_.file().store().is_remote()) {
    WantedPieces pieces;
    WantSearch(hashes, pieces);
    pages_.FetchMissing(std::move(pieces));
  }
  std::vector<bool> may_hold(parts_);
  std::shared_ptr<const ReadableFile> open_file;
  for (const uint64_t hash : hashes) {
    const Place place = PlaceOf(hash);
    const Extent& extent = footer_.extents[place.extent];
    const auto read = [&](std::shared_ptr<void> memory, PageSet pages) {
      pages_.Read(extent, pages, static_cast<char*>(memory.get()));
      return BlockCache::Loaded{memory, SlabAllocator::Footprint(extent.size)};
    };
    std::shared_ptr<const void> bytes = cache.Find(slots_[place.extent]);
    if (bytes == nullptr) {
      open_file = pages_.file().KeepOpen();
      const PageSet pages = pages_.Widen(extent, place.page);
      const auto keep = [&] {
        return read(cache.slabs().Allocate(extent.size), extent.all_pages());
      };
      bytes = pages_.ShouldAdmit(slots_[place.extent], extent, pages, extent.size)
                  ? cache.Get(slots_[place.extent], keep)
                  : read(cache.BorrowBuffer(extent.size), pages).value;
    }
    const char* words = static_cast<const char*>(bytes.get()) + place.offset;
    const uint64_t bits = BitsOfHash(hash);
    for (size_t part = 0; part < parts_; ++part) {
      if ((~LoadUnaligned<uint64_t>(words + part * sizeof(uint64_t)) & bits) == 0) {
        may_hold[part] = true;
      }
    }
  }
  return may_hold;
}

void SkipIndex::WantSearch(std::span<const uint64_t> hashes, WantedPieces& pieces) const {
  for (const uint64_t hash : hashes) {
    const Place place = PlaceOf(hash);
    const Extent& extent = footer_.extents[place.extent];
    pages_.WantPages(extent, pages_.Widen(extent, place.page),
                     BlockCache::Holds(slots_[place.extent]), pieces);
  }
}

void SkipIndex::Verify() const {
  for (const Extent& extent : footer_.extents) pages_.Verify(extent);
}

}  // namespace quern::internal
