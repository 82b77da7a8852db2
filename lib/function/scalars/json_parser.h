// The JSON parser, for SQL's functions and for files alike. It builds no tree: a value is a part of
// the text, so numbers keep all of their digits and nothing is copied.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.h"

namespace quern::internal {

inline constexpr size_t kMaxJsonDepth = 1024;

// After a backslash, each of these letters stands for the character below it.
inline constexpr std::string_view kJsonEscapeLetters = "\"\\/bfnrt";
inline constexpr std::string_view kJsonEscapedCharacters = "\"\\/\b\f\n\r\t";

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Checking text

// Whether the text is one value by RFC 8259, in UTF-8, and nested at most kMaxJsonDepth deep.
bool IsValidJson(std::string_view text);

struct JsonMember {
  std::string_view key;  // A JSON string, with its quotes. Empty in an array.
  std::string_view value;
};

// Checks a value from a file and, in the same pass, lists its members or elements. Returns what is
// wrong with it, if anything. Unlike IsValidJson, it takes NaN and Infinity as numbers, refuses
// half a surrogate pair (which no text could hold), and leaves it to the caller to check UTF-8.
std::optional<std::string> SplitJson(std::string_view text, std::vector<JsonMember>& members);

// The length of the value that `text` starts with, going by quotes and brackets alone. It is 0 if
// the value does not end. For finding the records of a file before they are checked.
size_t JsonValueLength(std::string_view text);

// Reading a value that is valid, and has no spaces around it

constexpr bool IsJsonString(std::string_view value) { return value[0] == '"'; }
constexpr bool IsJsonNull(std::string_view value) { return value[0] == 'n'; }
constexpr bool IsJsonContainer(std::string_view value) {
  return value.starts_with('{') || value.starts_with('[');
}

// A string without its quotes and escapes, or any other value as it is. The result points into
// `value` if it can, and otherwise into `scratch`.
std::string_view JsonAsText(std::string_view value, std::string& scratch);

// The value without the spaces between its tokens, so that equal values from different writers are
// equal. The result is `value` itself if that has none.
std::string_view MinifiedJson(Arena& arena, std::string_view value);

// Iterates over the elements of an array or the members of an object. Other values have none.
class JsonItems {
 public:
  explicit JsonItems(std::string_view value);

  // Moves to the first or next item.
  bool Next();
  // A JSON string, or empty in an array.
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

 private:
  std::string_view TakeValue();

  std::string_view rest_;
  std::string_view key_;
  std::string_view value_;
  bool is_object_;
};

}  // namespace quern::internal
