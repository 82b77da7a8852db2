#include "sql/token_stream.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/stack.h"
#include "column/text.h"
#include "sql/absent.h"
#include "sql/parser.h"

namespace quern::internal::sql {
namespace {

constexpr bool StartsCharacter(char c) { return (c & 0xC0) != 0x80; }

size_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, StartsCharacter);
}

// The line, or some of it, over a caret that points at `position`.
std::string PointInto(std::string_view line, size_t position) {
  constexpr size_t kReach = 60;
  size_t first = position - std::min(position, kReach);
  size_t last = std::min(line.size(), position + kReach);
  while (first < position && !StartsCharacter(line[first])) ++first;
  while (last > position && last < line.size() && !StartsCharacter(line[last])) --last;
  std::string shown(line.substr(first, last - first));
  const bool is_text = IsValidUtf8(shown);
  for (char& c : shown) {
    if (static_cast<uint8_t>(c) < ' ' || c == '\x7F') c = ' ';
    if (!is_text && (c & 0x80) != 0) c = '?';
  }
  const std::string_view lead = first > 0 ? "..." : "";
  const size_t indent = lead.size() + CountCharacters(shown.substr(0, position - first));
  return Concat("\n  ", lead, shown, last < line.size() ? "..." : "", "\n  ",
                std::string(indent, ' '), "^");
}

std::optional<char> EscapedCharacter(char c) {
  constexpr std::string_view kWritten = "bfnrt\\'\"";
  constexpr std::string_view kMeant = "\b\f\n\r\t\\'\"";
  const size_t found = kWritten.find(c);
  return found == std::string_view::npos ? std::nullopt : std::optional(kMeant[found]);
}

// Nothing if it has an unknown escape.
std::optional<std::string> Unquote(std::string_view quoted, bool backslashes) {
  const char quote = quoted.front();
  const std::string_view body = quoted.substr(1, quoted.size() - 2);
  if (!backslashes && body.find(quote) == std::string_view::npos) return std::string(body);
  std::string text;
  for (size_t i = 0; i < body.size(); ++i) {
    const std::optional<char> c =
        backslashes && body[i] == '\\' ? EscapedCharacter(body[++i]) : body[i += body[i] == quote];
    if (!c) return std::nullopt;
    text += *c;
  }
  return text;
}

}  // namespace

TokenStream::TokenStream(std::string_view text, std::optional<size_t> origin)
    : text_(text),
      origin_(origin),
      lexer_(text),
      token_(lexer_.Next()),
      taken_end_(text.data()),
      statement_start_(text.data()) {}

Token TokenStream::Ahead(int count) const {
  Lexer lexer = lexer_;
  for (int i = 1; i < count; ++i) lexer.Next();
  return lexer.Next();
}

Token TokenStream::Take() {
  const Token taken = token_;
  taken_end_ = taken.text.data() + taken.text.size();
  if (static_cast<size_t>(taken_end_ - statement_start_) > kMaxStatementBytes) {
    FailAt(taken,
           Concat("a statement has at most ", kMaxStatementBytes >> 20,
                  " MiB; load many rows with COPY or an appender"),
           ErrorCode::kLimit);
  }
  token_ = lexer_.Next();
  return taken;
}

void TokenStream::Expect(Terminal terminal) {
  if (Accept(terminal)) return;
  Expected(IsLetter(terminal.text[0]) ? terminal.text : Quoted(terminal.text));
}

std::string TokenStream::Name(std::string_view what) {
  if (At(Token::Kind::kWord) && !AtName()) {
    FailAt(token_, Concat("expected ", what, ", found the keyword ", token_.text,
                          ", which is a name only in double quotes"));
  }
  return AnyName(what);
}

std::string TokenStream::AnyName(std::string_view what) {
  if (!At(Token::Kind::kWord) && !At(Token::Kind::kQuotedName)) Expected(what);
  if (token_.key == 0 && !IsValidUtf8(token_.text)) FailAt(token_, "this name is not UTF-8");
  if (token_.text.find('\0') != std::string_view::npos) FailAt(token_, "this name has a zero byte");
  if (At(Token::Kind::kWord)) return std::string(Take().text);
  if (token_.text.size() == 2) FailAt(token_, "a name cannot be empty; text goes in single quotes");
  return Unquote(Take().text, false).value_or("");
}

std::vector<std::string> TokenStream::NameList() {
  Expect("(");
  std::vector<std::string> names = List([](TokenStream& in) { return in.Name("a column name"); });
  Expect(")");
  return names;
}

std::string TokenStream::String() {
  if (!At(Token::Kind::kString) || (token_.text[0] | 0x20) == 'x')
    Expected("text in single quotes");
  if (!IsValidUtf8(token_.text)) FailAt(token_, "this text is not UTF-8; write bytes as X'00FF'");
  const bool backslashes = token_.text[0] != '\'';
  std::optional<std::string> text = Unquote(token_.text.substr(backslashes ? 1 : 0), backslashes);
  if (!text) FailAt(token_, R"(the escapes of E'...' are \b \f \n \r \t \\ \' and \")");
  Take();
  return std::move(*text);
}

void TokenStream::StartStatement() {
  statement_start_ = token_.text.data();
  parameters_ = 0;
  parameter_style_ = 0;
  parameter_names_.clear();
  target_.reset();
  parameter_numbers_.clear();
  height_ = 0;
}

size_t TokenStream::TakeParameter() {
  const Token parameter = Take();
  const std::string_view name = parameter.text.substr(1);
  const bool is_named = !name.empty() && !IsDigit(name[0]) && name[0] != '$' && IsValidUtf8(name);
  const char style = is_named ? 'n' : parameter.text[0];
  if (parameter_style_ != 0 && parameter_style_ != style) {
    FailAt(parameter,
           "a statement's parameters are all ?, all numbered like $1, or all named like $city");
  }
  parameter_style_ = style;
  size_t number = parameters_ + 1;
  if (is_named) {
    const auto [known, is_new] = parameter_numbers_.try_emplace(AsciiLower(name), number);
    if (is_new) parameter_names_.emplace_back(name);
    number = known->second;
  } else if (style == '$') {
    const auto [end, error] = std::from_chars(parameter.text.data() + 1, taken_end_, number);
    if (error != std::errc() || end != taken_end_ || number == 0) {
      FailAt(parameter, "a parameter is ?, a number such as $1, or a name such as $city");
    }
  }
  if (number > kMaxParameters) {
    FailAt(parameter, Concat("a statement has at most ", kMaxParameters, " parameters"),
           ErrorCode::kLimit);
  }
  parameters_ = std::max(parameters_, number);
  return number - 1;
}

void TokenStream::Expected(std::string_view what) const {
  if (At(Token::Kind::kUnclosed)) {
    const char opening = token_.text[0];
    FailAt(token_, opening == '/'   ? "this comment is never closed"
                   : opening == '"' ? "this quoted name is never closed"
                                    : "this text is never closed");
  }
  RefuseAbsentSyntax();
  const std::string found = At(Token::Kind::kEnd)      ? "the end of the text"
                            : IsValidUtf8(token_.text) ? Quoted(token_.text)
                                                       : "bytes that are not UTF-8";
  FailAt(token_, Concat("expected ", what, ", found ", found));
}

void TokenStream::RefuseAbsentSyntax() const {
  if (const std::optional<std::string_view> advice = AdviceForAbsentSyntax(token_)) {
    FailAt(token_, *advice, ErrorCode::kUnsupported);
  }
}

void TokenStream::FailAt(const Token& token, std::string_view problem, ErrorCode code) const {
  const size_t offset =
      token.kind == Token::Kind::kEnd ? taken_end_ - text_.data() : OffsetOf(token);
  const std::string_view before = text_.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  const std::string_view line = text_.substr(line_start, text_.find('\n', offset) - line_start);
  Error error(code, Concat(code == ErrorCode::kSyntax ? "syntax error at line " : "line ",
                           std::ranges::count(before, '\n') + 1, ", column ",
                           CountCharacters(before.substr(line_start)) + 1, ": ", problem,
                           PointInto(line, offset - line_start)));
  if (origin_) error.set_offset(*origin_ + offset);
  throw std::move(error);
}

TokenStream::Nesting::Nesting(TokenStream& in, bool wraps_previous)
    : in_(in), outer_height_(in.height_) {
  CheckStack();
  if (in.depth_ >= kMaxDepth) {
    in.FailAt(in.token_, Concat("expressions and queries nest at most ", kMaxDepth, " deep"),
              ErrorCode::kLimit);
  }
  ++in.depth_;
  if (!wraps_previous) in.height_ = in.depth_;
}

TokenStream::Nesting::~Nesting() {
  --in_.depth_;
  in_.height_ = std::max(in_.height_, outer_height_);
}

void TokenStream::Nesting::Wrap() {
  if (++in_.height_ > kMaxChain) {
    in_.FailAt(in_.token_, Concat("at most ", kMaxChain, " operators or joins can be chained"),
               ErrorCode::kLimit);
  }
}

}  // namespace quern::internal::sql
