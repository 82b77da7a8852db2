// The ways in which files write a BLOB, besides SQL's own \x48\x69.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace quern::internal {

// Whether `text` is PostgreSQL's hex format for bytea: one \x, then pairs of digits, as in \x4869.
bool IsHexBlob(std::string_view text);
// The bytes of a text for which IsHexBlob holds.
std::string ParseHexBlob(std::string_view text);
std::string HexBlobOf(std::string_view bytes);

// PostgreSQL's older escape format, such as Hi\000\\. Nothing unless it has an octal escape.
std::optional<std::string> ParseOctalBlob(std::string_view text);

// The hex format of a cell of FORMAT text. PostgreSQL writes one of its two formats there, while
// MySQL and ClickHouse write the bytes themselves.
std::string HexBlobOfDump(std::string_view cell);

}  // namespace quern::internal
