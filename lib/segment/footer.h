// What a segment's footer says of its columns. docs/segment-format.md has the bytes.
#pragma once

#include <algorithm>
#include <vector>

#include "segment/coding.h"
#include "segment/segment_info.h"
#include "simd/packed_codes.h"

namespace quern::internal {

inline constexpr uint32_t kSegmentVersion = 2;

// The rows of a block. A row's position in its block fits in 16 bits.
inline constexpr size_t kBlockRows = 65536;

// Some of an extent's pages, a bit for each.
using PageSet = uint64_t;
inline constexpr size_t kMostPages = 64;

// A stretch of the file. It can be read whole, under its own checksum, or a page at a time, under
// those of its column's page table.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;
  uint8_t pages = 1;
  uint32_t first_page = 0;  // In the page table, which lists only extents of several pages.

  PageSet all_pages() const { return simd::LowBits(pages); }
};

// An entry of a page table, as it is stored.
struct [[gnu::packed]] PageEntry {
  uint32_t end;  // From the start of its extent.
  uint64_t checksum;
};

// How a block's codes are stored. These numbers are stored: add to the end only.
enum class Encoding : uint8_t { kPacked, kRuns, kPatched, kDelta, kAlp, kVersion1 = 255 };

// A block holds each row's code minus `low`.
struct BlockStats {
  // The least and greatest code of a value. Both are the NULL code if the block has only NULLs.
  uint64_t low = 0;
  uint64_t high = 0;
  uint64_t top = 0;  // The NULL code if it has any NULL, else `high`.
  // The rest is for a block that is not constant.
  Encoding encoding = Encoding::kPacked;
  uint8_t page_shift = 16;  // A page has 2^page_shift rows.
  Extent extent;

  bool is_constant() const { return low == top; }
  uint64_t span() const { return top - low; }
  size_t width() const { return simd::UnpackedWidth(simd::PackedBits(span())); }
  // The bits that a row takes in memory. Encodings other than kPacked decode to a plain array.
  int bits() const {
    return encoding == Encoding::kPacked ? simd::PackedBits(span()) : 8 * static_cast<int>(width());
  }
};

// How a dictionary's pages are stored. These numbers are stored: add to the end only.
enum class Compression : uint8_t { kNone, kFsst, kZstd, kVersion1 = 255 };

// Consecutive entries of a dictionary, which its pages share evenly.
struct DictionaryChunk {
  uint32_t first = 0;  // The first entry's code.
  uint32_t entries = 0;
  uint64_t bytes = 0;  // Of the entries, decompressed.
  Extent extent;

  size_t entries_per_page() const { return CeilDiv(entries, extent.pages); }
};

struct DictionaryFooter {
  Compression compression = Compression::kNone;
  std::string symbols;  // For kFsst.
  std::vector<DictionaryChunk> chunks;
};

// See skip_index.h. A column without one has no buckets.
struct SkipIndexFooter {
  uint64_t buckets = 0;
  uint8_t part_shift = 16;  // If its parts are rows, each has 2^part_shift.
  std::vector<Extent> extents;
};

// Columns from this id on belong to the segment alone: each is derived from another column.
inline constexpr ColumnId kFirstPathColumn = 0x8000'0000;

// In place of a JSON path, for the lengths of a column of strings.
inline constexpr std::string_view kLengthPath = "length";

struct PathOrigin {
  ColumnId column = 0;
  std::string path;
};

struct ColumnFooter {
  ColumnId id = 0;
  Type type;
  PathOrigin origin;
  Coding coding;
  uint64_t offset = 0;  // Of its first extent. The others follow in the order of these members.
  DictionaryFooter dictionary;
  SkipIndexFooter skip_index;
  std::vector<BlockStats> blocks;
  Extent page_table;

  bool has_nulls() const {
    return std::any_of(blocks.begin(), blocks.end(),
                       [&](const BlockStats& block) { return block.top == coding.null_code; });
  }
};

// The file is this header, the extents of each column in turn, and the footer, which starts with
// the header again.
std::string SegmentHeader(uint32_t version = kSegmentVersion);
// Returns the version. Throws if that is newer than this Quern's.
uint32_t ReadSegmentHeader(ByteReader& in, std::string_view file);

// Of the extents, the offsets and first pages are not written; reading works them out.
std::string WriteFooter(std::span<const ColumnFooter> columns);

// A column's part of the footer. It is parsed only once a query needs the column.
struct ColumnDescription {
  ColumnId id;
  std::string_view bytes;
};
// `in` is just after the footer's header.
std::vector<ColumnDescription> ListColumns(ByteReader& in);
ColumnFooter ReadColumnFooter(const ColumnDescription& description, const SegmentInfo& info,
                              std::string_view file);

// The fields that every version has: those from `type` to `coding`, and a block's three codes.
ColumnFooter ReadColumnHead(ColumnId id, ByteReader& in);
BlockStats ReadBlockCodes(const Coding& coding, ByteReader& in);
// Reads the size and checksum of an extent that starts at `offset`, and moves that past it.
Extent ReadExtent(ByteReader& in, const SegmentInfo& info, uint64_t& offset);

}  // namespace quern::internal
