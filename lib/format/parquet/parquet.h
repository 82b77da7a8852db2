// Parquet files, through libparquet. In a build without it, both functions throw kUnsupported.
#pragma once

#include "format/input.h"
#include "format/options.h"

namespace quern::internal {

FileTable OpenParquet(const std::vector<InputFile>& files, const ReadOptions& options,
                      const std::vector<TargetColumn>& target);

// Returns the number of rows.
uint64_t WriteParquet(const std::string& path, const Schema& schema, Cursor& rows,
                      const Context& context);

}  // namespace quern::internal
