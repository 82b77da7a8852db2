// Takes lines of input, and runs the statements and dot commands that they make up.
#pragma once

#include <string>
#include <string_view>

#include "print.h"
#include "quern/quern.hpp"

namespace quern::shell {

class Shell {
 public:
  Shell(Connection& connection, Format format) : connection_(connection), format_(format) {}

  // Runs what `line` completes. An error drops the rest of it, and is thrown.
  void Feed(std::string_view line);
  // Runs a last statement that has no semicolon.
  void Finish();
  // Drops a statement that is not complete.
  void Abandon() { pending_.clear(); }

  bool is_mid_statement() const { return !pending_.empty(); }
  bool has_quit() const { return has_quit_; }
  // Where the latest statement or command began, counting from 1.
  size_t line_number() const { return first_line_; }

 private:
  void RunCommand(std::string_view name, std::string_view argument);
  void RunStatement(std::string_view sql);
  void PrintSchema(std::string_view table);

  Connection& connection_;
  Format format_;
  std::string pending_;
  size_t lines_ = 0;
  size_t first_line_ = 0;
  bool chart_next_ = false;
  bool timer_ = false;
  bool has_quit_ = false;
};

// On standard error. `place` may be empty.
void ReportError(std::string_view place, std::string_view message);
// One line on standard error. Thread-safe.
void ReportMaintenanceFailure(const MaintenanceFailure& failure);

}  // namespace quern::shell
