// The one exception type that Quern throws.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include "quern/version.h"

#define QUERN_EXPORT __attribute__((visibility("default")))

namespace quern {

// The values are those of quern_code in the C API.
enum class ErrorCode {
  kSyntax = 1,     // The SQL text does not parse.
  kInvalid,        // A wrong name, type, option or call.
  kData,           // A wrong value: an overflow, a failed cast, a bad line in a file.
  kNotAnswerable,  // The events are gone, and no rollup gives the exact answer.
  kConflict,       // Another commit got in the way; nothing was changed.
  kLimit,          // Memory, size or nesting is past its limit.
  kCancelled,      // Cancelled, or out of time.
  kIo,             // The file system refused.
  kCorrupt,        // A stored file is damaged.
  kUnsupported,    // Valid, but Quern or this build of it cannot do it.
  kInternal,       // A bug in Quern.
};

class QUERN_EXPORT Error : public std::runtime_error {
 public:
  // `sqlstate` is a string literal, or null for the usual one of `code`.
  Error(ErrorCode code, const std::string& message, const char* sqlstate = nullptr)
      : std::runtime_error(message), code_(code), sqlstate_(sqlstate) {}

  ErrorCode code() const { return code_; }

  // The five characters by which SQL and PostgreSQL name the cause, such as "42P01" for a table
  // that does not exist. It tells apart causes that share a code. docs/embedding.md lists them.
  const char* sqlstate() const;

  // Where the error lies in the SQL text that the call was given, in bytes from its start. Nothing
  // if it is about no one place.
  std::optional<size_t> offset() const {
    return offset_ == kNoOffset ? std::nullopt : std::optional<size_t>(offset_);
  }
  void set_offset(std::optional<size_t> offset) {
    offset_ = offset && *offset < kNoOffset ? static_cast<uint32_t>(*offset) : kNoOffset;
  }

 private:
  static constexpr uint32_t kNoOffset = UINT32_MAX;

  ErrorCode code_;
  uint32_t offset_ = kNoOffset;
  const char* sqlstate_;
};

}  // namespace quern
