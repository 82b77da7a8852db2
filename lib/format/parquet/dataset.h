// Parquet files as one table, with their columns matched by name.
#pragma once

#include <map>

#include "format/input.h"
#include "format/options.h"

namespace quern::internal::parquet {

// It keeps only what is needed to plan a scan, since a glob may have thousands of large footers.
struct Dataset {
  struct FileColumn {
    size_t position = 0;
    Type type;
    bool is_readable = true;
    size_t leaves = 0;
    size_t page_bytes = 0;  // About what reading it holds in memory at a time.
  };
  struct Member {
    InputFile input;
    uint64_t footer_checksum = 0;
    // Both by the table's column. The values are text, or NULL.
    std::map<size_t, FileColumn> columns;
    std::map<size_t, Datum> folder_values;
  };
  struct Group {
    size_t file;
    size_t index;
    uint64_t rows;         // At least one.
    uint64_t rows_before;  // In its file.
  };

  std::vector<TargetColumn> columns;
  std::vector<Member> files;
  std::vector<Group> groups;
};

// Reads the footers, in parallel.
Dataset OpenDataset(const std::vector<InputFile>& files, const ReadOptions& options,
                    const std::vector<TargetColumn>& target, const Context& context);

}  // namespace quern::internal::parquet
