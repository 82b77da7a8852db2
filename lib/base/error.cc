#include "base/error.h"

namespace quern {

const char* Error::sqlstate() const {
  if (sqlstate_ != nullptr) return sqlstate_;
  switch (code_) {
    case ErrorCode::kSyntax:
      return "42601";
    case ErrorCode::kInvalid:
      return "42000";
    case ErrorCode::kData:
      return "22000";
    case ErrorCode::kNotAnswerable:
      return "55000";
    case ErrorCode::kConflict:
      return "40001";
    case ErrorCode::kLimit:
      return "54000";
    case ErrorCode::kCancelled:
      return "57014";
    case ErrorCode::kIo:
      return "58030";
    case ErrorCode::kCorrupt:
      return "XX001";
    case ErrorCode::kUnsupported:
      return "0A000";
    case ErrorCode::kInternal:
      break;
  }
  return "XX000";
}

}  // namespace quern

namespace quern::internal {

void FailCheck(const char* condition, const char* function) {
  Fail(ErrorCode::kInternal, "bug in Quern: ", function, " expected ", condition);
}

}  // namespace quern::internal
