// JSON text. A value is kept as it was written, so numbers keep all of their digits.
#pragma once

#include <string>
#include <string_view>

#include "column/vector.h"

namespace quern::internal {

// Whether it is one JSON value, nested at most 1024 deep.
bool IsValidJson(std::string_view text);

// Appends `text` as a JSON string, in its quotes.
void AppendJsonString(std::string_view text, std::string& out);

// Appends any SQL value as JSON. What JSON has no type for, NaN included, becomes a string.
void AppendAsJson(const Vector& vector, size_t row, std::string& out);

// The rest take a valid value with no spaces around it.

inline bool IsJsonContainer(std::string_view json) {
  return json.starts_with('{') || json.starts_with('[');
}

// Without the spaces between its tokens, so that equal values from different writers are equal. It
// is `json` itself if that has none.
std::string_view MinifiedJson(Arena& arena, std::string_view json);

// A string without its quotes and escapes, or any other value as it is. It points into `value` if
// it can, and otherwise into `scratch`.
std::string_view JsonAsText(std::string_view value, std::string& scratch);

// The elements of an array or the members of an object. Other values have none.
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
