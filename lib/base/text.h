// Building messages and comparing names, without the locale.
#pragma once

#include <array>
#include <charconv>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace quern::internal {

// Appends text, a character, a number, or anything that has ToString().
template <typename Part>
void AppendPart(std::string& out, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
    std::array<char, 32> digits;
    out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), part).ptr);
  } else if constexpr (requires { part.ToString(); }) {
    out += part.ToString();
  } else {
    out += part;
  }
}

template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::string out;
  (AppendPart(out, parts), ...);
  return out;
}

std::string Join(std::span<const std::string> parts, std::string_view separator);

// Users' text as it goes into a message: in double quotes, with control characters escaped, and
// cut short if it is long.
std::string Quoted(std::string_view text);

std::string AsciiLower(std::string_view text);

// Names match whatever the case of their ASCII letters.
bool SameName(std::string_view a, std::string_view b);

// `; did you mean "x"?` for the nearest of `known`, or nothing if none is near.
std::string Suggestion(std::string_view name, std::span<const std::string> known);

}  // namespace quern::internal
