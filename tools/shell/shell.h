// Takes lines of input, and runs the statements and dot commands that they make up.
#pragma once

#include <istream>
#include <string>
#include <string_view>

#include "error_report.h"
#include "print.h"
#include "quern/quern.hpp"

namespace quern::shell {

class Shell {
 public:
  Shell(Connection& connection, Format format) : connection_(connection), format_(format) {}

  // Runs `text` up to its first error, which is a ScriptError unless `name` is empty.
  void RunScript(const std::string& name, std::istream& text);

  // Runs what a line from the prompt completes. An error drops the rest of the line, and is thrown.
  void Feed(std::string_view line);
  // Drops a statement that is not complete.
  void Abandon() { prompt_.pending.clear(); }

  bool is_mid_statement() const { return !prompt_.pending.empty(); }
  bool has_quit() const { return has_quit_; }

 private:
  // How far the prompt or a script has been read.
  struct Input {
    size_t lines = 0;
    std::string pending;  // A statement whose semicolon has not come yet.
    Position start;       // Of the pending or running statement or command.
  };

  void Feed(Input& input, std::string_view line);
  void RunCommand(std::string_view name, std::string_view argument, Position start);
  void RunFile(std::string_view path);
  void SetMaxRows(std::string_view argument);
  // As Execute, but an error points at its place. `start` is where `sql` begins in the input.
  void RunStatement(std::string_view sql, Position start);
  void Execute(std::string_view sql);
  void PrintSchema(std::string_view table);

  Connection& connection_;
  Format format_;
  Input prompt_;
  size_t max_rows_ = 40;  // Of a table at a terminal.
  int open_files_ = 0;    // By .read, one within the other.
  bool chart_next_ = false;
  bool timer_ = false;
  bool has_quit_ = false;
};

}  // namespace quern::shell
