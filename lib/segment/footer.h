// What a segment's footer says of its columns. docs/segment-format.md has the bytes.
//
// In a segment every value is a code: a number that orders as the values do. So one set of kernels
// filters and groups all types, and a predicate on values is a range of codes.
#pragma once

#include <algorithm>
#include <vector>

#include "segment/segment_info.h"

namespace quern::internal {

// So that a row's position in its block is 16 bits.
inline constexpr size_t kBlockRows = 65536;

// How a column's codes stand for its values. But for a dictionary, a code gives the number
// base + step * code, and the kind says what that means.
struct Coding {
  // These numbers are stored: add to the end only.
  enum class Kind : uint8_t {
    kInteger,     // The value itself.
    kScaled,      // A double: the number over 10^exponent.
    kFloatBits,   // A double's OrderedBits.
    kDictionary,  // A position among the sorted distinct values.
  };
  static constexpr int kLargestExponent = 9;

  Kind kind = Kind::kInteger;
  int64_t base = 0;
  uint64_t step = 1;
  uint8_t exponent = 0;
  uint64_t null_code = 0;  // The values have the codes below it.

  int64_t NumberOf(uint64_t code) const { return static_cast<int64_t>(base + step * code); }
  double divisor() const;
};

// A checksummed stretch of the file.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;
};

struct BlockStats {
  // The least and greatest code of a value. Both are the NULL code if the block has only NULLs.
  uint64_t low = 0;
  uint64_t high = 0;
  uint64_t top = 0;  // The NULL code if it has any NULL, else `high`.
  Extent extent;     // Empty if it is constant.

  bool is_constant() const { return low == top; }
  // A block holds code - low, in this many bytes.
  size_t width() const {
    const uint64_t span = top - low;
    return span <= 0xFF ? 1 : span <= 0xFFFF ? 2 : span <= 0xFFFF'FFFF ? 4 : 8;
  }
};

// Columns from this id on belong to the segment alone: each repeats one path of a JSON column.
inline constexpr ColumnId kFirstPathColumn = 0x8000'0000;

struct PathOrigin {
  ColumnId column = 0;
  std::string path;
};

struct ColumnFooter {
  ColumnId id = 0;
  Type type;
  PathOrigin origin;
  Coding coding;
  Extent dictionary;
  // Empty, or a Roaring bitmap that has block * (null_code + 1) + code for each code in each block.
  Extent block_index;
  std::vector<BlockStats> blocks;

  bool has_nulls() const {
    return std::any_of(blocks.begin(), blocks.end(),
                       [&](const BlockStats& block) { return block.top == coding.null_code; });
  }
};

// The file is this header, the extents of each column in turn, and the footer.
std::string SegmentHeader();
// Throws unless `header` is SegmentHeader().
void CheckSegmentHeader(ByteReader& header, std::string_view file);

// Of the extents only sizes and checksums are written; reading works out the offsets.
std::string WriteFooter(std::span<const ColumnFooter> columns);
std::vector<ColumnFooter> ReadFooter(std::string_view bytes, const SegmentInfo& info,
                                     std::string_view file);

}  // namespace quern::internal
