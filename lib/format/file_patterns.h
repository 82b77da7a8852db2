// Which files a glob or a folder stands for, here and on S3.
#pragma once

#include <string>
#include <string_view>

namespace quern::internal {

// What the name of a folder means.
enum class FolderUse {
  kRefuse,
  kReadAsTable,  // Its files, at any depth, as Spark and Hive write a table.
};

// Whether the glob has the part "**", which stands for any number of folders.
bool IsRecursiveGlob(std::string_view pattern);

// As os::MatchesGlob, but with "**".
bool MatchesFilePattern(std::string_view pattern, std::string_view path);

// Whether a file of the table in `folder` holds rows, by its path from there. Writers keep their
// markers, checksums and unfinished work under names that start with "." or "_".
bool HoldsRowsOfTable(std::string_view folder, std::string_view relative_path);

}  // namespace quern::internal
