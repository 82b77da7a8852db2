// Bloom filters that tell which parts of a column may hold a key: which rows a code or, for an
// unsorted dictionary, which chunks a value.
//
// Each part has a filter of as many 64-bit words as there are buckets, and a key sets some bits of
// one word. The words are stored bucket by bucket, so one page answers for all parts.
#pragma once

#include "segment/encoding/block_encoding.h"
#include "segment/page_reader.h"

namespace quern::internal {

// The keys' hashes are stored, so these never change.
inline uint64_t SkipHashOfCode(uint64_t code) {
  code = (code ^ code >> 32) * 0x9E37'79B9'7F4A'7C15;
  return (code ^ code >> 32) * 0xD6E8'FEB8'6659'FD93;
}
inline uint64_t SkipHashOfEntry(std::string_view bytes) { return Checksum(bytes); }

class SkipIndexBuilder {
 public:
  // Each part's filter has about `bits`.
  SkipIndexBuilder(size_t parts, size_t bits, uint8_t part_shift = 16);

  void Add(size_t part, std::span<const uint64_t> hashes);
  // `add` is given each extent's pages in turn, and places them.
  SkipIndexFooter Finish(absl::FunctionRef<Extent(PagedBytes)> add) const;

 private:
  const size_t parts_;
  const size_t buckets_;
  const uint8_t part_shift_;
  std::vector<uint64_t> words_;  // Part by part, so that those being set stay in the cache.
};

// Thread-safe.
class SkipIndex {
 public:
  // `footer` has buckets. It and `pages` outlive the index.
  SkipIndex(const SkipIndexFooter& footer, size_t parts, const PageReader& pages);
  ~SkipIndex();

  // If its parts are rows.
  size_t part_rows() const { return size_t{1} << footer_.part_shift; }

  // For each part, whether it may hold a key with one of these hashes.
  std::vector<bool> Search(std::span<const uint64_t> hashes) const;
  // For Store::Prefetch.
  void WantSearch(std::span<const uint64_t> hashes, WantedPieces& pieces) const;

  void Verify() const;

 private:
  struct Place {
    size_t extent;
    PageSet page;
    size_t offset;  // In the extent.
  };

  Place PlaceOf(uint64_t hash) const;

  const SkipIndexFooter& footer_;
  const size_t parts_;
  const PageReader& pages_;
  mutable std::vector<BlockCache::Slot> slots_;
};

}  // namespace quern::internal
