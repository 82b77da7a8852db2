#include "format/parquet/column_writer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "column/key_table.h"
#include "column/list.h"
#include "format/parquet/codecs.h"
#include "format/parquet/integer_encodings.h"

namespace quern::internal::parquet {
namespace {

// A page ends at the first row after either limit.
constexpr size_t kPageEntries = 1 << 15;
constexpr size_t kPageBytes = 1 << 20;
constexpr size_t kMostDictionaryBytes = 1 << 20;
constexpr size_t kLongestBound = 256;

// Each list adds two levels: one if it is not NULL, and another if it is not empty. A value that is
// not NULL adds the last.
int DefinitionOfValue(int list_depth) { return 2 * list_depth + 1; }

Type InnermostOf(Type type) {
  return type.id() == TypeId::kList ? InnermostOf(type.element()) : type;
}

void WritePlain(const LeafType& leaf, const Vector& stored, ByteWriter& out) {
  if (stored.type() == TypeId::kBlob) {
    for (const std::string_view value :
         std::span(stored.values<std::string_view>(), stored.size())) {
      if (leaf.width == 0) out.Fixed<uint32_t>(value.size());
      out.Raw(value);
    }
    return;
  }
  const std::span values(stored.values<int64_t>(), stored.size());
  if (leaf.physical == PhysicalType::kBoolean) {
    std::string bits(CeilDiv(values.size(), 8), 0);
    for (size_t i = 0; i < values.size(); ++i) bits[i / 8] |= static_cast<char>(values[i] << i % 8);
    out.Raw(bits);
  } else if (leaf.width == sizeof(int32_t)) {
    for (const int64_t value : values) out.Fixed(static_cast<int32_t>(value));
  } else {
    for (const int64_t value : values) out.Fixed(value);
  }
}

void WriteLevels(std::span<const uint8_t> levels, uint8_t greatest, ByteWriter& out) {
  ByteWriter runs;
  EncodeHybrid(levels, static_cast<int>(std::bit_width(greatest)), runs);
  out.Fixed<uint32_t>(runs.size());
  out.Raw(runs.bytes());
}

// A column with NaN gets no bounds, since readers differ on where that sorts.
template <typename T>
void AddBounds(const LeafType& leaf, const Vector& values, Statistics& statistics) {
  const std::span all(values.values<T>(), values.size());
  if (all.empty()) return;
  auto [least, greatest] = std::ranges::minmax(all, Less<T>);
  if constexpr (std::is_same_v<T, double>) {
    if (std::isnan(greatest)) return;
    if (least == 0) least = -0.0;
    if (greatest == 0) greatest = 0.0;
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    if (std::max(least.size(), greatest.size()) > kLongestBound) return;
  }
  const auto plain = [&](T bound) {
    ByteWriter out;
    WritePlain(leaf, ToStored(Vector::Constant(Datum::Of(leaf.type, bound), 1).Flatten()), out);
    return out.bytes().substr(leaf.physical == PhysicalType::kBytes ? sizeof(uint32_t) : 0);
  };
  statistics.least = plain(least);
  statistics.greatest = plain(greatest);
}

struct CodedValues {
  Vector dictionary;
  std::vector<uint32_t> codes;
};

// Nothing if a dictionary would be large, or would not halve the number of values.
std::optional<CodedValues> TryDictionary(const Vector& stored) {
  const Type type = stored.type();
  KeyTable table({&type, 1}, KeyTable::Strings::kBorrowed);
  std::vector<uint32_t> codes(stored.size());
  for (size_t first = 0; first < stored.size(); first += kBatchRows) {
    const Vector part = stored.Slice(first, std::min(kBatchRows, stored.size() - first));
    table.Insert({&part, 1}, HashKeys({&part, 1}).data(), &codes[first]);
    if (table.size() > stored.size() / 2) return std::nullopt;
  }
  Vector dictionary = table.Keys()[0];
  if (codes.empty() || dictionary.Bytes() > kMostDictionaryBytes) return std::nullopt;
  return CodedValues{std::move(dictionary), std::move(codes)};
}

void AddPage(PageHeader header, std::string_view bytes, Compressor& compressor,
             EncodedChunk& chunk) {
  constexpr size_t kLargestPage = 2'000'000'000;
  if (bytes.size() > kLargestPage) Fail(ErrorCode::kLimit, "a value is too large for Parquet");
  const std::string_view compressed = compressor.Compress(bytes);
  header.uncompressed_bytes = bytes.size();
  header.compressed_bytes = compressed.size();
  header.checksum = PageChecksum(compressed);
  ByteWriter out;
  WritePageHeader(header, out);
  chunk.bytes += out.bytes();
  chunk.bytes += compressed;
  chunk.metadata.uncompressed_bytes += out.size() + bytes.size();
  chunk.metadata.compressed_bytes = chunk.bytes.size();
}

}  // namespace

ColumnWriter::ColumnWriter(const Field& field)
    : name_(field.name), leaf_type_(InnermostOf(field.type)), values_(leaf_type_) {
  for (Type type = field.type; type != leaf_type_; type = type.element()) ++list_depth_;
}

void ColumnWriter::AddToSchema(std::vector<SchemaElement>& schema) const {
  const size_t first = schema.size();
  for (int depth = 0; depth < list_depth_; ++depth) {
    schema.push_back({.name = "element",
                      .repetition = Repetition::kOptional,
                      .children = 1,
                      .annotation = {LogicalType::kList}});
    schema.push_back({.name = "list", .repetition = Repetition::kRepeated, .children = 1});
  }
  schema.emplace_back(LeafElementFor(leaf_type_)).name = "element";
  schema[first].name = name_;
}

void ColumnWriter::AddLevels(int repetition, int definition) {
  repetitions_.push_back(repetition);
  definitions_.push_back(definition);
}

// `depth` counts the lists around this one. `repetition` is the level for its first entry.
void ColumnWriter::AppendList(std::string_view list, Type type, uint8_t repetition, uint8_t depth) {
  if (list.empty()) return AddLevels(repetition, 2 * depth + 1);
  const Type element = type.element();
  for (ListReader reader(list, element); reader.Next(); repetition = depth + 1) {
    if (reader.is_null()) {
      AddLevels(repetition, 2 * depth + 2);
    } else if (element == leaf_type_) {
      AddLevels(repetition, DefinitionOfValue(list_depth_));
      reader.AddTo(values_);
    } else {
      AppendList(reader.Get<std::string_view>(), element, repetition, depth + 1);
    }
  }
}

void ColumnWriter::Append(const Vector& rows) {
  if (list_depth_ > 0) {
    for (size_t row = 0; row < rows.size(); ++row) {
      rows.IsNull(row) ? AddLevels(0, 0)
                       : AppendList(rows.At<std::string_view>(row), rows.type(), 0, 0);
    }
    return;
  }
  const size_t first = definitions_.size();
  repetitions_.resize(first + rows.size(), 0);
  definitions_.resize(first + rows.size(), DefinitionOfValue(0));
  if (rows.nulls() == nullptr) return values_.Append(rows);
  std::vector<uint32_t> present;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (rows.IsNull(row)) {
      definitions_[first + row] = 0;
    } else {
      present.push_back(row);
    }
  }
  values_.Append(rows, present);
}

EncodedChunk ColumnWriter::Finish() {
  const LeafType leaf = LeafTypeOf(LeafElementFor(leaf_type_));
  const std::vector<uint8_t> repetitions = std::exchange(repetitions_, {});
  const std::vector<uint8_t> definitions = std::exchange(definitions_, {});
  const Vector values = values_.Finish();
  const Vector stored = ToStored(values);
  const size_t entries = definitions.size();

  EncodedChunk chunk{{.physical = leaf.physical, .codec = Compressor::kCodec, .values = entries}};
  chunk.metadata.statistics.nulls = entries - values.size();
  WithPhysical(leaf_type_,
               [&]<typename T>(T) { AddBounds<T>(leaf, values, chunk.metadata.statistics); });

  Compressor compressor;
  const std::optional<CodedValues> coded =
      leaf.physical == PhysicalType::kBoolean ? std::nullopt : TryDictionary(stored);
  if (coded) {
    ByteWriter page;
    WritePlain(leaf, coded->dictionary, page);
    AddPage({.type = PageType::kDictionary, .values = coded->dictionary.size()}, page.bytes(),
            compressor, chunk);
    chunk.has_dictionary = true;
    chunk.metadata.data_offset = chunk.bytes.size();
  }

  const uint8_t defined = DefinitionOfValue(list_depth_);
  const auto* const strings =
      !coded && stored.type() == TypeId::kBlob ? stored.values<std::string_view>() : nullptr;
  for (size_t entry = 0, value = 0; entry < entries; ++chunk.metadata.data_pages) {
    const size_t first_entry = entry;
    const size_t first_value = value;
    for (size_t bytes = 0; entry < entries; ++entry) {
      const bool is_full = entry - first_entry >= kPageEntries || bytes >= kPageBytes;
      if (is_full && repetitions[entry] == 0) break;
      if (definitions[entry] != defined) continue;
      if (strings != nullptr) bytes += strings[value].size();
      ++value;
    }
    const PageHeader header{.values = entry - first_entry,
                            .encoding = coded ? Encoding::kRleDictionary : Encoding::kPlain};
    ByteWriter page;
    if (list_depth_ > 0) WriteLevels({&repetitions[first_entry], header.values}, list_depth_, page);
    WriteLevels({&definitions[first_entry], header.values}, defined, page);
    if (coded) {
      const auto bits = static_cast<int>(std::bit_width((coded->dictionary.size() - 1) | 1));
      page.Fixed<uint8_t>(bits);
      EncodeHybrid(std::span(coded->codes).subspan(first_value, value - first_value), bits, page);
    } else {
      WritePlain(leaf, stored.Slice(first_value, value - first_value), page);
    }
    AddPage(header, page.bytes(), compressor, chunk);
  }
  return chunk;
}

}  // namespace quern::internal::parquet
