// The values of a page that does not use a dictionary.
#pragma once

#include <memory>

#include "base/memory_budget.h"
#include "format/parquet/leaf_type.h"

namespace quern::internal::parquet {

class ValueDecoder {
 public:
  virtual ~ValueDecoder() = default;
  // The next values, as a stored vector. Its strings may point into the page.
  virtual Vector Read(size_t count) = 0;
};

// `bytes` are followed by kDecoderSlack more, and outlive the result.
std::unique_ptr<ValueDecoder> MakeValueDecoder(const LeafType& leaf, Encoding encoding,
                                               std::string_view bytes, MemoryBudget* memory);

// Reads the PLAIN encoding of any type but booleans, as a stored vector that points into `in`.
Vector ReadPlain(const LeafType& leaf, ByteReader& in, size_t count);

}  // namespace quern::internal::parquet
