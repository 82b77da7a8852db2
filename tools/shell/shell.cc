#include "shell.h"

#include <algorithm>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <utility>

#include "chart.h"
#include "progress_bar.h"
#include "terminal.h"

namespace quern::shell {
namespace {

constexpr std::string_view kHelp =
    R"(Statements end with a semicolon. Ctrl-C cancels one, and Ctrl-D leaves.
.tables          List the tables, rollups and views
.schema [TABLE]  List the columns of one table, or of all
.chart [QUERY]   Draw this query, or the next, as bars or a time series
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
  if (report.column_count() > 2) {
    std::fprintf(stderr, "; %" PRId64 " rejected, as quern_rejects() shows",
                 report.Get<int64_t>(0, 2));
  }
  std::fputc('\n', stderr);
}

}  // namespace

void Shell::Feed(std::string_view line) {
  ++lines_;
  if (pending_.empty()) {
    if (IsBlankOrComment(line)) return;
    first_line_ = lines_;
    if (const std::string_view command = Trimmed(line); command.starts_with('.')) {
      const std::string_view name = command.substr(0, command.find_first_of(" \t"));
      return RunCommand(name, Trimmed(command.substr(name.size())));
    }
  }
  pending_.append(line) += '\n';
  if (line.find(';') == std::string_view::npos) return;

  const std::string text = std::exchange(pending_, {});
  std::string_view rest = text;
  for (size_t length = StatementLength(rest); length > 0; length = StatementLength(rest)) {
    RunStatement(rest.substr(0, length));
    rest.remove_prefix(length);
    first_line_ = lines_;
  }
  if (rest.size() == text.size() || !IsBlankOrComment(rest)) pending_ = rest;
}

void Shell::Finish() {
  if (!pending_.empty()) RunStatement(std::exchange(pending_, {}));
}

void Shell::RunCommand(std::string_view name, std::string_view argument) {
  if (name == ".tables") {
    RunStatement(
        "SELECT name, 'table' AS kind, rows, bytes FROM quern_tables() UNION ALL "
        "SELECT name, 'rollup of ' || table_name, rows, bytes FROM quern_rollups() UNION ALL "
        "SELECT table_name, 'view', NULL, NULL FROM information_schema.tables "
        "WHERE table_type = 'VIEW' ORDER BY name");
  } else if (name == ".schema") {
    PrintSchema(argument);
  } else if (name == ".chart") {
    chart_next_ = true;
    if (!argument.empty()) RunStatement(argument);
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

void Shell::RunStatement(std::string_view sql) {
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
          rows.Header(), [&] { return first ? std::exchange(first, {}) : rows.Next(); }, format_);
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
      rows.Header(), [&] { return rows.Next(); }, format_);
}

void ReportMaintenanceFailure(const MaintenanceFailure& failure) {
  std::string line = "warning: background " + failure.work;
  if (!failure.table.empty()) line += " of \"" + failure.table + '"';
  line += " failed, and will be tried again: " + failure.message;
  std::fputs((Harmless(line) + '\n').c_str(), stderr);
}

void ReportError(std::string_view place, std::string_view message) {
  std::string out = place.empty() ? "error: " : Harmless(place) + ": error: ";
  // A syntax error shows its place on lines of its own.
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    out += Harmless(message.substr(start, end - start)) + '\n';
    start = end + 1;
  }
  std::fputs(out.c_str(), stderr);
}

}  // namespace quern::shell
