// An Arrow stream as a source.
#pragma once

#include <map>

#include "column/source.h"
#include "format/arrow/field.h"
#include "format/arrow/owner.h"
#include "function/expr.h"
#include "quern/definition.hpp"

namespace quern::internal {

class ArrowStream {
 public:
  // Takes the stream over, even if it throws, and reads its schema.
  explicit ArrowStream(ArrowArrayStream* stream);

  Schema schema() const;

  // Makes a column fit one of a table, as INSERT would. Unlike there, an error names the row.
  void Convert(size_t position, const ColumnDefinition& to);

  // Of the columns at these positions. One thread at a time calls the stream.
  SourcePtr Read(std::vector<size_t> positions) &&;

 private:
  class Rows;

  struct Conversion {
    ColumnDefinition to;
    ExprPtr cast;
  };

  void Check(int status);

  ArrowOwner<ArrowArrayStream> stream_;
  std::vector<ArrowField> fields_;
  std::map<size_t, Conversion> conversions_;  // By position.
};

}  // namespace quern::internal
