// Users' files on S3.
#pragma once

#include "format/input.h"
#include "store/s3/options.h"

namespace quern::internal {

// As FindFiles, for "s3://bucket/key".
std::vector<InputFile> FindS3Files(const std::string& pattern, FolderUse folders,
                                   const S3Options& options);

}  // namespace quern::internal
