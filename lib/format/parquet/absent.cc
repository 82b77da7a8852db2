#include "base/error.h"
#include "format/parquet/parquet.h"

namespace quern::internal {
namespace {

[[noreturn]] void FailWithoutParquet() {
  Fail(ErrorCode::kUnsupported, "this build of Quern has no Parquet; `tools/run conda build` ",
       "makes one with conda-forge's libparquet");
}

}  // namespace

FileTable OpenParquet(const std::vector<InputFile>& /*files*/, const ReadOptions& /*options*/,
                      const std::vector<TargetColumn>& /*target*/) {
  FailWithoutParquet();
}

uint64_t WriteParquet(const std::string& /*path*/, const Schema& /*schema*/, Cursor& /*rows*/,
                      const Context& /*context*/) {
  FailWithoutParquet();
}

}  // namespace quern::internal
