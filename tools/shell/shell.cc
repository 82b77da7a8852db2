#include "shell.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <utility>

#include "chart.h"
#include "dump.h"
#include "progress_bar.h"
#include "terminal.h"

namespace quern::shell {
namespace {

constexpr std::string_view kHelp =
    R"(Statements end with a semicolon. Ctrl-C cancels one, and Ctrl-D leaves.
.tables          List the tables, rollups and views
.schema [TABLE]  List the columns of one table, or of all
.chart [QUERY]   Draw this query, or the next, as bars or a time series
.read FILE       Run the statements and commands in a file
.dump [TABLE]    Print the SQL that recreates one table, or the database
.maxrows N|off   Show at most this many rows of a table at a terminal
.timer on|off    Show how long each statement takes
.print [TEXT]    Print a line
.help            Show this
.quit            Leave
)";

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view Unquoted(std::string_view text) {
  const bool is_quoted = text.size() > 1 && text.front() == text.back() &&
                         (text.front() == '\'' || text.front() == '"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

bool IsBlankOrComment(std::string_view line) {
  return Trimmed(line).empty() || Trimmed(line).starts_with("--");
}

// What a write did is progress rather than a result, so it stays out of a pipe.
void ReportWrite(const Result& report) {
  const auto rows = report.Get<int64_t>(0, 0);
  std::fprintf(stderr, "%" PRId64 " %s", rows, rows == 1 ? "row" : "rows");
  if (const auto expired = report.Get<int64_t>(0, 1); expired > 0) {
    std::fprintf(stderr, ", of which %" PRId64 " expired on arrival", expired);
  }
  for (size_t column = 2; column < report.column_count(); ++column) {
    const auto count = report.Get<int64_t>(0, column);
    if (report.column_name(column) == "rejected") {
      std::fprintf(stderr, "; %" PRId64 " rejected, as quern_rejects() shows", count);
    } else if (count > 0) {
      const bool is_replaced = report.column_name(column) == "replaced";
      std::fprintf(stderr, "; %" PRId64 " %s", count,
                   is_replaced  ? "replaced"
                   : count == 1 ? "duplicate"
                                : "duplicates");
    }
  }
  std::fputc('\n', stderr);
}

}  // namespace

void Shell::RunScript(const std::string& name, std::istream& text) {
  Input input;
  try {
    for (std::string line; !has_quit_ && std::getline(text, line);) {
      constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
      if (input.lines == 0 && line.starts_with(kByteOrderMark))
        line.erase(0, kByteOrderMark.size());
      Feed(input, line);
    }
    if (!has_quit_ && !text.eof()) throw Error(ErrorCode::kIo, "cannot read the script");
    // The last statement needs no semicolon.
    if (!input.pending.empty()) RunStatement(input.pending, input.start);
  } catch (const ScriptError&) {
    throw;  // It has its place in a file that this script read.
  } catch (const Error& error) {
    if (name.empty()) throw;
    throw ScriptError(error, name + ":" + std::to_string(input.start.line));
  }
}

void Shell::Feed(std::string_view line) {
  if (!is_mid_statement()) prompt_.lines = 0;
  Feed(prompt_, line);
}

void Shell::Feed(Input& input, std::string_view line) {
  ++input.lines;
  if (input.pending.empty()) {
    if (IsBlankOrComment(line)) return;
    input.start = {input.lines, 1};
    if (const std::string_view command = Trimmed(line); command.starts_with('.')) {
      const std::string_view name = command.substr(0, command.find_first_of(" \t"));
      const std::string_view argument = Trimmed(command.substr(name.size()));
      return RunCommand(name, argument, Advance(input.start, {line.data(), argument.data()}));
    }
  }
  input.pending.append(line) += '\n';
  if (line.find(';') == std::string_view::npos) return;

  const std::string text = std::exchange(input.pending, {});
  std::string_view rest = text;
  for (size_t length = StatementLength(rest); length > 0; length = StatementLength(rest)) {
    RunStatement(rest.substr(0, length), input.start);
    input.start = Advance(input.start, rest.substr(0, length));
    rest.remove_prefix(length);
  }
  if (rest.size() == text.size() || !IsBlankOrComment(rest)) input.pending = rest;
}

void Shell::RunCommand(std::string_view name, std::string_view argument, Position start) {
  if (name == ".tables") {
    Execute(
        "SELECT name, 'table' AS kind, rows, bytes FROM quern_tables() UNION ALL "
        "SELECT name, 'rollup of ' || table_name, rows, bytes FROM quern_rollups() UNION ALL "
        "SELECT table_name, 'view', NULL, NULL FROM information_schema.tables "
        "WHERE table_type = 'VIEW' ORDER BY name");
  } else if (name == ".schema") {
    PrintSchema(argument);
  } else if (name == ".chart") {
    chart_next_ = true;
    if (!argument.empty()) RunStatement(argument, start);
  } else if (name == ".read" && !argument.empty()) {
    RunFile(Unquoted(argument));
  } else if (name == ".dump") {
    Dump(connection_, Unquoted(argument));
  } else if (name == ".maxrows") {
    SetMaxRows(argument);
  } else if (name == ".timer" && (argument == "on" || argument == "off")) {
    timer_ = argument == "on";
  } else if (name == ".print") {
    Write(Harmless(argument) + '\n');
  } else if (name == ".help") {
    Write(kHelp);
  } else if (name == ".quit" || name == ".exit") {
    has_quit_ = true;
  } else {
    throw Error(ErrorCode::kInvalid, "that is not a command of the shell; .help lists them");
  }
}

void Shell::RunFile(std::string_view path) {
  constexpr int kMaxOpenFiles = 32;
  if (open_files_ == kMaxOpenFiles) {
    throw Error(ErrorCode::kLimit, ".read is nested more than " + std::to_string(kMaxOpenFiles) +
                                       " deep; does a file read itself?");
  }
  const std::string name(path);
  std::ifstream file(name);
  if (!file) {
    throw Error(ErrorCode::kIo,
                "cannot open " + name + ": " + std::generic_category().message(errno));
  }
  ++open_files_;
  try {
    RunScript(name, file);
  } catch (...) {
    --open_files_;
    throw;
  }
  --open_files_;
}

void Shell::SetMaxRows(std::string_view argument) {
  size_t rows = SIZE_MAX;
  const auto [end, status] = std::from_chars(argument.begin(), argument.end(), rows);
  if (argument != "off" && (status != std::errc() || end != argument.end() || rows == 0)) {
    throw Error(ErrorCode::kInvalid, ".maxrows takes a number of rows from 1, or off");
  }
  max_rows_ = rows;
}

void Shell::RunStatement(std::string_view sql, Position start) {
  try {
    Execute(sql);
  } catch (const Error& error) {
    throw PointedAt(error, sql, start);
  }
}

void Shell::Execute(std::string_view sql) {
  constexpr size_t kChartWidth = 80;
  const auto start = std::chrono::steady_clock::now();
  ProgressBar bar(connection_);
  if (std::exchange(chart_next_, false)) {
    const Result result = connection_.Query(sql);
    bar.Erase();
    const size_t terminal = TerminalWidth();
    Write(Chart(result, terminal > 0 ? terminal : kChartWidth));
  } else {
    ResultStream rows = connection_.Stream(sql);
    std::optional<Result> first = rows.Next();
    bar.Erase();
    if (first && first->is_write_report()) {
      ReportWrite(*first);
    } else {
      Print(
          rows.Header(), [&] { return first ? std::exchange(first, {}) : rows.Next(); }, format_,
          max_rows_);
    }
  }
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  if (timer_) std::fprintf(stderr, "%.2f ms\n", taken.count());
}

void Shell::PrintSchema(std::string_view table) {
  ResultStream rows = connection_.Stream(
      "SELECT table_name, column_name, data_type, is_nullable FROM information_schema.columns "
      "WHERE $1 = '' OR lower(table_name) = lower($1) ORDER BY table_name, ordinal_position",
      {table});
  Print(
      rows.Header(), [&] { return rows.Next(); }, format_, SIZE_MAX);
}

}  // namespace quern::shell
