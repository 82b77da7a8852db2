// Cuts SQL text into tokens.
#pragma once

#include "sql/token.h"

namespace quern::internal::sql {

// Neither throws nor allocates. A copy reads on from the same place.
class Lexer {
 public:
  explicit Lexer(std::string_view text) : at_(text.data()), end_(text.data() + text.size()) {}

  // At the end of the text, every call returns kEnd.
  Token Next();

 private:
  char Peek(size_t ahead = 0) const {
    return ahead < static_cast<size_t>(end_ - at_) ? at_[ahead] : '\0';
  }
  Token::Kind Scan();
  // These two return false if the text ends first.
  bool SkipBlockComment();
  bool SkipQuoted(bool backslashes);
  void SkipWord();
  void SkipNumber();
  void SkipDigits();

  const char* at_;
  const char* end_;
};

// A word that is a name only in double quotes.
bool IsReserved(Key word);

}  // namespace quern::internal::sql
