#include "error_report.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <optional>

#include "terminal.h"

namespace quern::shell {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool StartsCharacter(char c) { return (c & 0xC0) != 0x80; }

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<uint8_t>(c)) != 0 || c == '_' || (c & 0x80) != 0;
}

// The word, quoted text, comment or single character with which `sql` starts.
std::string_view FirstToken(std::string_view sql) {
  const auto through = [&](std::string_view close, size_t from) {
    const size_t at = sql.find(close, from);
    return at == kNowhere ? sql : sql.substr(0, at + close.size());
  };
  if (sql.starts_with("--")) return through("\n", 2);
  if (sql.starts_with("/*")) return through("*/", 2);
  if (sql.starts_with('\'') || sql.starts_with('"')) return through(sql.substr(0, 1), 1);
  const size_t letters = std::ranges::find_if_not(sql, IsWordCharacter) - sql.begin();
  return sql.substr(0, std::max<size_t>(letters, 1));
}

// A message of the parser: "[syntax error at ]line L, column C: problem", and then an excerpt. It
// counts lines from the statement's start, so the shell words its own.
struct Message {
  std::string_view lead;
  std::string_view problem;
};

Message WithoutPlace(std::string_view message) {
  for (const std::string_view lead : {"syntax error at ", ""}) {
    if (!message.starts_with(std::string(lead) + "line ")) continue;
    message.remove_prefix(message.find(": ") + 2);
    return {lead, message.substr(0, message.find('\n'))};
  }
  return {"", message};
}

// Two lines: the part of `sql` around `offset`, and carets under the token there.
std::string Underlined(std::string_view sql, size_t offset) {
  constexpr size_t kReach = 40;
  const auto boundary = [&](size_t at) {
    while (at < sql.size() && !StartsCharacter(sql[at])) ++at;
    return at;
  };
  const auto shown = [&](size_t from, size_t to) {
    std::string text(sql.substr(from, to - from));
    std::ranges::replace(text, '\t', ' ');
    return Harmless(text);
  };
  const size_t line_start = sql.substr(0, offset).rfind('\n') + 1;
  const size_t line_end = std::min(sql.find_first_of("\r\n", offset), sql.size());
  const size_t first = std::min(offset, boundary(offset - std::min(offset - line_start, kReach)));
  const size_t last = boundary(std::min(line_end, offset + kReach));
  const size_t token_end = std::min(last, offset + FirstToken(sql.substr(offset)).size());
  const std::string before = (first > line_start ? "  ..." : "  ") + shown(first, offset);
  return "\n" + before + shown(offset, last) + (last < line_end ? "..." : "") + "\n" +
         std::string(Width(before), ' ') +
         std::string(std::max<size_t>(Width(shown(offset, token_end)), 1), '^');
}

std::string Described(Position position) {
  return "line " + std::to_string(position.line) + ", column " + std::to_string(position.column);
}

}  // namespace

Position Advance(Position start, std::string_view text) {
  for (const char c : text) {
    start = c == '\n' ? Position{start.line + 1, 1}
                      : Position{start.line, start.column + StartsCharacter(c)};
  }
  return start;
}

Error PointedAt(const Error& error, std::string_view sql, Position start) {
  const std::optional<size_t> offset = error.offset();
  if (!offset || *offset > sql.size()) return error;
  const auto [lead, problem] = WithoutPlace(error.what());
  return {error.code(), std::string(lead) + Described(Advance(start, sql.substr(0, *offset))) +
                            ": " + std::string(problem) + Underlined(sql, *offset)};
}

void ReportError(std::string_view place, std::string_view message) {
  std::string out = place.empty() ? "error: " : Harmless(place) + ": error: ";
  // The excerpt of a statement is on lines of its own.
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    out += Harmless(message.substr(start, end - start)) + '\n';
    start = end + 1;
  }
  std::fputs(out.c_str(), stderr);
}

void ReportMaintenanceFailure(const MaintenanceFailure& failure) {
  std::string line = "warning: background " + failure.work;
  if (!failure.table.empty()) line += " of \"" + failure.table + '"';
  line += " failed, and will be tried again: " + failure.message;
  std::fputs((Harmless(line) + '\n').c_str(), stderr);
}

}  // namespace quern::shell
