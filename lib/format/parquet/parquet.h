// Parquet files, read and written. docs/architecture.md describes how the parts fit together.
#pragma once

#include "format/input.h"
#include "format/options.h"

namespace quern::internal {

FileTable OpenParquet(const std::vector<InputFile>& files, const ReadOptions& options,
                      const std::vector<TargetColumn>& target, const Context& context);

// Returns the number of rows.
uint64_t WriteParquet(const std::string& path, const Schema& schema, Cursor& rows,
                      const Context& context);

}  // namespace quern::internal
