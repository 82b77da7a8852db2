// Takes JSON apart one level at a time. Values stay text, so numbers lose nothing.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace quern::internal {

inline constexpr int kMaxJsonFileDepth = 1000;

struct JsonMember {
  std::string_view key;    // Unescaped, and valid until the parser's next call. Empty in an array.
  std::string_view value;  // A part of the text that was given.
};

class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // Lists the members of an object or the elements of an array, and checks all that is within
  // them. Returns what is wrong, or nothing. NaN and Infinity count as numbers.
  std::string Split(std::string_view text, std::vector<JsonMember>& out);

  // The text of a string that Split gave; valid until the next call.
  std::string_view Unescape(std::string_view string);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

constexpr bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Of a value that is valid.
constexpr bool IsJsonString(std::string_view value) { return value[0] == '"'; }
constexpr bool IsJsonNull(std::string_view value) { return value[0] == 'n'; }

// Appends a value on one line.
void AppendJsonLine(std::string_view value, std::string& out);

// As IsValidUtf8, but several times faster on long texts.
bool IsUtf8Block(std::string_view text);

}  // namespace quern::internal
