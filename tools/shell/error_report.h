// Errors on standard error, with the place in the input that they are about.
#pragma once

#include <string>
#include <string_view>

#include "quern/quern.hpp"

namespace quern::shell {

// Both count from 1.
struct Position {
  size_t line = 1;
  size_t column = 1;
};

// The position just after `text`, which starts at `start`.
Position Advance(Position start, std::string_view text);

// An error of a statement or command in a script.
class ScriptError : public Error {
 public:
  ScriptError(const Error& cause, std::string place) : Error(cause), place_(std::move(place)) {}

  // Such as "load.sql:3".
  const std::string& place() const { return place_; }

 private:
  std::string place_;
};

// The same error, followed by the line of `sql` that it is about, if that is known, with the word
// underlined. Lines and columns in the message count from `start`, where `sql` begins.
Error PointedAt(const Error& error, std::string_view sql, Position start);

// `place` may be empty.
void ReportError(std::string_view place, std::string_view message);
// One line on standard error. Thread-safe.
void ReportMaintenanceFailure(const MaintenanceFailure& failure);

}  // namespace quern::shell
