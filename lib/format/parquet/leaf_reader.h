// The levels and values of one column chunk, some rows at a time.
#pragma once

#include "format/parquet/integer_encodings.h"
#include "format/parquet/page_reader.h"
#include "format/parquet/value_decoder.h"

namespace quern::internal::parquet {

class LeafReader {
 public:
  // The arguments outlive it.
  LeafReader(const File& file, const Node& leaf, const ColumnChunk& chunk, ReadContext& context);

  // How many rows to read next, at most. Strings keep their pages in memory, and the next page may
  // have far longer ones, so a batch ends with its page wherever that shows in advance.
  size_t MostRows();

  // Reads the next rows, and returns a value for each of the leaf's slots in them. Where their
  // pages use the chunk's dictionary, so does the vector.
  Vector Read(size_t rows);

  // The levels of those rows.
  std::span<const uint8_t> repetitions() const { return repetitions_; }
  std::span<const uint8_t> definitions() const { return definitions_; }

  bool at_end() const { return left_in_page_ == 0 && left_in_chunk_ == 0; }

 private:
  bool has_strings() const { return PhysicalOf(leaf_.type) == Physical::kBytes; }
  // Returns false at the end of the chunk.
  bool EnsurePage();
  void ReadDictionary();
  void StartDataPage();
  HybridDecoder TakeLevels(ByteReader& in, uint8_t greatest, Encoding encoding, size_t v2_bytes,
                           std::string& converted) const;

  void ReadFlatRows(size_t rows);
  void ReadRepeatedRows(size_t rows);
  // Reads this many definition levels of the current page, and their values.
  void ReadEntries(size_t count);
  Vector ReadValues(size_t count);
  Vector ReadCodes(size_t count);
  Vector JoinParts() const;
  std::vector<uint8_t> NullsOfSlots() const;
  Vector SpreadOverSlots(const Vector& values);

  const Node& leaf_;
  ReadContext& context_;
  PageReader pages_;
  uint64_t left_in_chunk_;  // Entries after the current page.

  // Both have the same values, and the second a NULL after them. Operators are quicker without
  // one, so the first is used until a NULL is met.
  std::shared_ptr<const Vector> dictionary_;
  std::shared_ptr<const Vector> dictionary_with_null_;
  size_t dictionary_size_ = 0;
  Reservation dictionary_memory_;

  Page page_;
  size_t left_in_page_ = 0;
  HybridDecoder repetition_decoder_;
  HybridDecoder definition_decoder_;
  std::string converted_repetitions_;  // For levels in the deprecated encoding.
  std::string converted_definitions_;
  std::string_view value_bytes_;
  // One of these is made when the page's first value is read: a page of NULLs may have no bytes.
  std::optional<HybridDecoder> code_decoder_;
  std::unique_ptr<ValueDecoder> value_decoder_;

  // Where a row ends shows only in the repetition level after it, so those are read ahead.
  std::vector<uint8_t> ahead_;
  size_t next_ahead_ = 0;

  // Of the rows being read.
  std::vector<uint8_t> repetitions_;
  std::vector<uint8_t> definitions_;
  std::vector<Vector> parts_;   // The values that are not NULL.
  size_t held_page_bytes_ = 0;  // Of earlier pages that their strings point into.
  Reservation rows_memory_;
};

}  // namespace quern::internal::parquet
