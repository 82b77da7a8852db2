#include "sql/error_offset.h"

#include "base/text.h"
#include "sql/lexer.h"

namespace quern::internal::sql {
namespace {

// Messages put the name or value that they are about in double quotes. It is the first, except in
// `"t" has no column "b"`.
std::string_view SubjectOf(std::string_view message) {
  constexpr size_t kNowhere = std::string_view::npos;
  if (const size_t at = message.find("has no column "); at != kNowhere) message.remove_prefix(at);
  const size_t open = message.find('"');
  const size_t close = open == kNowhere ? kNowhere : message.find('"', open + 1);
  return close == kNowhere ? "" : message.substr(open + 1, close - open - 1);
}

}  // namespace

std::optional<size_t> FindSubject(const Error& error, std::string_view text) {
  const std::string_view message = error.what();
  const std::string_view subject = SubjectOf(message);
  const bool is_about_value = error.code() == ErrorCode::kData;
  if (subject.empty() || (error.code() != ErrorCode::kInvalid && !is_about_value)) return {};
  std::optional<size_t> found;
  Lexer lexer(text);
  for (Token token = lexer.Next(); token.kind != Token::Kind::kEnd; token = lexer.Next()) {
    const bool is_string = token.kind == Token::Kind::kString;
    if (is_about_value && !is_string) continue;
    const bool is_quoted = is_string || token.kind == Token::Kind::kQuotedName;
    if (!SameName(is_quoted ? token.text.substr(1, token.text.size() - 2) : token.text, subject)) {
      continue;
    }
    // Where several tokens match, any will do only if the name does not exist at all.
    if (found) return message.starts_with("there is no ") ? found : std::nullopt;
    found = token.text.data() - text.data();
  }
  return found;
}

}  // namespace quern::internal::sql
