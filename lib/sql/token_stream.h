// The parser's place in the text: looking ahead, names, limits and errors.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "quern/error.hpp"
#include "sql/lexer.h"
#include "sql/query.h"

namespace quern::internal::sql {

class TokenStream {
 public:
  // `origin` is where `text` starts in what the host gave, unless it is stored text.
  explicit TokenStream(std::string_view text, std::optional<size_t> origin = std::nullopt);

  const Token& token() const { return token_; }
  // The token that is `count` after the current one.
  Token Ahead(int count = 1) const;
  Token Take();

  bool At(Token::Kind kind) const { return token_.kind == kind; }
  bool At(Terminal terminal) const { return token_.key == terminal.key; }
  bool At(Terminal first, Terminal second) const { return At(first) && Ahead().key == second.key; }
  bool Accept(Terminal terminal) {
    if (!At(terminal)) return false;
    Take();
    return true;
  }
  // Consumes both tokens, or neither.
  bool Accept(Terminal first, Terminal second) {
    return At(first, second) && Accept(first) && Accept(second);
  }
  void Expect(Terminal terminal);

  bool AtName() const {
    return At(Token::Kind::kQuotedName) || (At(Token::Kind::kWord) && !IsReserved(token_.key));
  }
  // `what` is for the error: "a table name".
  std::string Name(std::string_view what);
  // Like the above, but also accepts a reserved word, for places where it can only be a name, as
  // after AS.
  std::string AnyName(std::string_view what);
  // Column names in parentheses.
  std::vector<std::string> NameList();
  // The value of a kString.
  std::string String();

  // Items with commas between them.
  template <typename ParseItem>
  auto List(ParseItem parse) {
    std::vector<std::invoke_result_t<ParseItem, TokenStream&>> items;
    do {
      items.push_back(parse(*this));
    } while (Accept(","));
    return items;
  }

  // From the start of `first` to the end of the last token taken.
  std::string_view TextFrom(const Token& first) const { return {first.text.data(), taken_end_}; }
  size_t OffsetOf(const Token& token) const { return token.text.data() - text_.data(); }
  // For a node that starts at the current token.
  Offset NodeOffset() const {
    return origin_ ? std::min<size_t>(*origin_ + OffsetOf(token_), kNoOffset) : kNoOffset;
  }

  // Starts counting size and parameters anew.
  void StartStatement();
  // Takes a kParameter, and returns its index.
  size_t TakeParameter();
  size_t parameters() const { return parameters_; }
  const std::vector<std::string>& parameter_names() const { return parameter_names_; }

  // For Statement::target.
  std::optional<TableName>& target() { return target_; }

  [[noreturn]] void Expected(std::string_view what) const;
  // Throws if the current token starts syntax that only other databases have.
  void RefuseAbsentSyntax() const;
  [[noreturn]] void FailAt(const Token& token, std::string_view problem,
                           ErrorCode code = ErrorCode::kSyntax) const;

  // Held while something that may nest is parsed.
  class Nesting {
   public:
    // With `wraps_previous`, what was parsed just before counts as being under it.
    explicit Nesting(TokenStream& in, bool wraps_previous = false);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting();

    // Records that everything parsed under this Nesting has become the operand of a new operator,
    // and so is one level deeper.
    void Wrap();

   private:
    TokenStream& in_;
    int outer_height_;
  };

 private:
  std::string_view text_;
  std::optional<size_t> origin_;
  Lexer lexer_;
  Token token_;
  const char* taken_end_;
  const char* statement_start_;
  size_t parameters_ = 0;
  char parameter_style_ = 0;
  std::vector<std::string> parameter_names_;
  std::map<std::string, size_t> parameter_numbers_;  // By name, in lower case.
  std::optional<TableName> target_;
  int depth_ = 0;
  int height_ = 0;  // The longest path in the tree under the innermost Nesting, from the root.
};

}  // namespace quern::internal::sql
