// Hive's way of partitioning a table: files in folders named like "day=2026-01-31".
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "column/datum.h"

namespace quern::internal::parquet {

struct FolderValue {
  std::string column;
  std::optional<std::string> text;  // Nothing for NULL.
};

// Those of the folders in a file's path. Of two for one column, the inner one counts.
std::vector<FolderValue> FolderValuesOf(std::string_view path);

// BIGINT, DATE or TIMESTAMP if the text is plainly one, the NULL type for NULL, and else VARCHAR.
Type TypeOfFolderValue(const FolderValue& value);
// The type for a column that has values of both such types.
Type CommonFolderType(Type a, Type b);

}  // namespace quern::internal::parquet
