#include "store/location.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/error.h"

namespace quern::internal {
namespace {

// Schemes that people write without slashes too, as in file:db. Any other word before a colon may
// be part of a local name, such as backup-10:30.
constexpr std::string_view kBareSchemes[] = {
    "abfs", "abfss", "az",  "duckdb", "file",  "gcs", "gs", "hdfs", "http", "https",
    "jdbc", "md",    "mem", "memory", "quern", "r2",  "s3", "s3a",  "s3n",  "sqlite"};

[[noreturn]] void RefusePath(std::string_view start, std::string_view advice) {
  // Only the start is shown, since the rest of an address may hold a password.
  Fail(ErrorCode::kInvalid, "a path cannot start with ", Quoted(start), ": ", advice,
       ". For a local name that starts so, put ./ in front, with no doubled slash");
}

void RefuseAddress(std::string_view path) {
  const size_t colon = path.find(':');
  if (colon == std::string_view::npos) return;
  const std::string scheme = AsciiLower(path.substr(0, colon));
  const bool has_slash_after_scheme = path.substr(0, path.find_first_of("/\\")).ends_with(':');
  const bool has_bare_scheme = std::ranges::count(kBareSchemes, scheme) > 0;
  if (colon > 0 && !has_slash_after_scheme && !has_bare_scheme && path.find("://") == path.npos) {
    return;
  }
  const std::string_view start = path.substr(0, colon + 1);
  if (colon == 0 || scheme.starts_with("mem")) {
    RefusePath(start, "a database in memory is named exactly :memory:");
  }
  if (scheme == "file") RefusePath(start, "give the path itself, such as /data/metrics");
  RefusePath(start, "the one kind of address that Quern takes is s3://bucket/name, in lower case");
}

}  // namespace

Location LocationOf(std::string_view path) {
  if (path.find('\0') != path.npos) Fail(ErrorCode::kInvalid, "a path cannot hold a zero byte");
  if (path == ":memory:") return Location::kMemory;
  if (path.starts_with("s3://")) return Location::kS3;
  // A stray space, as from a settings file, does not make an address a local name.
  while (!path.empty() && absl::ascii_isspace(path[0])) path.remove_prefix(1);
  if (path.starts_with('~') || path.starts_with('$')) {
    RefusePath(path.substr(0, 1), "only a shell expands that, so give the path in full");
  }
  RefuseAddress(path);
  return Location::kLocal;
}

void RequireLocal(std::string_view path, std::string_view user) {
  const Location location = LocationOf(path);
  if (location == Location::kLocal) return;
  if (location == Location::kS3) {
    Fail(ErrorCode::kUnsupported, user, " takes a local path, not one on S3");
  }
  Fail(ErrorCode::kInvalid, user, " takes a local path, not :memory:");
}

}  // namespace quern::internal
