// Reads SQL a token at a time: enough to tell statements apart, and to parse the few that are the
// server's own.
#pragma once

#include <string>
#include <string_view>

namespace quern::server {

class Scanner {
 public:
  explicit Scanner(std::string_view sql);

  // The current token as it is written. It is empty at the statement's end.
  std::string_view token() const { return token_; }
  std::string_view Take();
  // Of the current token, in bytes from the start of the text.
  size_t offset() const { return token_.data() - sql_.data(); }

  // `words` are in lower case, with one space between them. Takes all of them or none.
  bool Accept(std::string_view words);
  bool At(std::string_view words) const { return Scanner(*this).Accept(words); }
  void Expect(std::string_view words);
  void ExpectEnd() const;

  // A word in lower case, or a name or a string without its quotes.
  std::string TakeValue();
  // Takes what stands in parentheses here, and gives it without them.
  std::string_view TakeParenthesized();

  [[noreturn]] void Expected(std::string_view what) const;

 private:
  void Advance();

  std::string_view sql_;
  std::string_view token_;
};

}  // namespace quern::server
