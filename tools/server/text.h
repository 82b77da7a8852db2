// Small things that the server does with text.
#pragma once

#include <string>
#include <string_view>

namespace quern::server {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string AsciiLower(std::string_view text);
std::string AsciiUpper(std::string_view text);

// Between two `quote`s, with each of its own doubled: a name or a literal of SQL, or a cell of CSV.
std::string Enclosed(std::string_view text, char quote);

// One line of UTF-8, with a question mark for each control character.
std::string Printable(std::string_view text);
// For messages: printable, cut short, and in double quotes.
std::string Quoted(std::string_view text);

// With a question mark for each byte that is zero or is not part of a UTF-8 character.
std::string AsUtf8(std::string_view text);

void AppendHex(std::string_view bytes, std::string& out);

}  // namespace quern::server
