#include "format/parquet/metadata.h"

#include <zlib.h>

#include <algorithm>

#include "format/parquet/thrift.h"

namespace quern::internal::parquet {
namespace {

constexpr int kBare = ThriftWriter::kBare;

constexpr Annotation IntegerOf(int bits, bool is_signed) {
  return {.type = LogicalType::kInteger, .bits = bits, .is_signed = is_signed};
}

// By the number of the converted type.
constexpr Annotation kConvertedTypes[] = {
    {LogicalType::kString},
    {LogicalType::kMap},
    {LogicalType::kMap},  // MAP_KEY_VALUE, which some writers put in the place of MAP.
    {LogicalType::kList},
    {LogicalType::kEnum},
    {LogicalType::kDecimal},
    {LogicalType::kDate},
    {LogicalType::kTime, TimeUnit::kMillis},
    {LogicalType::kTime, TimeUnit::kMicros},
    {LogicalType::kTimestamp, TimeUnit::kMillis},
    {LogicalType::kTimestamp, TimeUnit::kMicros},
    IntegerOf(8, false),
    IntegerOf(16, false),
    IntegerOf(32, false),
    IntegerOf(64, false),
    IntegerOf(8, true),
    IntegerOf(16, true),
    IntegerOf(32, true),
    IntegerOf(64, true),
    {LogicalType::kJson},
    {LogicalType::kBson},
    {LogicalType::kInterval},
};

bool HasTimeUnit(LogicalType type) {
  return type == LogicalType::kTime || type == LogicalType::kTimestamp;
}

// Nothing for a type that is newer than this code. Its values are read as they are stored.
std::optional<Annotation> ReadLogicalType(ThriftReader& in) {
  Annotation out;
  in.Struct([&](int tag) {
    if (tag < 1 || tag > static_cast<int>(LogicalType::kVariant)) return;
    out.type = static_cast<LogicalType>(tag);
    in.Struct([&](int id) {
      if (out.type == LogicalType::kDecimal && id == 1) out.scale = in.Int32();
      if (out.type == LogicalType::kDecimal && id == 2) out.precision = in.Int32();
      if (out.type == LogicalType::kInteger && id == 1) out.bits = in.Int32();
      if (out.type == LogicalType::kInteger && id == 2) out.is_signed = in.Bool();
      if (HasTimeUnit(out.type) && id == 2) out.unit = static_cast<TimeUnit>(in.UnionTag());
    });
  });
  return out.type == LogicalType::kNone ? std::nullopt : std::optional(out);
}

SchemaElement ReadSchemaElement(ThriftReader& in) {
  SchemaElement out;
  std::optional<Annotation> logical;
  std::optional<std::string_view> name;
  int scale = 0;
  int precision = 0;
  in.Struct([&](int id) {
    if (id == 1) out.physical = in.As<PhysicalType>();
    if (id == 2) out.fixed_bytes = in.Int32();
    if (id == 3) out.repetition = in.As<Repetition>();
    if (id == 4) name = in.Binary();
    if (id == 5) out.children = in.Size();
    if (id == 6) {
      const size_t converted = in.Int32();
      if (converted < std::size(kConvertedTypes)) out.annotation = kConvertedTypes[converted];
    }
    if (id == 7) scale = in.Int32();
    if (id == 8) precision = in.Int32();
    if (id == 10) logical = ReadLogicalType(in);
  });
  in.Expect(name.has_value(), "a column has no name");
  out.name = *name;
  out.annotation.scale = scale;
  out.annotation.precision = precision;
  if (logical) out.annotation = *logical;
  return out;
}

Statistics ReadStatistics(ThriftReader& in) {
  Statistics deprecated{.are_deprecated = true};
  Statistics current;
  in.Struct([&](int id) {
    if (id == 1) deprecated.greatest = in.Binary();
    if (id == 2) deprecated.least = in.Binary();
    if (id == 3) deprecated.nulls = current.nulls = in.Int64();
    if (id == 5) current.greatest = in.Binary();
    if (id == 6) current.least = in.Binary();
  });
  return current.least && current.greatest ? current : deprecated;
}

uint64_t CountDataPages(ThriftReader& in) {
  uint64_t pages = 0;
  in.List([&] {
    PageType type = PageType::kData;
    in.Struct([&](int id) {
      if (id == 1) type = in.As<PageType>();
      if (id == 3 && type != PageType::kDictionary) pages += in.Size();
    });
  });
  return pages;
}

ColumnChunk ReadColumnChunk(ThriftReader& in) {
  ColumnChunk out;
  bool has_pages = false;
  const auto read_metadata = [&](int id) {
    if (id == 1) out.physical = in.As<PhysicalType>();
    if (id == 4) out.codec = in.As<Codec>();
    if (id == 5) out.values = in.Size();
    if (id == 6) out.uncompressed_bytes = in.Size();
    if (id == 7) out.compressed_bytes = in.Size();
    if (id == 9) out.data_offset = in.Size();
    if (id == 11) out.dictionary_offset = std::max<int64_t>(in.Int64(), 0);
    if (id == 12) out.statistics = ReadStatistics(in);
    if (id == 13) out.data_pages = CountDataPages(in);
    has_pages |= id == 9;
  };
  in.Struct([&](int id) {
    if (id == 1) out.is_in_other_file = !in.Binary().empty();
    if (id == 3) in.Struct(read_metadata);
    if (id == 8) out.is_encrypted = true;
  });
  in.Expect(has_pages || out.is_encrypted, "a column chunk has no metadata");
  return out;
}

// A few bytes of a footer can make a large struct.
template <typename T>
void AddReserving(T item, std::vector<T>& items, Reservation& memory) {
  memory.Resize(memory.bytes() + 2 * sizeof(T), "the footer");
  items.push_back(std::move(item));
}

RowGroup ReadRowGroup(ThriftReader& in, Reservation& memory) {
  RowGroup out;
  bool has_rows = false;
  in.Struct([&](int id) {
    if (id == 1) in.List([&] { AddReserving(ReadColumnChunk(in), out.chunks, memory); });
    if (id == 3) out.rows = in.Size();
    has_rows |= id == 3;
  });
  in.Expect(has_rows, "a row group does not say how many rows it has");
  return out;
}

void ReadKeyValue(ThriftReader& in, Footer& footer) {
  std::string_view key;
  in.Struct([&](int id) {
    if (id == 1) key = in.Binary();
    if (id == 2 && key == "ARROW:schema") footer.arrow_schema = in.Binary();
  });
}

void WriteLogicalType(const Annotation& annotation, ThriftWriter& out) {
  out.Struct(static_cast<int>(annotation.type), [&] {
    if (annotation.type == LogicalType::kDecimal) {
      out.Int32(1, annotation.scale);
      out.Int32(2, annotation.precision);
    } else if (annotation.type == LogicalType::kInteger) {
      out.Byte(1, static_cast<int8_t>(annotation.bits));
      out.Bool(2, annotation.is_signed);
    } else if (HasTimeUnit(annotation.type)) {
      out.Bool(1, annotation.type == LogicalType::kTimestamp);  // Whether it is in UTC.
      out.Struct(2, [&] { out.EmptyStruct(static_cast<int>(annotation.unit)); });
    }
  });
}

void WriteSchemaElement(const SchemaElement& element, bool is_root, ThriftWriter& out) {
  const Annotation& annotation = element.annotation;
  const auto* converted = std::ranges::find_if(kConvertedTypes, [&](const Annotation& each) {
    return each.type == annotation.type && each.unit == annotation.unit &&
           each.bits == annotation.bits && each.is_signed == annotation.is_signed;
  });
  out.Struct(kBare, [&] {
    if (element.physical) out.Int32(1, *element.physical);
    if (element.physical == PhysicalType::kFixedBytes) out.Int32(2, element.fixed_bytes);
    if (!is_root) out.Int32(3, element.repetition);
    out.Binary(4, element.name);
    if (!element.is_leaf()) out.Int32(5, element.children);
    if (converted != std::end(kConvertedTypes)) out.Int32(6, converted - kConvertedTypes);
    if (annotation.type == LogicalType::kDecimal) {
      out.Int32(7, annotation.scale);
      out.Int32(8, annotation.precision);
    }
    if (annotation.type == LogicalType::kNone) return;
    out.Struct(10, [&] { WriteLogicalType(annotation, out); });
  });
}

using LeafPath = std::vector<std::string_view>;

// For each leaf, the names from below the root down to it.
std::vector<LeafPath> PathsOfLeaves(const std::vector<SchemaElement>& schema) {
  std::vector<LeafPath> paths;
  LeafPath path;
  std::vector<size_t> children_left;
  for (const SchemaElement& element : schema) {
    if (!children_left.empty()) --children_left.back();
    path.push_back(element.name);
    children_left.push_back(element.children);
    if (element.is_leaf()) paths.emplace_back(path.begin() + 1, path.end());
    for (; !path.empty() && children_left.back() == 0; path.pop_back()) children_left.pop_back();
  }
  return paths;
}

void WriteColumnMetadata(const ColumnChunk& chunk, const LeafPath& path, ThriftWriter& out) {
  constexpr Encoding kEncodings[] = {Encoding::kPlain, Encoding::kRle, Encoding::kRleDictionary};
  const bool has_dictionary = chunk.dictionary_offset != 0;
  const auto write_page_count = [&](PageType type, Encoding encoding, uint64_t count) {
    out.Struct(kBare, [&] {
      out.Int32(1, type);
      out.Int32(2, encoding);
      out.Int32(3, count);
    });
  };
  out.Int32(1, chunk.physical);
  out.List(2, ThriftType::kInt32, has_dictionary ? 3 : 2,
           [&](size_t i) { out.Int32(kBare, kEncodings[i]); });
  out.List(3, ThriftType::kBinary, path.size(), [&](size_t i) { out.Binary(kBare, path[i]); });
  out.Int32(4, chunk.codec);
  out.Int64(5, chunk.values);
  out.Int64(6, chunk.uncompressed_bytes);
  out.Int64(7, chunk.compressed_bytes);
  out.Int64(9, chunk.data_offset);
  if (has_dictionary) out.Int64(11, chunk.dictionary_offset);
  out.Struct(12, [&] {
    const Statistics& statistics = chunk.statistics;
    if (statistics.nulls) out.Int64(3, *statistics.nulls);
    if (statistics.greatest) out.Binary(5, *statistics.greatest);
    if (statistics.least) out.Binary(6, *statistics.least);
  });
  out.List(13, ThriftType::kStruct, has_dictionary ? 2 : 1, [&](size_t i) {
    if (i == 1) return write_page_count(PageType::kDictionary, Encoding::kPlain, 1);
    write_page_count(PageType::kData, has_dictionary ? Encoding::kRleDictionary : Encoding::kPlain,
                     chunk.data_pages);
  });
}

void WriteRowGroup(const RowGroup& group, const std::vector<LeafPath>& paths, ThriftWriter& out) {
  uint64_t bytes = 0;
  out.List(1, ThriftType::kStruct, group.chunks.size(), [&](size_t leaf) {
    bytes += group.chunks[leaf].uncompressed_bytes;
    out.Struct(kBare, [&] {
      out.Int64(2, 0);  // An offset that is required, but no longer used.
      out.Struct(3, [&] { WriteColumnMetadata(group.chunks[leaf], paths[leaf], out); });
    });
  });
  out.Int64(2, bytes);
  out.Int64(3, group.rows);
}

}  // namespace

Footer ParseFooter(std::string_view bytes, Reservation& memory) {
  ThriftReader in(bytes, "the footer");
  Footer out;
  bool has_groups = false;
  in.Struct([&](int id) {
    if (id == 2) in.List([&] { AddReserving(ReadSchemaElement(in), out.schema, memory); });
    if (id == 4) in.List([&] { AddReserving(ReadRowGroup(in, memory), out.groups, memory); });
    if (id == 5) in.List([&] { ReadKeyValue(in, out); });
    if (id == 6) out.created_by = in.Binary();
    if (id == 7) in.List([&] { out.orders.push_back(static_cast<ColumnOrder>(in.UnionTag())); });
    has_groups |= id == 4;
  });
  in.Expect(!out.schema.empty() && has_groups, "it lacks the schema or the row groups");
  return out;
}

PageHeader TakePageHeader(std::string_view& bytes) {
  ThriftReader in(bytes, "a page's header");
  PageHeader out;
  const auto read_data = [&](int id) {
    if (id == 1) out.values = in.Size();
    if (id == 2) out.encoding = in.As<Encoding>();
    if (id == 3) out.definition_encoding = in.As<Encoding>();
    if (id == 4) out.repetition_encoding = in.As<Encoding>();
  };
  const auto read_dictionary = [&](int id) {
    if (id == 1) out.values = in.Size();
    if (id == 2) out.encoding = in.As<Encoding>();
  };
  const auto read_data_v2 = [&](int id) {
    if (id == 1) out.values = in.Size();
    if (id == 4) out.encoding = in.As<Encoding>();
    if (id == 5) out.definition_bytes = in.Size();
    if (id == 6) out.repetition_bytes = in.Size();
    if (id == 7) out.is_compressed = in.Bool();
  };
  bool has_size = false;
  in.Struct([&](int id) {
    if (id == 1) out.type = in.As<PageType>();
    if (id == 2) out.uncompressed_bytes = in.Size();
    if (id == 3) out.compressed_bytes = in.Size();
    if (id == 4) out.checksum = in.Int32();
    if (id == 5) in.Struct(read_data);
    if (id == 7) in.Struct(read_dictionary);
    if (id == 8) in.Struct(read_data_v2);
    has_size |= id == 3;
  });
  in.Expect(has_size, "it has no size");
  in.Expect(std::max({out.values, out.uncompressed_bytes, out.compressed_bytes,
                      out.definition_bytes, out.repetition_bytes}) <= INT32_MAX,
            "a size is out of range");
  bytes.remove_prefix(bytes.size() - in.remaining());
  return out;
}

void WriteFooter(const Footer& footer, ByteWriter& bytes) {
  const std::vector<LeafPath> paths = PathsOfLeaves(footer.schema);
  uint64_t rows = 0;
  for (const RowGroup& group : footer.groups) rows += group.rows;
  ThriftWriter out(bytes);
  out.Struct(kBare, [&] {
    out.Int32(1, 1);  // The version.
    out.List(2, ThriftType::kStruct, footer.schema.size(),
             [&](size_t i) { WriteSchemaElement(footer.schema[i], i == 0, out); });
    out.Int64(3, rows);
    out.List(4, ThriftType::kStruct, footer.groups.size(), [&](size_t i) {
      out.Struct(kBare, [&] { WriteRowGroup(footer.groups[i], paths, out); });
    });
    out.Binary(6, footer.created_by);
    out.List(7, ThriftType::kStruct, footer.orders.size(), [&](size_t i) {
      out.Struct(kBare, [&] { out.EmptyStruct(static_cast<int>(footer.orders[i])); });
    });
  });
}

void WritePageHeader(const PageHeader& header, ByteWriter& bytes) {
  ThriftWriter out(bytes);
  out.Struct(kBare, [&] {
    out.Int32(1, header.type);
    out.Int32(2, header.uncompressed_bytes);
    out.Int32(3, header.compressed_bytes);
    if (header.checksum) out.Int32(4, *header.checksum);
    out.Struct(header.type == PageType::kDictionary ? 7 : 5, [&] {
      out.Int32(1, header.values);
      out.Int32(2, header.encoding);
      if (header.type == PageType::kDictionary) return;
      out.Int32(3, header.definition_encoding);
      out.Int32(4, header.repetition_encoding);
    });
  });
}

uint32_t PageChecksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace quern::internal::parquet
