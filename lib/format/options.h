// The options of COPY and of the table functions, checked.
#pragma once

#include <optional>
#include <string>

#include "format/files.h"

namespace quern::internal {

// kText is the backslash-escaped format of PostgreSQL's COPY.
enum class FileFormat { kCsv, kJson, kParquet, kText, kSpreadsheet };
enum class Compression { kNone, kGzip, kZstd };
enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

// Unquoted, this is NULL in a CSV column of any type, unless the option NULL names another text.
inline constexpr std::string_view kCsvNull = "\\N";

// The value of an option such as QUOTE, which '' turns off.
using CharacterOrNone = std::optional<char>;

struct ReadOptions {
  FileFormat format = FileFormat::kCsv;
  std::string encoding;      // Empty for UTF-8.
  bool is_appended = false;  // The text comes from an appender, which takes no options.
  bool skip_errors = false;
  bool add_columns = false;
  bool ignore_unknown = false;
  bool hive_partitioning = true;  // Of Parquet.
  bool all_varchar = false;
  std::optional<uint64_t> sample_rows;

  std::string time_zone;
  DateOrder date_order = DateOrder::kUnknown;
  std::optional<int>
      epoch_digits;  // The digits of an epoch number after the seconds: 0, 3, 6 or 9.
  std::optional<char> decimal_mark;
  std::string date_format;  // As strptime takes them; empty if not given.
  std::string timestamp_format;

  // What is not given is detected.
  std::optional<char> delimiter;
  std::optional<CharacterOrNone> quote;
  std::optional<CharacterOrNone> escape;
  std::optional<CharacterOrNone> comment;
  std::optional<bool> header;
  std::optional<uint64_t> skip_lines;
  std::optional<std::string> null;
  std::optional<bool> trim;
  bool names_format = false;  // The option FORMAT was given, so CSV is never taken for kText.
};

struct WriteOptions {
  FileFormat format = FileFormat::kCsv;
  Compression compression = Compression::kNone;
  char delimiter = ',';
  bool header = true;
  std::string null;
};

// Whether the function, the option FORMAT or the end of the path says so.
bool AsksForParquet(const ReadRequest& request);

// `path` is one of the request's files.
ReadOptions CheckReadOptions(const ReadRequest& request, std::string_view path);
WriteOptions CheckWriteOptions(const std::vector<FileOption>& options, std::string_view path);

Compression CompressionOfName(std::string_view path);

}  // namespace quern::internal
