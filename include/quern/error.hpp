// The one exception type that Quern throws.
#pragma once

#include <stdexcept>
#include <string>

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
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace quern
