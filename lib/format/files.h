// Users' files as rows, and rows as files: COPY, read_csv, read_json, read_parquet and FROM 'file'.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "column/source.h"
#include "store/s3/options.h"

namespace quern::internal {

// An option of COPY or of a table function. One that is written without a value is true.
struct FileOption {
  std::string name;  // In lower case.
  Datum value;
};

struct RejectedRow {
  std::string file;
  int64_t line = 0;
  std::string column;  // Empty if the row as a whole is at fault.
  std::string reason;
  std::string text;  // The row as the file has it, with invalid UTF-8 written as \xFF.
};

// The rows that ON_ERROR 'skip' left out of one statement. Thread-safe.
class RejectedRows {
 public:
  // Throws kLimit once they take more than 256 MB.
  void Add(RejectedRow row);
  size_t size() const;

  // The same, as a table for SQL to read: ordered by file and line.
  static Schema TableSchema();
  Batch ToBatch() const;

 private:
  mutable Mutex mutex_;
  std::vector<RejectedRow> rows_ ABSL_GUARDED_BY(mutex_);
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// A column of the table that is being loaded.
struct TargetColumn {
  std::string name;
  Type type;
  bool not_null = false;
  Datum absent;  // For rows that do not mention the column: NULL, or a value of `type`.
};

struct ReadRequest {
  std::string path;    // A file or a glob, here or on S3, or "/dev/stdin".
  std::string format;  // "csv", "json" or "parquet"; empty to go by the options or the name.
  std::vector<FileOption> options;
  std::vector<TargetColumn> target;  // Empty to take names and types from the file.
  std::shared_ptr<RejectedRows> rejected = std::make_shared<RejectedRows>();
  S3Options s3;
  std::optional<std::string_view> bytes;  // If set, they are the file, and `path` only names it.
};

struct FileTable {
  // With a target: all of its columns in order, and then those that ADD_COLUMNS found, which the
  // caller adds to the table.
  Schema schema;
  double rows = 0;  // An estimate.
  // Makes a source of the columns at these positions. A pipe can be read only once.
  std::function<SourcePtr(std::vector<size_t> positions)> open;
};

// Checks the options, finds the files, and reads enough of them to know the schema.
FileTable OpenFiles(ReadRequest request, const Context& context);

// Writes all of `rows`, in order, and returns their number. The file appears whole or not at all.
uint64_t WriteFile(const std::string& path, const std::vector<FileOption>& options,
                   const Schema& schema, Source& rows, const Context& context);

// Converts JSON objects, one a line or in one array, to all of the target's columns. A key that
// names no column is an error.
std::vector<Batch> ParseJsonEvents(std::string_view text, const std::vector<TargetColumn>& target);

}  // namespace quern::internal
