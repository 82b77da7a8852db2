// A Parquet file's footer and page headers, as far as Quern uses them. The numbers of the enums,
// and of the fields in metadata.cc, are those of parquet.thrift in the format's specification.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/memory_budget.h"

namespace quern::internal::parquet {

// At both ends of a file. Before the last one come the footer and its length in four bytes.
inline constexpr std::string_view kMagic = "PAR1";

enum class PhysicalType { kBoolean, kInt32, kInt64, kInt96, kFloat, kDouble, kBytes, kFixedBytes };
enum class Repetition { kRequired, kOptional, kRepeated };
enum class Codec { kNone, kSnappy, kGzip, kLzo, kBrotli, kLz4Hadoop, kZstd, kLz4 };
enum class PageType { kData, kIndex, kDictionary, kDataV2 };
enum class TimeUnit { kSeconds, kMillis, kMicros, kNanos };  // Seconds are Arrow's alone.
enum class ColumnOrder { kUnknown, kOfType, kIeee754 };

enum class Encoding {
  kPlain = 0,
  kPlainDictionary = 2,
  kRle = 3,
  kBitPacked = 4,
  kDeltaBinaryPacked = 5,
  kDeltaLengthBytes = 6,
  kDeltaBytes = 7,
  kRleDictionary = 8,
  kByteStreamSplit = 9,
};

enum class LogicalType {
  kDuration = -1,  // Not Parquet's own; see arrow_schema.h.
  kNone,
  kString,
  kMap,
  kList,
  kEnum,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kInterval,
  kInteger,
  kNull,
  kJson,
  kBson,
  kUuid,
  kFloat16,
  kVariant,
};

// What a field's bytes mean, from its logical type or else from its older "converted type".
struct Annotation {
  LogicalType type = LogicalType::kNone;
  TimeUnit unit = TimeUnit::kMicros;
  int bits = 0;
  bool is_signed = true;
  int precision = 0;
  int scale = 0;
};

// A schema is a tree of these, listed depth first.
struct SchemaElement {
  std::string name;
  Repetition repetition = Repetition::kRequired;
  size_t children = 0;
  std::optional<PhysicalType> physical;
  int fixed_bytes = 0;
  Annotation annotation;

  bool is_leaf() const { return children == 0 && physical.has_value(); }
};

// The bounds are plain values, but strings have no length before them.
struct Statistics {
  std::optional<std::string> least;
  std::optional<std::string> greatest;
  bool are_deprecated = false;  // The bounds come from signed comparisons, whatever the type.
  std::optional<int64_t> nulls;
};

// The pages of one leaf of the schema, in one row group.
struct ColumnChunk {
  PhysicalType physical = PhysicalType::kBoolean;
  Codec codec = Codec::kNone;
  uint64_t values = 0;  // With NULLs and empty lists.
  uint64_t uncompressed_bytes = 0;
  uint64_t compressed_bytes = 0;
  uint64_t data_offset = 0;
  uint64_t dictionary_offset = 0;  // 0 if it is not given.
  uint64_t data_pages = 0;         // Likewise.
  Statistics statistics;
  bool is_encrypted = false;
  bool is_in_other_file = false;
};

struct RowGroup {
  uint64_t rows = 0;
  std::vector<ColumnChunk> chunks;  // For each leaf.
};

struct Footer {
  std::vector<SchemaElement> schema;  // The first is the root.
  std::vector<RowGroup> groups;
  std::vector<ColumnOrder> orders;  // For each leaf, or empty.
  std::string created_by;
  std::string arrow_schema;
};

struct PageHeader {
  PageType type = PageType::kData;
  size_t uncompressed_bytes = 0;
  size_t compressed_bytes = 0;
  std::optional<uint32_t> checksum;
  size_t values = 0;
  Encoding encoding = Encoding::kPlain;
  // Of kData.
  Encoding definition_encoding = Encoding::kRle;
  Encoding repetition_encoding = Encoding::kRle;
  // Of kDataV2, whose levels are never compressed.
  size_t definition_bytes = 0;
  size_t repetition_bytes = 0;
  bool is_compressed = true;
};

// Both throw kCorrupt. The first adds the footer's size to `memory` as it goes, and the second
// removes the header from `bytes`.
Footer ParseFooter(std::string_view bytes, Reservation& memory);
PageHeader TakePageHeader(std::string_view& bytes);

// For files like Quern's own, whose pages are kData or kDictionary.
void WriteFooter(const Footer& footer, ByteWriter& out);
void WritePageHeader(const PageHeader& header, ByteWriter& out);

// The checksum of a page's stored bytes.
uint32_t PageChecksum(std::string_view bytes);

}  // namespace quern::internal::parquet
