// Failures, as ADBC reports them.
#pragma once

#include "adbc/abi.h"
#include "base/error.h"

namespace quern::internal::adbc {

// An error with its own ADBC status, where that is more exact than the one for its ErrorCode.
struct Refusal : Error {
  template <typename... Parts>
  explicit Refusal(Status status, const Parts&... parts)
      : Error(status == Status::kNotImplemented ? ErrorCode::kUnsupported : ErrorCode::kInvalid,
              Concat(parts...)),
        status(status) {}

  Status status;
};

// Describes the exception that is being handled. `report` may be null.
Status ReportCurrentError(Report* report) noexcept;

}  // namespace quern::internal::adbc
