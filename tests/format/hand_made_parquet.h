// Parquet files that no writer at hand makes, put together from their pages.
#pragma once

#include <string>
#include <vector>

#include "format/parquet/metadata.h"

namespace quern::internal::parquet {

struct HandMadePage {
  PageHeader header;  // Sizes that are 0 are taken from `bytes`.
  std::string bytes;
};

// One row group.
struct HandMadeFile {
  // Adds the chunk of the next leaf.
  void AddChunk(PhysicalType physical, std::vector<HandMadePage> pages) {
    ColumnChunk chunk{.physical = physical, .data_offset = out.size()};
    for (auto& [header, bytes] : pages) {
      if (header.compressed_bytes == 0) header.compressed_bytes = bytes.size();
      if (header.uncompressed_bytes == 0) header.uncompressed_bytes = bytes.size();
      if (header.type == PageType::kData) chunk.values += header.values;
      ByteWriter written;
      WritePageHeader(header, written);
      out += written.bytes() + bytes;
    }
    chunk.compressed_bytes = out.size() - chunk.data_offset;
    chunks.push_back(chunk);
  }

  std::string Bytes() const {
    Footer footer{.schema = {{.name = "root", .children = columns}}, .groups = {{rows, chunks}}};
    footer.schema.insert(footer.schema.end(), schema.begin(), schema.end());
    ByteWriter end;
    WriteFooter(footer, end);
    end.Fixed<uint32_t>(end.size());
    return out + end.bytes() + std::string(kMagic);
  }

  std::vector<SchemaElement> schema;  // Without the root.
  uint64_t rows = 0;
  size_t columns = 1;
  std::vector<ColumnChunk> chunks;
  std::string out{kMagic};
};

template <typename T>
std::string Plain(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// Each as a run of one.
inline std::string Levels(const std::vector<char>& levels) {
  std::string runs;
  for (const char level : levels) runs += {2, level};
  return Plain<uint32_t>({static_cast<uint32_t>(runs.size())}) + runs;
}

// A required column "v" of one page.
inline HandMadeFile OneColumn(PhysicalType physical, HandMadePage page) {
  HandMadeFile file{{{.name = "v", .physical = physical}}, page.header.values};
  file.AddChunk(physical, {std::move(page)});
  return file;
}

}  // namespace quern::internal::parquet
