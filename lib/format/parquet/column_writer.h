// One column's rows on their way into a column chunk.
#pragma once

#include "column/batch.h"
#include "column/vector_builder.h"
#include "format/parquet/leaf_type.h"

namespace quern::internal::parquet {

struct EncodedChunk {
  ColumnChunk metadata;  // With offsets from the start of `bytes`.
  bool has_dictionary = false;
  std::string bytes;
};

// Lists may nest, but there are no structs, so a column has one leaf. Every field is optional.
class ColumnWriter {
 public:
  // The type has no INTERVAL.
  explicit ColumnWriter(const Field& field);

  void AddToSchema(std::vector<SchemaElement>& schema) const;

  void Append(const Vector& rows);
  // Of the rows that wait.
  size_t Bytes() const { return values_.Bytes() + 2 * definitions_.capacity(); }

  // Encodes the rows that wait, of which there is at least one, and forgets them.
  EncodedChunk Finish();

 private:
  void AppendList(std::string_view list, Type type, uint8_t repetition, uint8_t depth);
  void AddLevels(int repetition, int definition);

  std::string name_;
  Type leaf_type_;
  uint8_t list_depth_ = 0;
  std::vector<uint8_t> repetitions_;
  std::vector<uint8_t> definitions_;
  VectorBuilder values_;  // Those that are not NULL.
};

}  // namespace quern::internal::parquet
