// JSON text.
#pragma once

#include <string>
#include <string_view>

namespace quern::internal {

// Whether it is one JSON value, nested at most 1024 deep.
bool IsValidJson(std::string_view text);

// Appends `text` as a JSON string, in its quotes.
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace quern::internal
