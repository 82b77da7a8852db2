#include "adbc/refusal.h"

#include <cstdlib>
#include <cstring>

#include "api/c/error.h"

namespace quern::internal::adbc {
namespace {

Status StatusOf(quern_code code) {
  switch (code) {
    case QUERN_SYNTAX:
    case QUERN_INVALID:
      return Status::kInvalidArgument;
    case QUERN_DATA:
      return Status::kInvalidData;
    case QUERN_NOT_ANSWERABLE:
    case QUERN_CONFLICT:
      return Status::kInvalidState;
    case QUERN_CANCELLED:
      return Status::kCancelled;
    case QUERN_IO:
    case QUERN_CORRUPT:
      return Status::kIo;
    case QUERN_UNSUPPORTED:
      return Status::kNotImplemented;
    case QUERN_INTERNAL:
      return Status::kInternal;
    case QUERN_LIMIT:
      break;
  }
  return Status::kUnknown;
}

void ReleaseReport(Report* report) {
  std::free(report->message);
  report->message = nullptr;
  report->release = nullptr;
}

}  // namespace

Status ReportCurrentError(Report* report) noexcept {
  quern_error* const error = CurrentError();
  const quern_code code = quern_error_code(error);
  if (report != nullptr) {
    if (report->release != nullptr) report->release(report);
    *report = {strdup(quern_error_message(error)), code, {}, ReleaseReport};
  }
  quern_error_free(error);
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (...) {
    return StatusOf(code);
  }
}

}  // namespace quern::internal::adbc
