#include "scanner.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "errors.h"
#include "text.h"

namespace quern::server {
namespace {

bool IsWordByte(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || (c & 0x80) != 0;
}

bool IsEscapeString(std::string_view text) {
  return text.starts_with("E'") || text.starts_with("e'");
}

size_t BlockCommentLength(std::string_view text) {
  size_t at = 0;
  size_t depth = 0;
  do {
    const std::string_view pair = text.substr(at, 2);
    depth = pair == "/*" ? depth + 1 : pair == "*/" ? depth - 1 : depth;
    at += pair == "/*" || pair == "*/" ? 2 : 1;
  } while (depth > 0 && at < text.size());
  return depth > 0 ? 0 : at;
}

// The length of the white space or the comment at the start, or 0 if that comment is never closed.
// The library skips a byte order mark, so a BEGIN or a SET after one must be recognized here too.
size_t GapLength(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) return kByteOrderMark.size();
  if (text.starts_with("--")) return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("/*")) return BlockCommentLength(text);
  return std::min(text.find_first_not_of(" \t\n\r\v\f"), text.size());
}

// A string that is never closed, like such a comment, is one token up to the end.
size_t TokenLength(std::string_view text) {
  if (text.empty() || text[0] == ';') return 0;
  if (text.starts_with("/*")) return text.size();
  const bool has_escapes = IsEscapeString(text);
  const char quote = text[has_escapes ? 1 : 0];
  if (quote != '\'' && quote != '"') {
    return std::max<size_t>(1, std::ranges::find_if_not(text, IsWordByte) - text.begin());
  }
  for (size_t at = has_escapes ? 2 : 1; at + 1 < text.size(); ++at) {
    if (text[at] == quote && text[at + 1] != quote) return at + 1;
    if (text[at] == quote || (has_escapes && text[at] == '\\')) ++at;
  }
  return text.size();
}

// Takes what follows a backslash in E'...', and gives the byte that it stands for.
char TakeEscape(std::string_view& text) {
  if (text.starts_with('u') || text.starts_with('U')) {
    Fail(kFeatureNotSupported, "there is no escape \\u here; write the character itself");
  }
  const bool is_hex = text.starts_with('x');
  const std::string_view digits = is_hex ? text.substr(1, 2) : text.substr(0, 3);
  uint16_t code = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, is_hex ? 16 : 8);
  if (error == std::errc()) {
    text.remove_prefix(end - text.data());
    return static_cast<char>(code);
  }
  const char letter = text[0];
  text.remove_prefix(1);
  const size_t control = std::string_view("bfnrt").find(letter);
  return control == std::string_view::npos ? letter : "\b\f\n\r\t"[control];
}

std::string Unquoted(std::string_view token) {
  const bool has_escapes = IsEscapeString(token);
  std::string_view rest = token.substr(has_escapes ? 2 : 1);
  std::string text;
  while (rest.size() > 1) {
    const char c = rest[0];
    rest.remove_prefix(c == token.back() ? 2 : 1);
    text += has_escapes && c == '\\' ? TakeEscape(rest) : c;
  }
  return text;
}

}  // namespace

Scanner::Scanner(std::string_view sql) : sql_(sql), token_(sql.substr(0, 0)) { Advance(); }

void Scanner::Advance() {
  std::string_view rest = sql_.substr(offset() + token_.size());
  while (const size_t gap = GapLength(rest)) rest.remove_prefix(gap);
  token_ = rest.substr(0, TokenLength(rest));
}

std::string_view Scanner::Take() {
  const std::string_view taken = token_;
  Advance();
  return taken;
}

bool Scanner::Accept(std::string_view words) {
  Scanner ahead = *this;
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (ahead.token_.size() != word.size() || AsciiLower(ahead.token_) != word) return false;
    ahead.Advance();
    words.remove_prefix(std::min(words.size(), word.size() + 1));
  }
  *this = ahead;
  return true;
}

void Scanner::Expect(std::string_view words) {
  if (!Accept(words)) Expected(AsciiUpper(words));
}

void Scanner::ExpectEnd() const {
  if (!token_.empty()) Expected("the end of the statement");
}

std::string Scanner::TakeValue() {
  const char quote = token_.empty() ? '\0' : token_[IsEscapeString(token_) ? 1 : 0];
  if (IsWordByte(quote)) return AsciiLower(Take());
  if ((quote != '\'' && quote != '"') || token_.find(quote) == token_.rfind(quote) ||
      token_.back() != quote) {
    Expected("a name or a value");
  }
  return Unquoted(Take());
}

std::string_view Scanner::TakeParenthesized() {
  Expect("(");
  const size_t start = offset();
  for (size_t depth = 1; token_ != ")" || --depth > 0; Advance()) {
    if (token_.empty()) Expected(")");
    if (token_ == "(") ++depth;
  }
  const std::string_view inside = sql_.substr(start, offset() - start);
  Advance();
  return inside;
}

void Scanner::Expected(std::string_view what) const {
  Error error(ErrorCode::kSyntax, "syntax error: expected " + std::string(what) + ", found " +
                                      (token_.empty() ? "the end of the text" : Quoted(token_)));
  error.set_offset(offset());
  throw Error(error);
}

}  // namespace quern::server
