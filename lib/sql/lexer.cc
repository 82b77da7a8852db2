#include "sql/lexer.h"

#include <algorithm>
#include <array>

namespace quern::internal::sql {
namespace {

constexpr bool StartsWord(char c) { return IsLetter(c) || c == '_' || (c & 0x80) != 0; }
constexpr bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c) || c == '$'; }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

constexpr size_t SymbolLength(char first, char second, char third) {
  switch (first) {
    case '<':
      return second == '=' || second == '>' || second == '<' ? 2 : 1;
    case '>':
    case '=':
      return second == '=' || second == '>' ? 2 : 1;
    case '!':
      if (second == '~') return third == '*' || third == '~' ? 3 : 2;
      return second == '=' ? 2 : 1;
    case '~':
      return second == '*' || second == '~' ? 2 : 1;
    case ':':
      return second == ':' || second == '=' ? 2 : 1;
    case '-':
      return second != '>' ? 1 : third == '>' ? 3 : 2;
    case '|':
    case '/':
    case '*':
      return second == first ? 2 : 1;
    default:
      return 1;
  }
}

}  // namespace

Token Lexer::Next() {
  while (true) {
    while (at_ != end_ && IsSpace(*at_)) ++at_;
    const char* start = at_;
    if (Peek() == '-' && Peek(1) == '-') {
      at_ = std::find_if(at_, end_, [](char c) { return c == '\n' || c == '\r'; });
    } else if (Peek() == '/' && Peek(1) == '*') {
      if (!SkipBlockComment()) return {Token::Kind::kUnclosed, 0, {start, at_}};
    } else {
      Token token = {Scan()};
      token.text = {start, at_};
      if (token.kind == Token::Kind::kWord) token.key = WordKey(token.text);
      if (token.kind == Token::Kind::kSymbol) token.key = SymbolKey(token.text);
      return token;
    }
  }
}

Token::Kind Lexer::Scan() {
  using enum Token::Kind;
  if (at_ == end_) return kEnd;
  const char c = *at_;
  if (StartsWord(c)) {
    const char prefix = static_cast<char>(c | 0x20);
    if (Peek(1) == '\'' && (prefix == 'e' || prefix == 'x')) {
      ++at_;
      return SkipQuoted(prefix == 'e') ? kString : kUnclosed;
    }
    SkipWord();
    return kWord;
  }
  if (IsDigit(c) || (c == '.' && IsDigit(Peek(1)))) {
    SkipNumber();
    return kNumber;
  }
  if (c == '\'') return SkipQuoted(false) ? kString : kUnclosed;
  if (c == '"') return SkipQuoted(false) ? kQuotedName : kUnclosed;
  if (c == '?' || c == '$') {
    c == '?' ? void(++at_) : SkipWord();
    return kParameter;
  }
  at_ += SymbolLength(c, Peek(1), Peek(2));
  return kSymbol;
}

bool Lexer::SkipBlockComment() {
  size_t open = 0;
  while (at_ != end_) {
    if (*at_ == '/' && Peek(1) == '*') {
      at_ += 2;
      ++open;
    } else if (*at_ == '*' && Peek(1) == '/') {
      at_ += 2;
      if (--open == 0) return true;
    } else {
      ++at_;
    }
  }
  return false;
}

bool Lexer::SkipQuoted(bool backslashes) {
  const char quote = *at_++;
  while (at_ != end_) {
    const char c = *at_++;
    if (c == quote && Peek() != quote) return true;
    if ((c == quote || (backslashes && c == '\\')) && at_ != end_) ++at_;
  }
  return false;
}

void Lexer::SkipWord() {
  const char* at = at_;
  while (at != end_ && ContinuesWord(*at)) ++at;
  at_ = at;
}

void Lexer::SkipDigits() {
  while (IsDigit(Peek()) || (Peek() == '_' && IsDigit(Peek(1)))) ++at_;
}

void Lexer::SkipNumber() {
  SkipDigits();
  if (Peek() == '.') {
    ++at_;
    SkipDigits();
  }
  if ((Peek() | 0x20) == 'e' && (Peek(1) == '+' || Peek(1) == '-') && IsDigit(Peek(2))) at_ += 2;
  // Letters stay in the token, so that `10k` is refused rather than read as `10 AS k`.
  SkipWord();
}

bool IsReserved(Key word) {
  static constexpr auto kReserved = [] {
    std::array words = {
        "ALL"_key,       "AND"_key,    "AS"_key,     "ASC"_key,     "BETWEEN"_key, "CASE"_key,
        "CAST"_key,      "CREATE"_key, "CROSS"_key,  "DEFAULT"_key, "DESC"_key,    "DISTINCT"_key,
        "ELSE"_key,      "END"_key,    "EXCEPT"_key, "FALSE"_key,   "FETCH"_key,   "FOR"_key,
        "FROM"_key,      "FULL"_key,   "GROUP"_key,  "HAVING"_key,  "ILIKE"_key,   "IN"_key,
        "INNER"_key,     "INTO"_key,   "IS"_key,     "JOIN"_key,    "LATERAL"_key, "LEFT"_key,
        "INTERSECT"_key, "LIKE"_key,   "LIMIT"_key,  "NATURAL"_key, "NOT"_key,     "NULL"_key,
        "OFFSET"_key,    "ON"_key,     "OR"_key,     "ORDER"_key,   "OUTER"_key,   "QUALIFY"_key,
        "RIGHT"_key,     "SELECT"_key, "TABLE"_key,  "THEN"_key,    "TO"_key,      "TRUE"_key,
        "UNION"_key,     "USING"_key,  "WHEN"_key,   "WHERE"_key,   "WINDOW"_key,  "WITH"_key};
    std::sort(words.begin(), words.end());
    return words;
  }();
  return std::binary_search(kReserved.begin(), kReserved.end(), word);
}

}  // namespace quern::internal::sql
