// Logs that describe their columns in # directives: the W3C extended format, which IIS and CDNs
// write, and Zeek's. Directives may recur anywhere, as when a server restarts or files are joined.
#include <unordered_set>

#include "base/error.h"
#include "column/text.h"
#include "format/text/blob_text.h"
#include "format/text/records.h"
#include "function/scalars/json.h"

namespace quern::internal {
namespace {

// The directives that affect how rows are read, in the order in which they must be applied.
enum LogDirective : uint8_t {
  kZeekSeparator,
  kZeekSetSeparator,
  kZeekEmptyField,
  kZeekUnsetField,
  kZeekFields,
  kZeekTypes,
  kW3cFields,
};
constexpr std::array<std::string_view, 7> kLogDirectives = {
    "#separator", "#set_separator", "#empty_field", "#unset_field",
    "#fields",    "#types",         "#Fields:"};

std::optional<LogDirective> DirectiveOf(std::string_view line) {
  if (SameName(line.substr(0, kLogDirectives[kW3cFields].size()), kLogDirectives[kW3cFields])) {
    return kW3cFields;
  }
  for (size_t i = 0; i < kLogDirectives.size(); ++i) {
    if (line.starts_with(kLogDirectives[i])) return static_cast<LogDirective>(i);
  }
  return std::nullopt;
}

// Returns the text before the first `separator`, and removes both from `rest`.
std::string_view TakeUntil(std::string_view& rest, std::string_view separator) {
  const std::string_view taken =
      rest.substr(0, separator.size() == 1 ? rest.find(separator[0]) : rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + separator.size()));
  return taken;
}

// The LF of CR LF counts as an empty line.
std::string_view TakeLogLine(std::string_view& rest) {
  const std::string_view line(
      rest.begin(), std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }));
  rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  return line;
}

void SplitAt(std::string_view text, std::string_view separator, std::vector<Cell>& out) {
  out.clear();
  for (const char* end = text.end(); out.empty() || out.back().end() != end;) {
    out.push_back(TakeUntil(text, separator));
  }
}

// Zeek writes a byte as \xHH, and a backslash as two.
std::string UnescapeZeek(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (const std::string_view byte = text.substr(i, 4); byte.size() == 4 && IsHexBlob(byte)) {
      out += ParseHexBlob(byte);
      i += 3;
    } else {
      out += text[i];
      i += byte.starts_with("\\\\");
    }
  }
  return out;
}

// Bytes that are not UTF-8 keep their escapes.
std::string ZeekText(std::string_view text) {
  std::string bytes = UnescapeZeek(text);
  return IsValidUtf8(bytes) ? bytes : std::string(text);
}

// Such as "count" for "set[count]". Empty if the type is no container.
std::string_view ZeekElementType(std::string_view type) {
  const size_t open = type.find('[');
  if (open == std::string_view::npos || !type.ends_with(']')) return {};
  return type.substr(open + 1, type.size() - open - 2);
}

Type SqlTypeOfZeek(std::string_view type) {
  const auto scalar = [](std::string_view name) {
    if (name == "time") return TypeId::kTimestamp;
    if (name == "count" || name == "int" || name == "port") return TypeId::kBigInt;
    if (name == "double" || name == "interval") return TypeId::kDouble;
    return name == "bool" ? TypeId::kBoolean : TypeId::kVarchar;
  };
  const std::string_view element = ZeekElementType(type);
  return element.empty() ? scalar(type) : Type::List(scalar(element));
}

class LogRecordParser final : public RecordParser {
 public:
  LogRecordParser(const Chunk& chunk, const ReadOptions& options, ColumnNames& names)
      : rest_(chunk.text), options_(options), names_(names) {
    for (std::string_view lines = chunk.directives; !lines.empty();) Apply(TakeLogLine(lines));
  }

  void Next(Records& out) override {
    for (std::vector<Cell>& cells : out.cells) cells.clear();
    while (!rest_.empty() && out.rows() < Records::RowLimit(names_.size())) {
      const std::string_view line = TakeLogLine(rest_);
      if (line.starts_with('#')) {
        Apply(line);
      } else if (!TrimSpaces(line).empty()) {
        std::string error = AddCells(line, out);
        if (!error.empty()) out.errors.push_back({out.rows(), "", std::move(error)});
        out.texts.push_back(line);
      }
    }
    for (std::vector<Cell>& cells : out.cells) {
      if (!cells.empty()) cells.resize(out.rows());
    }
  }

 private:
  void Apply(std::string_view line) {
    const std::optional<LogDirective> directive = DirectiveOf(line);
    if (!directive) return;
    line.remove_prefix(kLogDirectives[*directive].size());
    if (line.starts_with(separator_)) line.remove_prefix(separator_.size());
    switch (*directive) {
      case kZeekSeparator:
        if (!TrimSpaces(line).empty()) separator_ = UnescapeZeek(TrimSpaces(line));
        return;
      case kZeekSetSeparator:
        if (!line.empty()) set_separator_ = UnescapeZeek(line);
        return;
      case kZeekEmptyField:
        empty_field_ = line;
        return;
      case kZeekUnsetField:
        unset_field_ = line;
        return;
      case kZeekFields:
        is_zeek_ = true;
        SplitAt(line, separator_, cells_);
        return SetColumns();
      case kZeekTypes:
        SplitAt(line, separator_, cells_);
        for (size_t i = 0; i < std::min(cells_.size(), columns_.size()); ++i) {
          if (columns_[i]) names_.DeclareType(*columns_[i], SqlTypeOfZeek(cells_[i]));
        }
        return;
      case kW3cFields:
        return SetW3cColumns(TrimSpaces(line));
    }
  }

  void SetW3cColumns(std::string_view fields) {
    is_zeek_ = false;
    // Exchange and other Windows servers part both the names and the values with commas.
    has_commas_ = fields.find_first_of(" \t") == fields.npos && fields.find(',') != fields.npos;
    Arena arena;
    SplitW3c(fields, has_commas_ ? ',' : ' ', arena);
    SetColumns();
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] && cells_[i] == "time") names_.DeclareType(*columns_[i], TypeId::kTime);
    }
  }

  // By the names in `cells_`.
  void SetColumns() {
    const std::vector<std::string> fields(cells_.begin(), cells_.end());
    fields_error_.clear();
    columns_.clear();
    if (!std::ranges::all_of(fields, IsValidUtf8)) {
      fields_error_ = kNotUtf8;
      return;
    }
    columns_ = names_.ResolveAll(fields);
    std::unordered_set<size_t> taken;
    for (size_t i = 0; i < fields.size() && fields_error_.empty(); ++i) {
      if (!columns_[i] && names_.refuses_unknown()) {
        fields_error_ = names_.ExplainUnknown(fields[i]);
      } else if (columns_[i] && !taken.insert(*columns_[i]).second) {
        fields_error_ = Concat("the list of fields has ", Quoted(fields[i]), " twice");
      }
    }
  }

  // Fills `cells_`. The delimiter ' ' stands for any run of spaces and tabs.
  void SplitW3c(std::string_view line, char delimiter, Arena& arena) {
    const auto is_delimiter = [&](char c) {
      return c == delimiter || (delimiter == ' ' && c == '\t');
    };
    cells_.clear();
    for (;; line.remove_prefix(1)) {
      if (delimiter == ' ' && (line = TrimSpaces(line)).empty()) return;
      // A quote that does not close the field is text.
      const size_t close = ClosingQuote(line);
      if (close != line.npos && (close + 1 == line.size() || is_delimiter(line[close + 1]))) {
        cells_.push_back(Undoubled(line.substr(1, close - 1), arena));
        line.remove_prefix(close + 1);
      } else {
        const Cell cell(line.begin(), std::ranges::find_if(line, is_delimiter));
        cells_.push_back(cell.empty() || cell == "-" || cell == options_.null ? Cell() : cell);
        line.remove_prefix(cell.size());
      }
      if (line.empty()) return;
    }
  }

  static size_t ClosingQuote(std::string_view text) {
    size_t close = text.starts_with('"') ? text.find('"', 1) : text.npos;
    while (close != text.npos && text.substr(close, 2) == "\"\"") close = text.find('"', close + 2);
    return close;
  }

  static Cell Undoubled(std::string_view text, Arena& arena) {
    if (text.find('"') == text.npos) return text;
    std::string single;
    for (size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) single += text[i];
    return CopyCell(single, arena);
  }

  Cell ZeekCell(Cell cell, TypeId type, Arena& arena) {
    if (cell == unset_field_ || cell == options_.null) return {};
    if (type == TypeId::kList) return CopyCell(ZeekSetAsJson(cell), arena);
    if (cell == empty_field_) return cell.substr(0, 0);
    if (type == TypeId::kInterval) return CopyCell(Concat(cell, " seconds"), arena);
    if (type == TypeId::kBlob) return CopyCell(HexBlobOf(UnescapeZeek(cell)), arena);
    return cell.find('\\') == cell.npos ? cell : CopyCell(ZeekText(cell), arena);
  }

  std::string ZeekSetAsJson(Cell cell) {
    if (cell == empty_field_) return "[]";
    SplitAt(cell, set_separator_, elements_);
    std::string json;
    for (const Cell element : elements_) {
      json += json.empty() ? '[' : ',';
      if (element == unset_field_) {
        json += "null";
      } else {
        AppendJsonString(element == empty_field_ ? "" : ZeekText(element), json);
      }
    }
    return json + ']';
  }

  // Returns what is wrong with the line, or nothing.
  std::string AddCells(std::string_view line, Records& out) {
    if (!fields_error_.empty()) return fields_error_;
    if (is_zeek_) {
      SplitAt(line, separator_, cells_);
    } else if (has_commas_) {
      SplitW3c(line, ',', *out.arena);
    } else {
      // Where tabs part the values, a value may hold spaces.
      const bool has_tabs = line.find('\t') != line.npos;
      SplitW3c(line, has_tabs ? '\t' : ' ', *out.arena);
      if (has_tabs && cells_.size() != columns_.size()) SplitW3c(line, ' ', *out.arena);
    }
    if (cells_.size() != columns_.size()) {
      return Concat("the row has ", cells_.size(), cells_.size() == 1 ? " value" : " values",
                    ", but the log lists ", columns_.size(), " fields");
    }
    for (size_t i = 0; i < cells_.size(); ++i) {
      const std::optional<size_t> column = columns_[i];
      if (!column) continue;
      if (*column >= out.cells.size()) out.cells.resize(*column + 1);
      std::vector<Cell>& cells = out.cells[*column];
      cells.resize(out.rows());
      const TypeId type = *column >= names_.target_size() && options_.all_varchar
                              ? TypeId::kVarchar
                              : names_.type(*column).value_or(TypeId::kVarchar).id();
      cells.push_back(is_zeek_ ? ZeekCell(cells_[i], type, *out.arena) : cells_[i]);
    }
    return {};
  }

  std::string_view rest_;
  const ReadOptions& options_;
  ColumnNames& names_;

  bool is_zeek_ = false;
  bool has_commas_ = false;
  std::string separator_ = "\t";
  std::string set_separator_ = ",";
  std::string empty_field_ = "(empty)";
  std::string unset_field_ = "-";
  std::vector<std::optional<size_t>> columns_;  // By position in a row.
  std::string fields_error_;  // Applies to each row until the next list of fields.

  // Members, so that their capacity is reused between rows.
  std::vector<Cell> cells_;
  std::vector<Cell> elements_;
};

class LogFormat final : public RecordFormat {
 public:
  LogFormat(bool is_zeek, const ReadOptions& options, ColumnNames& names)
      : is_zeek_(is_zeek), options_(options), names_(names) {}

  size_t WholeRecords(std::string_view text) const override {
    // A final CR may be the first half of CR LF.
    return text.substr(0, text.size() - text.ends_with('\r')).find_last_of("\r\n") + 1;
  }

  void PrepareChunk(Chunk& chunk) override {
    for (const std::string& line : latest_) chunk.directives.append(line) += '\n';
    const std::string_view text = chunk.text;
    for (size_t at = text.find('#'); at != text.npos; at = text.find('#', at + 1)) {
      if (at > 0 && text[at - 1] != '\n' && text[at - 1] != '\r') continue;
      std::string_view rest = text.substr(at);
      const std::string_view line = TakeLogLine(rest);
      const std::optional<LogDirective> directive = DirectiveOf(line);
      if (!directive) continue;
      if (*directive == kZeekFields || *directive == kW3cFields) {
        latest_[kZeekFields] = latest_[kZeekTypes] = latest_[kW3cFields] = "";
      }
      latest_[*directive] = line;
    }
  }

  std::unique_ptr<RecordParser> NewParser(const Chunk& chunk) const override {
    return std::make_unique<LogRecordParser>(chunk, options_, names_);
  }

  Traits traits() const override { return {.has_epoch_seconds = is_zeek_}; }

 private:
  const bool is_zeek_;
  const ReadOptions& options_;
  ColumnNames& names_;
  std::array<std::string, kLogDirectives.size()> latest_;  // The last line of each directive.
};

}  // namespace

std::unique_ptr<RecordFormat> OpenLog(const ChunkReader& reader, const ReadOptions& options,
                                      ColumnNames& names) {
  bool has_separator = false;
  for (std::string_view rest = reader.head(); !rest.empty();) {
    const std::string_view line = TakeLogLine(rest);
    if (!line.starts_with('#') && !TrimSpaces(line).empty()) break;
    const std::optional<LogDirective> directive = DirectiveOf(line);
    has_separator |= directive == kZeekSeparator;
    if (directive == kW3cFields || (directive == kZeekFields && has_separator)) {
      return std::make_unique<LogFormat>(directive == kZeekFields, options, names);
    }
  }
  return nullptr;
}

}  // namespace quern::internal
