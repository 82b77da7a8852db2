#include "copy.h"

#include <cctype>
#include <utility>

#include "decode.h"
#include "encode.h"
#include "errors.h"
#include "rows.h"
#include "spool.h"
#include "text.h"

namespace quern::server {
namespace {

using CopyOptions = std::map<std::string, std::string>;

// After it come 32 bits of flags, and a length and that many bytes to skip.
constexpr std::string_view kBinarySignature("PGCOPY\n\377\r\n\0", 11);
constexpr int16_t kBinaryTrailer = -1;

std::string TakeOption(CopyOptions& options, const std::string& name, std::string otherwise) {
  auto found = options.extract(name);
  return found ? std::move(found.mapped()) : std::move(otherwise);
}

void RefuseOtherOptions(const CopyOptions& options, const std::string& purpose) {
  if (options.empty()) return;
  Fail(kFeatureNotSupported, Quoted(options.begin()->first) + " is not an option for " + purpose);
}

// CopyInResponse or CopyOutResponse.
void SendCopyResponse(char type, Format format, size_t columns, Channel& channel) {
  channel.Begin(type).Integer(static_cast<int8_t>(format)).Integer(static_cast<int16_t>(columns));
  for (size_t c = 0; c < columns; ++c) channel.Integer(static_cast<int16_t>(format));
  channel.End();
}

// A value of FORMAT text.
void AppendEscaped(std::string_view text, char delimiter, std::string& out) {
  for (const char c : text) {
    const size_t control = std::string_view("\b\f\n\r\t\v").find(c);
    if (control != std::string_view::npos || c == '\\' || c == delimiter) out += '\\';
    out += control == std::string_view::npos ? c : "bfnrtv"[control];
  }
}

// The library's COPY. What it would otherwise work out from the file has PostgreSQL's defaults.
std::string LoadingStatement(const command::Copy& copy, const std::string& format,
                             CopyOptions options) {
  options.erase("freeze");  // Only a hint about speed.
  if (format == "binary") RefuseOtherOptions(options, "FORMAT binary");
  if (const auto header = options.find("header"); header != options.end()) {
    header->second = ParseFlag("header", header->second) ? "true" : "false";
  }
  options["format"] = format == "binary" ? "text" : format;
  if (format != "json") options.insert({{"header", "false"}, {"skip", "0"}, {"comment", ""}});
  if (format == "csv") {
    options.insert({{"delimiter", ","}, {"quote", "\""}, {"null", ""}, {"trim", "false"}});
    options.emplace("escape", options["quote"]);
  }
  std::string sql = "COPY " + std::string(copy.target) + " FROM STDIN (";
  for (const auto& [name, value] : options) {
    sql += Enclosed(name, '"') + ' ' + Enclosed(value, '\'') + ',';
  }
  sql.back() = ')';
  return sql;
}

void ReceiveData(Channel& channel, Spool& data) {
  while (true) {
    Message message = channel.Receive(kMaxMessageBytes);
    if (message.type == 'c') return;
    if (message.type == 'd') {
      data.Append(message.fields.Rest());
    } else if (message.type == 'f') {
      Fail(kQueryCancelled, "the client gave up COPY: " + Quoted(message.fields.String()));
    } else if (message.type != 'H' && message.type != 'S') {
      // Flush and Sync come from clients that did not know that the statement was a COPY.
      throw FatalError(kProtocolViolation,
                       "COPY FROM STDIN expects CopyData, CopyDone or CopyFail");
    }
  }
}

// psql passes on the line that ends the data in a script.
std::string_view WithoutEndMarker(std::string_view data) {
  for (const std::string_view marker : {"\\.\n", "\\.\r\n", "\\."}) {
    if (!data.ends_with(marker)) continue;
    const std::string_view rows = data.substr(0, data.size() - marker.size());
    if (rows.empty() || rows.ends_with('\n')) return rows;
  }
  return data;
}

void ConvertBinaryToText(std::string_view data, const std::vector<Oid>& columns, Spool& text) {
  if (!data.starts_with(kBinarySignature)) {
    Fail(kBadCopyFormat, "the data does not start with the signature of FORMAT binary");
  }
  FieldReader in(data.substr(kBinarySignature.size()), FieldReader::Kind::kValue);
  if (in.Integer<uint32_t>() >> 16 != 0) in.Refuse("the header has flags that Quern does not know");
  in.Bytes(in.Integer<uint32_t>());
  std::string line;
  for (uint64_t row = 1; !in.at_end(); ++row) {
    try {
      const auto fields = in.Integer<int16_t>();
      if (fields == kBinaryTrailer) return in.ExpectEnd();
      if (fields != std::ssize(columns)) in.Refuse("the row has not one field for each column");
      line.clear();
      for (const Oid oid : columns) {
        if (const std::optional<std::string_view> bytes = in.NullableBytes()) {
          AppendEscaped(BinaryToText(oid, *bytes), '\t', line);
        } else {
          line += "\\N";
        }
        line += '\t';
      }
      line.back() = '\n';
    } catch (const Error& error) {
      Fail(error.sqlstate(), "STDIN row " + std::to_string(row) + ": " + error.what());
    }
    text.Append(line);
  }
}

// The lines of FORMAT text and FORMAT csv.
class LineWriter {
 public:
  LineWriter(bool is_csv, CopyOptions& options)
      : is_csv_(is_csv), null_(TakeOption(options, "null", is_csv ? "" : "\\N")) {
    const std::string delimiter = TakeOption(options, "delimiter", is_csv ? "," : "\t");
    const std::string quote = is_csv ? TakeOption(options, "quote", "\"") : "\\";
    const bool could_be_escape = !is_csv && (std::isalnum(static_cast<uint8_t>(delimiter[0])) != 0);
    special_ = delimiter + quote + "\r\n";
    if (delimiter.size() != 1 || quote.size() != 1 || could_be_escape ||
        special_.find(delimiter, 1) != std::string::npos) {
      Fail(kInvalidParameterValue,
           "the delimiter and the quote are one character each, which means nothing else");
    }
  }

  void AppendHeader(const Result& header, std::string& out) const {
    for (size_t c = 0; c < header.column_count(); ++c) {
      AppendCell(header.column_name(c), out);
      out += delimiter();
    }
    out.back() = '\n';
  }

  void AppendRow(const Rows& rows, std::string& out) {
    for (size_t c = 0; c < rows.header().column_count(); ++c) {
      if (rows.piece().IsNull(rows.row(), c)) {
        out += null_;
      } else {
        cell_.clear();
        AppendText(rows.piece(), rows.row(), c, cell_);
        AppendCell(cell_, out);
      }
      out += delimiter();
    }
    out.back() = '\n';
  }

 private:
  char delimiter() const { return special_[0]; }

  void AppendCell(std::string_view text, std::string& out) const {
    if (!is_csv_) return AppendEscaped(text, delimiter(), out);
    if (text == null_ || text == "\\." || text.find_first_of(special_) != std::string_view::npos) {
      out += Enclosed(text, special_[1]);
    } else {
      out += text;
    }
  }

  const bool is_csv_;
  const std::string null_;
  std::string special_;  // The delimiter, the quote and the line ends.
  std::string cell_;     // A member, so that its capacity is reused.
};

}  // namespace

Result CopyIn(const command::Copy& copy, Connection& connection, Channel& channel) {
  CopyOptions options = copy.options;
  const std::string format = AsciiLower(TakeOption(options, "format", "text"));
  if (format != "text" && format != "csv" && format != "binary" && format != "json") {
    Fail(kFeatureNotSupported, "COPY FROM STDIN reads the formats text, csv, binary and json");
  }
  const std::string sql = LoadingStatement(copy, format, std::move(options));
  // Loading nothing checks the table, the options and the right to write before the data is sent.
  connection.CopyFrom(sql, "");
  const std::vector<Oid> columns = OidsOf(connection.Prepare(copy.query).Describe().header);

  Spool data;
  SendCopyResponse('G', format == "binary" ? Format::kBinary : Format::kText, columns.size(),
                   channel);
  ReceiveData(channel, data);
  if (format != "binary") return connection.CopyFrom(sql, WithoutEndMarker(data.Map()));
  Spool text;
  ConvertBinaryToText(data.Map(), columns, text);
  return connection.CopyFrom(sql, text.Map());
}

uint64_t CopyOut(const command::Copy& copy, Connection& connection, Channel& channel) {
  CopyOptions options = copy.options;
  const std::string format = AsciiLower(TakeOption(options, "format", "text"));
  std::optional<LineWriter> lines;
  bool has_header = false;
  if (format == "text" || format == "csv") {
    lines.emplace(format == "csv", options);
    has_header = ParseFlag("header", TakeOption(options, "header", "off"));
  } else if (format != "binary") {
    Fail(kFeatureNotSupported, "COPY TO STDOUT writes the formats text, csv and binary");
  }
  RefuseOtherOptions(options, "COPY TO STDOUT with FORMAT " + format);

  Rows rows(connection.Stream(copy.query));
  SendCopyResponse('H', lines ? Format::kText : Format::kBinary, rows.header().column_count(),
                   channel);
  if (has_header) {
    lines->AppendHeader(rows.header(), channel.Begin('d').buffer());
    channel.End();
  }
  // Clients expect the binary header in one message with the first row.
  std::string binary_header = lines ? "" : std::string(kBinarySignature).append(8, '\0');
  const Formats binary(Format::kBinary);
  uint64_t count = 0;
  for (; rows.Next(); ++count) {
    std::string& out = channel.Begin('d').Bytes(std::exchange(binary_header, {})).buffer();
    lines ? lines->AppendRow(rows, out) : AppendRow(rows, binary, out);
    channel.End();
  }
  if (!lines) channel.Begin('d').Bytes(binary_header).Integer(kBinaryTrailer).End();
  channel.Begin('c').End();
  return count;
}

}  // namespace quern::server
