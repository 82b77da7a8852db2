// Works out, from its first rows, how a CSV file is laid out: its delimiter, title and header.
#pragma once

#include "format/text/csv_tokenizer.h"

namespace quern::internal {

struct CsvLayout {
  CsvDialect dialect;
  // For each cell of a row, the column that it goes to; nothing if it is left out.
  std::vector<std::optional<size_t>> columns;
};

// Leaves `reader` at the first row of data.
CsvLayout ReadCsvLayout(ChunkReader& reader, const std::string& path, const ReadOptions& options,
                        ColumnNames& names, const simd::Kernels& kernels);

}  // namespace quern::internal
