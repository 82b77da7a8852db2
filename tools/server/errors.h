// The server's own errors. They are quern::Error too, so one path reports all of them.
#pragma once

#include <exception>
#include <string>

#include "quern/error.hpp"

namespace quern::server {

// SQLSTATE codes, under PostgreSQL's names.
inline constexpr const char* kProtocolViolation = "08P01";
inline constexpr const char* kFeatureNotSupported = "0A000";
inline constexpr const char* kDatetimeOverflow = "22008";
inline constexpr const char* kInvalidParameterValue = "22023";
inline constexpr const char* kInvalidText = "22P02";
inline constexpr const char* kInvalidBinary = "22P03";
inline constexpr const char* kBadCopyFormat = "22P04";
inline constexpr const char* kActiveTransaction = "25001";
inline constexpr const char* kNoActiveTransaction = "25P01";
inline constexpr const char* kFailedTransaction = "25P02";
inline constexpr const char* kInvalidStatementName = "26000";
inline constexpr const char* kInvalidAuthorization = "28000";
inline constexpr const char* kInvalidPassword = "28P01";
inline constexpr const char* kInvalidCursorName = "34000";
inline constexpr const char* kInvalidSavepoint = "3B001";
inline constexpr const char* kInsufficientPrivilege = "42501";
inline constexpr const char* kSyntaxError = "42601";
inline constexpr const char* kDuplicateCursor = "42P03";
inline constexpr const char* kDuplicateStatement = "42P05";
inline constexpr const char* kOutOfMemory = "53200";
inline constexpr const char* kTooManyConnections = "53300";
inline constexpr const char* kLimitExceeded = "54000";
inline constexpr const char* kWrongState = "55000";
inline constexpr const char* kQueryCancelled = "57014";
inline constexpr const char* kAdminShutdown = "57P01";
inline constexpr const char* kIoError = "58030";

// Fails the statement. The connection goes on.
[[noreturn]] inline void Fail(const char* sqlstate, const std::string& message) {
  throw Error(ErrorCode::kInvalid, message, sqlstate);
}

// Is reported to the client, and then ends its connection.
class FatalError : public Error {
 public:
  FatalError(const char* sqlstate, const std::string& message)
      : Error(ErrorCode::kInvalid, message, sqlstate) {}
};

// The client has gone, so there is nobody to tell.
class Disconnected : public std::exception {};

}  // namespace quern::server
