// The words, symbols and values that SQL text is made of.
#pragma once

#include <cstdint>
#include <string_view>

namespace quern::internal::sql {

// A keyword or symbol packed into one number, so that the parser compares and switches on numbers.
// Letter case does not count. It is 0 for a word that cannot be a keyword.
using Key = uint64_t;

constexpr bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }

constexpr Key WordKey(std::string_view word) {
  constexpr size_t kLongestKeyword = 12;
  if (word.size() > kLongestKeyword) return 0;
  Key key = 0;
  for (const char c : word) {
    if (!IsLetter(c) && c != '_') return 0;
    key = key << 5 | (c & 31);
  }
  return key;
}

constexpr Key SymbolKey(std::string_view symbol) {
  Key key = 0;
  for (const char c : symbol) key = key << 8 | static_cast<uint8_t>(c);
  return key | Key{1} << 63;
}

consteval Key operator""_key(const char* text, size_t size) {
  return IsLetter(text[0]) ? WordKey({text, size}) : SymbolKey({text, size});
}

// A keyword or symbol as the grammar spells it.
struct Terminal {
  template <size_t kSize>
  consteval Terminal(const char (&spelling)[kSize])  // NOLINT(google-explicit-constructor)
      : key(operator""_key(spelling, kSize - 1)), text(spelling) {}

  Key key;
  const char* text;
};

struct Token {
  enum class Kind : uint8_t {
    kEnd,
    kWord,
    kQuotedName,
    kString,  // 'text', E'text' or X'hex'.
    kNumber,
    kParameter,
    kSymbol,
    kUnclosed,  // A string, name or comment that runs to the end of the text.
  };

  Kind kind = Kind::kEnd;
  Key key = 0;
  std::string_view text;  // Points into the statement, and includes any quotes.
};

}  // namespace quern::internal::sql
