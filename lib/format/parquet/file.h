// One open Parquet file. Values come through Arrow's C interface.
#pragma once

#include "format/arrow/stream.h"
#include "format/input.h"
#include "function/value_ranges.h"

namespace parquet::arrow {
class FileReader;
}  // namespace parquet::arrow

namespace quern::internal {

// One thread at a time. Columns are positions among the file's own.
class ParquetFile {
 public:
  explicit ParquetFile(const InputFile& file);
  ~ParquetFile();

  const std::string& path() const { return path_; }
  Schema schema() const;
  std::vector<int64_t> RowsOfGroups() const;

  // At least those that the column has in a row group, by its statistics.
  std::optional<ValueRanges> ValuesIn(int group, size_t column) const;

  // At least one column, and none twice. The file outlives the source.
  SourcePtr Read(int group, const std::vector<size_t>& columns);

 private:
  const std::string path_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
};

}  // namespace quern::internal
