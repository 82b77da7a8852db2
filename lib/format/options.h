// The options of COPY and of the table functions, checked.
#pragma once

#include <optional>
#include <string>

#include "format/files.h"

namespace quern::internal {

enum class FileFormat { kCsv, kJson, kParquet, kSpreadsheet };
enum class Compression { kNone, kGzip, kZstd };
enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

// Unquoted, this is NULL in a CSV column of any type, unless the option NULL names another text.
inline constexpr std::string_view kCsvNull = "\\N";

struct ReadOptions {
  FileFormat format = FileFormat::kCsv;
  std::string encoding;      // Empty for UTF-8.
  bool is_appended = false;  // Then there are no options for a message to suggest.
  bool skip_errors = false;
  bool add_columns = false;
  bool ignore_unknown = false;
  bool all_varchar = false;
  std::optional<uint64_t> sample_rows;

  std::string time_zone;
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<int> epoch_digits;  // Of a second, in an epoch number: 0, 3, 6 or 9.
  std::optional<char> decimal_mark;

  std::optional<char> delimiter;
  std::optional<char> quote = '"';
  std::optional<bool> header;
  std::optional<uint64_t> skip_lines;
  std::string null{kCsvNull};
  bool trim = true;
};

struct WriteOptions {
  FileFormat format = FileFormat::kCsv;
  Compression compression = Compression::kNone;
  char delimiter = ',';
  bool header = true;
  std::string null;
};

// `path` is one of the request's files.
ReadOptions CheckReadOptions(const ReadRequest& request, std::string_view path);
WriteOptions CheckWriteOptions(const std::vector<FileOption>& options, std::string_view path);

Compression CompressionOfName(std::string_view path);

}  // namespace quern::internal
