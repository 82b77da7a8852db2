#include "error_report.h"

#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>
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

// Messages put the name or value that they are about in double quotes. It is the first, except in
// `"t" has no column "b"`.
std::string_view SubjectOf(std::string_view message) {
  constexpr std::string_view kMissingColumn = "has no column ";
  if (const size_t at = message.find(kMissingColumn); at != kNowhere) message.remove_prefix(at);
  const size_t open = message.find('"');
  const size_t close = open == kNowhere ? kNowhere : message.find('"', open + 1);
  return close == kNowhere ? "" : message.substr(open + 1, close - open - 1);
}

// The token of `sql` that spells the subject of the message. Where several do, it is unknown which
// one is meant, unless the name does not exist at all.
std::optional<std::string_view> FindSubject(const Error& error, std::string_view sql) {
  const std::string_view message = error.what();
  const std::string_view subject = SubjectOf(message);
  const bool is_about_value = error.code() == ErrorCode::kData;
  if (subject.empty() || (error.code() != ErrorCode::kInvalid && !is_about_value)) return {};
  std::optional<std::string_view> found;
  while (!sql.empty()) {
    const std::string_view token = FirstToken(sql);
    sql.remove_prefix(token.size());
    if (is_about_value && token[0] != '\'') continue;
    const bool is_quoted = token.size() > 1 && (token[0] == '\'' || token[0] == '"');
    const std::string_view text = is_quoted ? token.substr(1, token.size() - 2) : token;
    if (text.size() != subject.size() ||
        strncasecmp(text.data(), subject.data(), text.size()) != 0) {
      continue;
    }
    if (found) return message.starts_with("there is no ") ? found : std::nullopt;
    found = token;
  }
  return found;
}

// A message of the parser: "[syntax error at ]line L, column C: problem", and then an excerpt.
struct ParserMessage {
  std::string_view lead;
  Position position;
  std::string_view problem;
};

std::optional<ParserMessage> ParseParserMessage(std::string_view message) {
  const auto take = [&](std::string_view prefix) {
    if (!message.starts_with(prefix)) return false;
    message.remove_prefix(prefix.size());
    return true;
  };
  const auto take_number = [&](size_t& number) {
    const auto [end, status] = std::from_chars(message.begin(), message.end(), number);
    message.remove_prefix(end - message.begin());
    return status == std::errc();
  };
  constexpr std::string_view kSyntaxLead = "syntax error at ";
  ParserMessage parsed{.lead = take(kSyntaxLead) ? kSyntaxLead : ""};
  if (!take("line ") || !take_number(parsed.position.line) || !take(", column ") ||
      !take_number(parsed.position.column) || !take(": ")) {
    return std::nullopt;
  }
  parsed.problem = message.substr(0, message.find('\n'));
  return parsed;
}

size_t OffsetOf(Position position, std::string_view sql) {
  size_t offset = 0;
  for (size_t line = 1; line < position.line && offset < sql.size(); ++offset) {
    line += sql[offset] == '\n';
  }
  for (size_t column = 1; column < position.column && offset < sql.size(); ++column) {
    do ++offset;
    while (offset < sql.size() && !StartsCharacter(sql[offset]));
  }
  return offset;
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
  if (const std::optional<ParserMessage> parsed = ParseParserMessage(error.what())) {
    const size_t offset = OffsetOf(parsed->position, sql);
    return {error.code(), std::string(parsed->lead) +
                              Described(Advance(start, sql.substr(0, offset))) + ": " +
                              std::string(parsed->problem) + Underlined(sql, offset)};
  }
  const std::optional<std::string_view> token = FindSubject(error, sql);
  if (!token) return error;
  const size_t offset = token->data() - sql.data();
  return {error.code(), Described(Advance(start, sql.substr(0, offset))) + ": " + error.what() +
                            Underlined(sql, offset)};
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
