// An Arrow stream as a source.
#pragma once

#include "column/source.h"
#include "format/arrow_field.h"
#include "format/arrow_owner.h"

namespace quern::internal {

class ArrowStream {
 public:
  // Takes the stream over, even if it throws, and reads its schema.
  explicit ArrowStream(ArrowArrayStream* stream);

  Schema schema() const { return SchemaOf(fields_); }

  // Of the columns at these positions. One thread at a time calls the stream.
  SourcePtr Read(std::vector<size_t> positions) &&;

 private:
  class Rows;

  void Check(int status);

  ArrowOwner<ArrowArrayStream> stream_;
  std::vector<ArrowField> fields_;
};

}  // namespace quern::internal
