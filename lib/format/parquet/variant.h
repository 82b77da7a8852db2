// Parquet's VARIANT, a binary form of JSON with more types.
#pragma once

#include <string>
#include <string_view>

namespace quern::internal::parquet {

inline constexpr size_t kMaxVariantJsonBytes = 64'000'000;

// `metadata` has the names of the value's fields. What JSON has no type for becomes a string.
void AppendVariantAsJson(std::string_view metadata, std::string_view value, std::string& out);

}  // namespace quern::internal::parquet
