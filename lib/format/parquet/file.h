// One open Parquet file, with its footer.
#pragma once

#include "format/input.h"
#include "format/parquet/schema.h"
#include "function/value_ranges.h"

namespace quern::internal::parquet {

inline constexpr size_t kMaxFooterBytes = 256'000'000;

// Immutable, and so thread-safe. Its errors leave it to the caller to name the file.
class File {
 public:
  File(const InputFile& input, MemoryBudget* memory);

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<RowGroup>& groups() const { return footer_.groups; }
  // Tells whether a file that is opened again is still the same.
  uint64_t footer_checksum() const { return footer_checksum_; }

  // At least those that the column has in a row group, by its statistics.
  ValueRanges ValuesIn(size_t group, size_t column) const;

  bool is_remote() const { return is_remote_; }
  // All pages lie before this offset.
  uint64_t footer_offset() const { return footer_offset_; }
  void Read(uint64_t offset, size_t size, char* out) const { read_(offset, size, out); }

 private:
  std::string ReadFooter(uint64_t file_bytes);
  void CheckRowGroups() const;
  bool HasUsableBounds(const Node& leaf, const Statistics& statistics) const;

  const ReadAt read_;
  const bool is_remote_;
  Reservation memory_;
  uint64_t footer_offset_ = 0;
  uint64_t footer_checksum_ = 0;
  Footer footer_;
  std::vector<Column> columns_;
};

}  // namespace quern::internal::parquet
