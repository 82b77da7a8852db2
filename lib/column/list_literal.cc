#include "column/list_literal.h"

#include <utf8proc.h>

#include <array>

#include "base/text.h"
#include "column/text.h"

namespace quern::internal {
namespace {

class ListLiteralScanner {
 public:
  // `rest` is the text between the outer brackets.
  ListLiteralScanner(std::string_view rest, bool is_postgres)
      : rest_(TrimSpaces(rest)), is_postgres_(is_postgres) {}

  std::optional<std::vector<ListElement>> Split() {
    std::vector<ListElement> elements;
    while (!rest_.empty()) {
      if (!TakeElement(elements.emplace_back())) return std::nullopt;
      rest_ = TrimSpaces(rest_);
      if (rest_.empty()) break;
      if (Take() != ',') return std::nullopt;
      rest_ = TrimSpaces(rest_);
      // Python ends a tuple of one element with a comma.
      if (rest_.empty() && is_postgres_) return std::nullopt;
    }
    return elements;
  }

 private:
  char Take() {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }
  bool IsQuote(char c) const { return c == '"' || (c == '\'' && !is_postgres_); }
  bool Opens(char c) const { return c == '{' || (!is_postgres_ && (c == '[' || c == '(')); }
  bool Closes(char c) const { return c == '}' || (!is_postgres_ && (c == ']' || c == ')')); }

  bool TakeElement(ListElement& element) {
    std::string& text = element.text.emplace();
    if (IsQuote(rest_[0])) return TakeString(text);
    element.is_bare = !is_postgres_ || Opens(rest_[0]);
    if (Opens(rest_[0])) return TakeInnerList(text);
    const std::string_view word = rest_.substr(0, rest_.find(','));
    rest_.remove_prefix(word.size());
    text = TrimSpaces(word);
    if (text.empty() || text.find_first_of("\"\\{}") != std::string::npos) return false;
    if (SameName(text, "null") || (text == "None" && !is_postgres_)) element.text.reset();
    return true;
  }

  bool TakeString(std::string& out) {
    const char quote = Take();
    while (!rest_.empty()) {
      const char c = Take();
      if (c == quote) return true;
      if (c != '\\') {
        out += c;
      } else if (rest_.empty() || !TakeEscape(out)) {
        return false;
      }
    }
    return false;
  }

  bool TakeEscape(std::string& out) {
    constexpr std::string_view kLetters = "abfnrtv0";
    constexpr std::array kControls = {'\a', '\b', '\f', '\n', '\r', '\t', '\v', '\0'};
    const char c = Take();
    if (is_postgres_ || c == '\\' || c == '\'' || c == '"') {
      out += c;
    } else if (const size_t letter = kLetters.find(c); letter != std::string_view::npos) {
      out += kControls[letter];
    } else {
      return (c == 'x' || c == 'u' || c == 'U') && TakeCodePoint(c == 'x'   ? 2
                                                                 : c == 'u' ? 4
                                                                            : 8,
                                                                 out);
    }
    return true;
  }

  bool TakeCodePoint(int digits, std::string& out) {
    int64_t code_point = 0;
    for (; digits > 0; --digits) {
      const int digit = rest_.empty() ? -1 : HexDigitValue(Take());
      if (digit < 0) return false;
      code_point = code_point * 16 + digit;
    }
    if (code_point > INT32_MAX || !utf8proc_codepoint_valid(static_cast<int32_t>(code_point))) {
      return false;
    }
    std::array<uint8_t, 4> bytes{};
    const auto size = utf8proc_encode_char(static_cast<int32_t>(code_point), bytes.data());
    out.append(bytes.begin(), bytes.begin() + size);
    return true;
  }

  bool TakeInnerList(std::string& out) {
    const char* const start = rest_.data();
    size_t depth = 0;
    do {
      if (rest_.empty()) return false;
      if (IsQuote(rest_[0])) {
        if (!TakeString(out)) return false;
        continue;
      }
      const char c = Take();
      depth += Opens(c);
      depth -= Closes(c);
    } while (depth > 0);
    out.assign(start, rest_.data());
    return true;
  }

  std::string_view rest_;
  const bool is_postgres_;
};

}  // namespace

std::optional<std::vector<ListElement>> SplitListLiteral(std::string_view text) {
  if (text.size() < 2) return std::nullopt;
  const std::string brackets = {text.front(), text.back()};
  if (brackets != "{}" && brackets != "[]" && brackets != "()") return std::nullopt;
  // A Python set has a space after each comma, which PostgreSQL never writes.
  const bool is_python_set = text.starts_with("{'") && text.find("', ") != std::string_view::npos;
  const bool is_postgres = brackets == "{}" && !is_python_set;
  return ListLiteralScanner(text.substr(1, text.size() - 2), is_postgres).Split();
}

}  // namespace quern::internal
