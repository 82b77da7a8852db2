#include "text.h"

#include <utf8proc.h>

#include <cstdint>

namespace quern::server {

std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c;
  return lower;
}

std::string AsciiUpper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c;
  return upper;
}

std::string Enclosed(std::string_view text, char quote) {
  std::string enclosed(1, quote);
  for (const char c : text) enclosed.append(c == quote ? 2 : 1, c);
  return enclosed + quote;
}

std::string Printable(std::string_view text) {
  std::string shown = AsUtf8(text);
  for (size_t at = 0; at < shown.size(); ++at) {
    const auto byte = static_cast<uint8_t>(shown[at]);
    if (byte < ' ' || byte == 0x7F) shown[at] = '?';
    // U+0080 to U+009F are control characters too.
    if (byte == 0xC2 && static_cast<uint8_t>(shown[at + 1]) < 0xA0) shown.replace(at, 2, "??");
  }
  return shown;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  const std::string shown = Printable(text.substr(0, kMostBytes));
  return Enclosed(text.size() > kMostBytes ? shown + "..." : shown, '"');
}

std::string AsUtf8(std::string_view text) {
  std::string valid(text);
  for (size_t at = 0; at < valid.size();) {
    int32_t code_point = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(&valid[at]),
                                       static_cast<ptrdiff_t>(valid.size() - at), &code_point);
    if (size > 0 && code_point != 0) {
      at += size;
    } else {
      valid[at++] = '?';
    }
  }
  return valid;
}

void AppendHex(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const uint8_t byte : bytes) {
    out += kDigits[byte >> 4];
    out += kDigits[byte & 15];
  }
}

}  // namespace quern::server
