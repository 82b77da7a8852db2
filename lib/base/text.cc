#include "base/text.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace quern::internal {
namespace {

char LowerLetter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// Edits that turn `a` into `b`, where swapping two neighbours is one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), above(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string Join(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) out += separator;
    out += parts[i];
  }
  return out;
}

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 200;
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  size_t shown = std::min(text.size(), kLongest);
  while (shown > 0 && shown < text.size() && (text[shown] & 0xC0) == 0x80) --shown;
  std::string out = "\"";
  for (const char c : text.substr(0, shown)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F) {
      out += Concat("\\x", kHexDigits[byte >> 4], kHexDigits[byte & 15]);
    } else {
      out += c;
    }
  }
  return out + (shown < text.size() ? "...\"" : "\"");
}

std::string AsciiLower(std::string_view text) {
  std::string out(text);
  std::transform(out.begin(), out.end(), out.begin(), LowerLetter);
  return out;
}

bool SameName(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return LowerLetter(x) == LowerLetter(y); });
}

std::string Suggestion(std::string_view name, std::span<const std::string> known) {
  constexpr size_t kLongestCompared = 64;
  const std::string wanted = AsciiLower(name.substr(0, kLongestCompared));
  const std::string* nearest = nullptr;
  size_t least = wanted.size() / 2 + 1;
  for (const std::string& candidate : known) {
    const size_t distance = EditDistance(wanted, AsciiLower(candidate.substr(0, kLongestCompared)));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : Concat("; did you mean ", Quoted(*nearest), "?");
}

}  // namespace quern::internal
