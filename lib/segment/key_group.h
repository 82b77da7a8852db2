// A group: some tens of thousands of consecutive entries of a key segment. docs/segment-format.md
// has the bytes.
//
// Its *head* is a Bloom filter and a directory of pages, and is meant to stay in the cache. Its
// pages are read one at a time, and only for a key that passes the filter. A hash tells its own
// block of the filter and its own page, so neither hashes nor separators are stored.
#pragma once

#include <array>

#include "base/integer.h"
#include "segment/footer.h"
#include "segment/key_entry.h"

namespace quern::internal {

// A block of a split block Bloom filter, or the bits that one key sets in its block.
struct KeyFilterBlock {
  static KeyFilterBlock Of(uint64_t hash) {
    const uint64_t mixed = hash * 0x9E37'79B9'7F4A'7C15;
    const auto word = [&](int shift) {
      return uint64_t{1} << (mixed >> shift & 63) | uint64_t{1} << (mixed >> (shift + 6) & 63);
    };
    return {{word(16), word(28), word(40), word(52)}};
  }

  // Not a loop, which compilers vectorize by way of the stack, at several times the cost.
  void Add(const KeyFilterBlock& key) {
    words = {words[0] | key.words[0], words[1] | key.words[1], words[2] | key.words[2],
             words[3] | key.words[3]};
  }

  bool Includes(const KeyFilterBlock& key) const {
    return ((key.words[0] & ~words[0]) | (key.words[1] & ~words[1]) | (key.words[2] & ~words[2]) |
            (key.words[3] & ~words[3])) == 0;
  }

  std::array<uint64_t, 4> words;
};

// An entry of a directory, as it is stored. The ends count from the start of the group.
struct KeyPage {
  uint32_t end_byte;
  uint32_t end_row;
  uint64_t checksum;
};

// How a group stores its times, or its versions: as (number - base) / step, in `width` bytes.
struct KeyNumbers {
  // Up to 8 bytes are read, whatever the width.
  int64_t At(const char* bytes) const {
    if (width == 0) return base;
    const uint64_t code = LoadUnaligned<uint64_t>(bytes) & simd::LowBits(8 * width);
    return static_cast<int64_t>(base + step * code);
  }

  int64_t base = 0;
  uint64_t step = 1;
  uint8_t width = 0;
};

// What the footer says of a group.
struct KeyGroup {
  // Buffers of pages have this many bytes to spare at their end, for KeyNumbers.
  static constexpr size_t kPadding = 8;

  size_t filter_blocks() const { return CeilDiv(entries, 16); }
  size_t page_count() const { return CeilDiv(entries, 64); }
  size_t filter_bytes() const { return filter_blocks() * sizeof(KeyFilterBlock); }
  size_t head_bytes() const { return filter_bytes() + page_count() * sizeof(KeyPage); }

  // Takes the next entry off some pages, but for its hash and its row.
  KeyEntry ReadEntry(ByteReader& in) const {
    const std::string_view key = key_bytes > 0 ? in.Raw(key_bytes) : in.Text();
    const char* numbers = in.Raw(times.width + versions.width).data();
    return {0,
            times.At(numbers),
            versions.At(numbers + times.width),
            key.data(),
            static_cast<uint32_t>(key.size()),
            0};
  }

  uint64_t low = 0;  // The hashes of its first entry and its last.
  uint64_t high = 0;
  uint32_t entries = 0;
  uint32_t key_bytes = 0;  // 0 if each key comes after its length.
  KeyNumbers times;
  KeyNumbers versions;
  // Of these, only the checksums and the size of the pages are stored.
  uint32_t first_row = 0;
  Extent head;
  Extent pages;
};

struct EncodedKeyGroup {
  KeyGroup group;
  std::string bytes;  // The head, and then the pages.
  TimeSpan time;
};

// There is at least one entry. They are sorted, and their keys are distinct.
EncodedKeyGroup EncodeKeyGroup(std::span<const KeyEntry> entries);

// The file is this header, the groups, and the footer.
std::string KeySegmentHeader();
std::string WriteKeyFooter(std::span<const KeyGroup> groups);
std::vector<KeyGroup> ReadKeyFooter(ByteReader in, const SegmentInfo& info);

}  // namespace quern::internal
