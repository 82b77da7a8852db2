#include "format/options.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/error.h"
#include "base/zones.h"
#include "column/text.h"

namespace quern::internal {
namespace {

// Remembers which options it was asked for, so that RefuseOthers can report the rest.
class OptionList {
 public:
  explicit OptionList(const std::vector<FileOption>& options) : options_(options) {}

  std::optional<std::string> Text(std::string_view name) {
    known_.emplace_back(name);
    std::optional<std::string> text;
    for (const FileOption& option : options_) {
      if (FullName(option.name) != name) continue;
      if (text) Fail(ErrorCode::kInvalid, "the option ", name, " is given twice");
      if (option.value.is_null()) Fail(ErrorCode::kInvalid, "the option ", name, " cannot be NULL");
      text = option.value.ToString();
    }
    return text;
  }

  std::optional<bool> Flag(std::string_view name) {
    const std::optional<std::string> text = Text(name);
    if (text && !ParseBoolean(*text)) Refuse(name, *text, "true or false");
    return text ? ParseBoolean(*text) : std::nullopt;
  }

  std::optional<uint64_t> Count(std::string_view name, int64_t least) {
    const std::optional<std::string> text = Text(name);
    if (!text) return std::nullopt;
    const std::optional<int64_t> count = ParseBigInt(*text);
    if (!count || *count < least) Refuse(name, *text, Concat("a whole number from ", least));
    return *count;
  }

  // The value's position among the choices.
  std::optional<int> Choice(std::string_view name, const std::vector<std::string>& choices) {
    const std::optional<std::string> text = Text(name);
    if (!text) return std::nullopt;
    const auto found = std::ranges::find(choices, AsciiLower(*text));
    if (found == choices.end()) Refuse(name, *text, "one of '" + Join(choices, "', '") + "'");
    return static_cast<int>(found - choices.begin());
  }

  static char Character(std::string_view name, std::string_view text) {
    if (text == "\\t") return '\t';
    if (text.size() != 1 || static_cast<uint8_t>(text[0]) > 127 || text == "\n" || text == "\r") {
      Refuse(name, text, "one ASCII character other than a line end, or '\\t'");
    }
    return text[0];
  }

  std::optional<CharacterOrNone> CharacterOrEmpty(std::string_view name) {
    const std::optional<std::string> text = Text(name);
    if (!text) return std::nullopt;
    return std::make_optional(text->empty() ? CharacterOrNone() : Character(name, *text));
  }

  void RefuseOthers(std::string_view purpose) const {
    for (const FileOption& option : options_) {
      if (std::ranges::count(known_, FullName(option.name)) > 0) continue;
      const std::string nearest = Suggestion(option.name, known_);
      Fail(ErrorCode::kInvalid, Quoted(option.name), " is not an option for ", purpose,
           nearest.empty() ? "; there are " + Join(known_, ", ") : nearest);
    }
  }

 private:
  static std::string_view FullName(std::string_view name) {
    if (name == "delim" || name == "sep") return "delimiter";
    if (name == "date_format") return "dateformat";
    if (name == "timestamp_format") return "timestampformat";
    return name == "nullstr" ? "null" : name;
  }

  [[noreturn]] static void Refuse(std::string_view name, std::string_view text,
                                  std::string_view wanted) {
    Fail(ErrorCode::kInvalid, "the option ", name, " must be ", wanted, ", not ", Quoted(text));
  }

  const std::vector<FileOption>& options_;
  std::vector<std::string> known_;
};

// In lower case. That of data.csv.gz is "csv".
std::string ExtensionOf(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  if (CompressionOfName(path) != Compression::kNone) path = path.substr(0, path.rfind('.'));
  const size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? "" : AsciiLower(path.substr(dot + 1));
}

FileFormat FormatNamed(std::string_view name) {
  if (name == "json" || name == "jsonl" || name == "ndjson") return FileFormat::kJson;
  return name == "parquet" ? FileFormat::kParquet : FileFormat::kCsv;
}

std::string_view NameOfFormat(FileFormat format) {
  if (format == FileFormat::kJson) return "JSON";
  if (format == FileFormat::kText) return "FORMAT text";
  return format == FileFormat::kParquet ? "Parquet" : "CSV";
}

// In FORMAT text, a backslash before one of these does not stand for the character itself.
void CheckTextDelimiter(char delimiter) {
  if (delimiter == '\\' || delimiter == '.' || absl::ascii_isalnum(delimiter)) {
    Fail(ErrorCode::kInvalid,
         "the delimiter of FORMAT text cannot be a letter, digit, dot or backslash");
  }
}

void TakeDelimitedOptions(OptionList& list, ReadOptions& out) {
  if (const auto text = list.Text("delimiter")) {
    out.delimiter = OptionList::Character("delimiter", *text);
  }
  out.quote = list.CharacterOrEmpty("quote");
  out.comment = list.CharacterOrEmpty("comment");
  const bool is_text = out.format == FileFormat::kText;
  if (is_text) {
    CheckTextDelimiter(out.delimiter.value_or('\t'));
  } else {
    out.escape = list.CharacterOrEmpty("escape");
  }
  const auto require_different = [](CharacterOrNone a, CharacterOrNone b, std::string_view names) {
    if (a && a == b) Fail(ErrorCode::kInvalid, "the options ", names, " must differ");
  };
  const CharacterOrNone quote = out.quote.value_or(is_text ? CharacterOrNone() : '"');
  const CharacterOrNone comment = out.comment.value_or(std::nullopt);
  require_different(out.delimiter, quote, "delimiter and quote");
  require_different(out.delimiter, comment, "delimiter and comment");
  require_different(out.delimiter, out.escape.value_or(std::nullopt), "delimiter and escape");
  require_different(quote, comment, "quote and comment");
  out.header = list.Flag("header");
  out.skip_lines = list.Count("skip", 0);
  out.null = list.Text("null");
  out.trim = list.Flag("trim");
  if (const auto mark = list.Choice("decimal_separator", {".", ","})) {
    out.decimal_mark = *mark == 0 ? '.' : ',';
  }
}

void TakeValueOptions(OptionList& list, ReadOptions& out) {
  out.encoding = list.Text("encoding").value_or("");
  out.skip_errors = list.Choice("on_error", {"stop", "skip"}) == 1;
  out.sample_rows = list.Count("sample_size", -1);  // -1 becomes the greatest.
  out.all_varchar = list.Flag("all_varchar").value_or(false);
  if (const auto zone = list.Text("time_zone")) {
    Zone::Named(*zone);
    out.time_zone = *zone;
  }
  if (const auto order = list.Choice("date_order", {"dmy", "mdy"})) {
    out.date_order = *order == 0 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  if (const auto unit = list.Choice("epoch_unit", {"s", "ms", "us", "ns"})) {
    out.epoch_digits = 3 * *unit;
  }
  out.date_format = list.Text("dateformat").value_or("");
  out.timestamp_format = list.Text("timestampformat").value_or("");
}

}  // namespace

Compression CompressionOfName(std::string_view path) {
  const std::string name = AsciiLower(path);
  if (name.ends_with(".gz")) return Compression::kGzip;
  return name.ends_with(".zst") || name.ends_with(".zstd") ? Compression::kZstd
                                                           : Compression::kNone;
}

bool AsksForParquet(const ReadRequest& request) {
  if (!request.format.empty()) return request.format == "parquet";
  const std::optional<std::string> named = OptionList(request.options).Text("format");
  return (named ? AsciiLower(*named) : ExtensionOf(request.path)) == "parquet";
}

ReadOptions CheckReadOptions(const ReadRequest& request, std::string_view path) {
  OptionList list(request.options);
  ReadOptions out;
  // The files in a folder such as "events.parquet" may have any names.
  out.format = AsksForParquet(request)
                   ? FileFormat::kParquet
                   : FormatNamed(request.format.empty() ? ExtensionOf(path) : request.format);
  std::optional<FileFormat> named;
  if (request.format.empty()) {
    if (const auto format = list.Choice("format", {"csv", "json", "parquet", "text"})) {
      named = static_cast<FileFormat>(*format);
    }
  } else if (out.format == FileFormat::kCsv) {
    if (const auto format = list.Choice("format", {"csv", "text"})) {
      named = *format == 0 ? FileFormat::kCsv : FileFormat::kText;
    }
  }
  out.format = named.value_or(out.format);
  out.names_format = named.has_value();
  if (out.format == FileFormat::kCsv || out.format == FileFormat::kText) {
    TakeDelimitedOptions(list, out);
  }
  if (out.format == FileFormat::kParquet) {
    out.hive_partitioning = list.Flag("hive_partitioning").value_or(true);
  } else {
    TakeValueOptions(list, out);
  }
  out.ignore_unknown = list.Flag("ignore_unknown").value_or(false);
  if (!request.target.empty()) out.add_columns = list.Flag("add_columns").value_or(false);
  list.RefuseOthers(Concat("reading ", NameOfFormat(out.format)));
  if (out.add_columns && out.ignore_unknown) {
    Fail(ErrorCode::kInvalid, "choose one of the options add_columns and ignore_unknown");
  }
  return out;
}

WriteOptions CheckWriteOptions(const std::vector<FileOption>& options, std::string_view path) {
  OptionList list(options);
  WriteOptions out;
  const auto format = list.Choice("format", {"csv", "json", "parquet", "text", "spreadsheet"});
  out.format = format ? static_cast<FileFormat>(*format) : FormatNamed(ExtensionOf(path));
  out.compression = CompressionOfName(path);
  if (out.format == FileFormat::kParquet && out.compression != Compression::kNone) {
    Fail(ErrorCode::kInvalid, "Parquet is compressed inside; end the name with .parquet");
  }
  if (out.format == FileFormat::kCsv || out.format == FileFormat::kSpreadsheet) {
    const char* usual = ExtensionOf(path) == "tsv" ? "\t" : ",";
    out.delimiter = OptionList::Character("delimiter", list.Text("delimiter").value_or(usual));
    out.header = list.Flag("header").value_or(true);
    out.null = list.Text("null").value_or("");
    if (out.delimiter == '"') Fail(ErrorCode::kInvalid, "the delimiter cannot be the quote");
    if (out.null.find_first_of(Concat("\"\r\n", out.delimiter)) != std::string::npos) {
      Fail(ErrorCode::kInvalid, "the option null cannot hold a quote, delimiter or line end");
    }
  }
  if (out.format == FileFormat::kText) {
    out.delimiter = OptionList::Character("delimiter", list.Text("delimiter").value_or("\t"));
    CheckTextDelimiter(out.delimiter);
    out.header = list.Flag("header").value_or(false);
  }
  list.RefuseOthers(Concat("writing ", NameOfFormat(out.format)));
  return out;
}

}  // namespace quern::internal
