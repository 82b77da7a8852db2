// Characters of UTF-8 text. A character is one code point.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "base/arena.h"
#include "base/sandbox.h"
#include "column/text.h"

namespace quern::internal {

constexpr bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// Not a surrogate, and in range.
constexpr bool IsCharacterCode(int64_t code) {
  return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

inline int64_t CountCharacters(std::string_view text) {
  if (IsAscii(text)) return std::ssize(text);
  return std::count_if(text.begin(), text.end(), [](char c) { return StartsCharacter(c); });
}

// Where the character that is `count` after the one at `from` starts, or the size of the text.
inline size_t SkipCharacters(std::string_view text, size_t from, int64_t count) {
  for (; count > 0 && from < text.size(); --count) {
    ++from;
    while (from < text.size() && !StartsCharacter(text[from])) ++from;
  }
  return from;
}

// Removes the first character from `text`, and returns it.
inline std::string_view TakeCharacter(std::string_view& text) {
  const std::string_view first = text.substr(0, SkipCharacters(text, 0, 1));
  text.remove_prefix(first.size());
  return first;
}

// Of the first character; 0 if there is none.
int32_t CodePointOf(std::string_view text);
void AppendCodePoint(int32_t code, std::string& out);

// Character by character, whatever the language.
void AppendLowerCase(std::string_view text, std::string& out);
void AppendUpperCase(std::string_view text, std::string& out);

// CheckSteps for a search, which at worst compares all of `part` at each place of `text`.
inline void CheckSearch(std::string_view text, std::string_view part) {
  constexpr size_t kBytesOfStep = 8;
  CheckSteps(text.size() * (part.size() / kBytesOfStep));
}

// Throws kLimit if a function would make a value of this many bytes, which is too many, or too many
// beside those that it has made for the rows before.
void CheckTextSize(size_t bytes, const Arena& made);

}  // namespace quern::internal
