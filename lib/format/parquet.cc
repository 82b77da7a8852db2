#include "format/parquet.h"

#include "base/error.h"

namespace quern::internal {
namespace {

[[noreturn]] void FailWithoutParquet() {
  Fail(ErrorCode::kUnsupported, "this build of Quern has no Parquet; build it where CMake finds ",
       "libparquet, which conda-forge has, or pass the data in as Arrow");
}

}  // namespace

FileTable OpenParquet(std::vector<InputFile> /*files*/, const ReadOptions& /*options*/,
                      const std::vector<TargetColumn>& /*target*/) {
  FailWithoutParquet();
}

uint64_t WriteParquet(const std::string& /*path*/, const Schema& /*schema*/, Cursor& /*rows*/,
                      const Context& /*context*/) {
  FailWithoutParquet();
}

}  // namespace quern::internal
