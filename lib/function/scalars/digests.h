// Message digests, as raw bytes.
#pragma once

#include <string>
#include <string_view>

namespace quern::internal {

// RFC 1321.
std::string Md5Digest(std::string_view message);
// FIPS 180-4.
std::string Sha256Digest(std::string_view message);

}  // namespace quern::internal
