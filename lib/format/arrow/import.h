// One Arrow record batch as vectors. Strings are not copied, so the vectors keep it alive.
#pragma once

#include <map>

#include "base/mutex.h"
#include "format/arrow/field.h"
#include "format/arrow/owner.h"

namespace quern::internal {

// Thread-safe.
class ImportedBatch {
 public:
  // Throws kInvalid unless it has `columns` columns.
  ImportedBatch(ArrowOwner<ArrowArray> array, size_t columns);

  size_t rows() const { return (**array_).length; }

  // Some rows of one column. A value that its SQL type cannot hold is kData.
  Vector Read(const ArrowField& field, size_t column, size_t first, size_t count);

 private:
  class Slice;

  std::shared_ptr<ArrowOwner<ArrowArray>> array_;
  RecursiveMutex mutex_;
  // Each is converted once, and has a NULL added at its end.
  std::map<const ArrowArray*, std::shared_ptr<const Vector>> dictionaries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
