// Stands in for http.cc in a build without libcurl.
#include "base/error.h"
#include "store/s3/http.h"

namespace quern::internal {

std::unique_ptr<Http> MakeHttp(S3Options /*options*/) {
  Fail(ErrorCode::kUnsupported, "this Quern was built without libcurl, so it cannot reach S3");
}

}  // namespace quern::internal
