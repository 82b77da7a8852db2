// Decides what kind of place a user's path names. Every path that a user gives comes through here.
#pragma once

#include <string_view>

namespace quern::internal {

enum class Location { kLocal, kMemory, kS3 };

// Throws kInvalid for a path that is meant as something else, and so must not be taken for a local
// name: another kind of address, such as gs://bucket; a misspelled one, such as :memory or
// s3:/bucket; or what only a shell would expand, such as ~/db.
Location LocationOf(std::string_view path);

// Also throws unless the path is local. `user` is what takes it, for the message.
void RequireLocal(std::string_view path, std::string_view user);

}  // namespace quern::internal
