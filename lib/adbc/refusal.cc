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
      return Status::kIo;
    case QUERN_CORRUPT:
      return Status::kIntegrity;
    case QUERN_UNSUPPORTED:
      return Status::kNotImplemented;
    case QUERN_INTERNAL:
      return Status::kInternal;
    case QUERN_LIMIT:
      break;
  }
  return Status::kUnknown;
}

// The causes for which ADBC has a more exact status than that of their code.
constexpr std::pair<Cause, Status> kStatusOfCause[] = {
    {kUndefinedTable, Status::kNotFound},          {kUndefinedColumn, Status::kNotFound},
    {kUndefinedFunction, Status::kNotFound},       {kUndefinedObject, Status::kNotFound},
    {kDuplicateTable, Status::kAlreadyExists},     {kDuplicateColumn, Status::kAlreadyExists},
    {kDuplicateObject, Status::kAlreadyExists},    {kInsufficientPrivilege, Status::kUnauthorized},
    {kReadOnlyViolation, Status::kUnauthorized},   {kActiveTransaction, Status::kInvalidState},
    {kNoActiveTransaction, Status::kInvalidState}, {kVoidTransaction, Status::kInvalidState},
    {kDatabaseClosed, Status::kInvalidState},      {kNotNullViolation, Status::kIntegrity},
    {kUniqueViolation, Status::kIntegrity},        {kTimeoutExpired, Status::kTimeout},
};

Status StatusOf(quern_code code, std::string_view sqlstate) {
  for (const auto& [cause, status] : kStatusOfCause) {
    if (sqlstate == cause.sqlstate) return status;
  }
  return StatusOf(code);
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
  const std::string_view sqlstate = quern_error_sqlstate(error);
  if (report != nullptr) {
    if (report->release != nullptr) report->release(report);
    *report = {strdup(quern_error_message(error)), code, {}, ReleaseReport};
    sqlstate.copy(report->sqlstate.data(), report->sqlstate.size());
  }
  quern_error_free(error);
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (...) {
    return StatusOf(code, sqlstate);
  }
}

}  // namespace quern::internal::adbc
