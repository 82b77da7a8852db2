#include "base/error.h"

namespace quern::internal {

void FailCheck(const char* condition, const char* function) {
  Fail(ErrorCode::kInternal, "bug in Quern: ", function, " expected ", condition);
}

}  // namespace quern::internal
