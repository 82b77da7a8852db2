#include "format/text/blob_text.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "column/text.h"

namespace quern::internal {

bool IsHexBlob(std::string_view text) {
  return text.starts_with("\\x") && text.size() % 2 == 0 &&
         std::ranges::all_of(text.substr(2), [](char c) { return HexDigitValue(c) >= 0; });
}

std::string ParseHexBlob(std::string_view text) {
  std::string bytes;
  for (size_t i = 2; i < text.size(); i += 2) {
    bytes += static_cast<char>(HexDigitValue(text[i]) << 4 | HexDigitValue(text[i + 1]));
  }
  return bytes;
}

std::string HexBlobOf(std::string_view bytes) {
  return "\\x" + absl::BytesToHexString({bytes.data(), bytes.size()});
}

std::optional<std::string> ParseOctalBlob(std::string_view text) {
  std::string bytes;
  bool has_octal = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] < ' ' || text[i] > '~') return std::nullopt;
    if (text[i] != '\\' || text.substr(++i).starts_with('\\')) {
      bytes += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i, 3);
    if (digits.size() < 3 || digits[0] > '3' ||
        digits.find_first_not_of("01234567") != std::string_view::npos) {
      return std::nullopt;
    }
    bytes += static_cast<char>((digits[0] - '0') << 6 | (digits[1] - '0') << 3 | (digits[2] - '0'));
    has_octal = true;
    i += 2;
  }
  return has_octal ? std::optional(bytes) : std::nullopt;
}

std::string HexBlobOfDump(std::string_view cell) {
  if (IsHexBlob(cell)) return std::string(cell);
  const std::optional<std::string> bytes = ParseOctalBlob(cell);
  return HexBlobOf(bytes ? *bytes : cell);
}

}  // namespace quern::internal
