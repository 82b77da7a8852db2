#include "format/file_patterns.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/os.h"

namespace quern::internal {
namespace {

std::vector<std::string> PartsOfPath(std::string_view path) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; start <= path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    parts.emplace_back(path.substr(start, end - start));
  }
  return parts;
}

}  // namespace

bool IsRecursiveGlob(std::string_view pattern) {
  return std::ranges::count(PartsOfPath(pattern), "**") > 0;
}

bool MatchesFilePattern(std::string_view pattern, std::string_view path) {
  std::vector<std::string> wanted = PartsOfPath(pattern);
  if (wanted.back() == "**") wanted.emplace_back("*");
  const std::vector<std::string> parts = PartsOfPath(path);
  // matches[n] tells whether the pattern so far matches the first n parts of the path.
  std::vector<bool> matches(parts.size() + 1);
  matches[0] = true;
  for (const std::string& glob : wanted) {
    std::vector<bool> next(matches.size());
    const bool is_recursive = glob == "**";
    next[0] = is_recursive && matches[0];
    for (size_t n = 0; n < parts.size(); ++n) {
      const bool reaches_part = is_recursive ? next[n] : matches[n];
      next[n + 1] =
          (is_recursive && matches[n + 1]) || (reaches_part && os::MatchesGlob(glob, parts[n]));
    }
    matches = std::move(next);
  }
  return matches.back();
}

bool HoldsRowsOfTable(std::string_view folder, std::string_view relative_path) {
  if (relative_path.starts_with("_delta_log/")) {
    Fail(ErrorCode::kUnsupported, folder,
         " is a Delta Lake table, whose files may hold deleted rows; export it as Parquet");
  }
  return std::ranges::none_of(PartsOfPath(relative_path), [](std::string_view name) {
    return name.starts_with('.') || (name.starts_with('_') && name.find('=') == name.npos);
  });
}

}  // namespace quern::internal
