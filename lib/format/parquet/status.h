// Arrow's and libparquet's failures as Quern's.
#pragma once

#include <arrow/result.h>
#include <parquet/exception.h>

#include "base/error.h"

namespace quern::internal {

// Within InParquetFile.
inline void Must(const arrow::Status& status) {
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  if (status.IsNotImplemented()) Fail(ErrorCode::kUnsupported, status.message());
  if (!status.ok()) Fail(ErrorCode::kData, status.message());
}

template <typename T>
T Must(arrow::Result<T> result) {
  Must(result.status());
  return result.MoveValueUnsafe();
}

// Runs `work`, and names the file in what it throws.
template <typename Work>
auto InParquetFile(std::string_view path, Work work) {
  try {
    return work();
  } catch (const parquet::ParquetException& error) {
    Fail(ErrorCode::kData, path, ": ", error.what());
  } catch (const Error& error) {
    Fail(error.code(), path, ": ", error.what());
  }
}

}  // namespace quern::internal
