#include "base/error.h"
#include "column/text.h"
#include "format/text/records.h"
#include "function/scalars/json_parser.h"

namespace quern::internal {
namespace {

// How a file's objects are set apart.
enum class JsonFraming {
  kLines,     // One a line. A broken one harms no other.
  kSequence,  // One after the other, over any number of lines.
  kArray,
};

size_t LeadingJsonSpace(std::string_view text) {
  return std::ranges::find_if_not(text, IsJsonSpace) - text.begin();
}

// The length of what may stand around objects: space, // comments and Markdown's fences.
size_t LeadingJsonFiller(std::string_view text) {
  for (size_t at = 0;;) {
    at += LeadingJsonSpace(text.substr(at));
    if (at == text.size() || (text[at] != '/' && text[at] != '`')) return at;
    const std::string_view line = text.substr(at, text.find_first_of("\r\n", at) - at);
    if (!line.starts_with("//") && !IsMarkdownFence(line)) return at;
    at += line.size();
  }
}

class JsonRecordParser final : public RecordParser {
 public:
  JsonRecordParser(const Chunk& chunk, JsonFraming framing, ColumnNames& names)
      : rest_(chunk.text),
        framing_(framing),
        names_(names),
        wants_comma_(!chunk.is_first),
        wants_bracket_(framing == JsonFraming::kArray && chunk.is_last) {}

  void Next(Records& out) override {
    for (std::vector<Cell>& cells : out.cells) cells.clear();
    while (out.rows() < Records::RowLimit(names_.size())) {
      std::string error;
      const std::optional<std::string_view> text = NextObject(error);
      if (!text) break;
      if (error.empty()) error = AddCells(*text, out);
      if (!error.empty()) out.errors.push_back({out.rows(), "", std::move(error)});
      out.texts.push_back(*text);
    }
    for (std::vector<Cell>& cells : out.cells) {
      if (!cells.empty()) cells.resize(out.rows());
    }
  }

 private:
  struct Key {
    std::string written;  // With its quotes and escapes.
    std::string name;
    std::optional<size_t> column;
  };

  std::string_view Take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool TakeAfterSpace(char c) {
    Take(LeadingJsonFiller(rest_));
    return rest_.starts_with(c) && !Take(1).empty();
  }

  std::optional<std::string_view> NextObject(std::string& error) {
    Take(LeadingJsonFiller(rest_));
    if (framing_ == JsonFraming::kArray) {
      if (wants_bracket_ && (rest_.empty() || rest_[0] == ']')) {
        wants_bracket_ = false;
        if (!TakeAfterSpace(']')) {
          error = "the array has no end; is the file cut off?";
        } else if (Take(LeadingJsonFiller(rest_)); rest_.empty()) {
          return std::nullopt;
        } else {
          error = "text follows the array; a file holds one array of objects, or one object a line";
        }
        return Take(rest_.size());
      }
      if (!rest_.empty() && std::exchange(wants_comma_, true)) {
        if (!TakeAfterSpace(',')) error = "a comma is missing between two objects";
        Take(LeadingJsonFiller(rest_));
        if (rest_.empty() || rest_[0] == ']') return NextObject(error);
      }
    }
    if (rest_.empty()) return std::nullopt;
    if (framing_ == JsonFraming::kLines) {
      const std::string_view line = rest_.substr(0, rest_.find(line_end_));
      return Take(line.size() - line.ends_with('\r'));
    }
    const size_t length = JsonValueLength(rest_);
    return Take(length == 0 ? rest_.size() : length);
  }

  std::string AddCells(std::string_view text, Records& out) {
    if (!text.starts_with('{')) return Concat(Quoted(text), " is not a JSON object");
    if (std::optional<std::string> error = SplitJson(text, members_)) return *std::move(error);
    return AddMembers(out, /*may_collide=*/true);
  }

  std::string AddMembers(Records& out, bool may_collide) {
    for (size_t i = 0; i < members_.size(); ++i) {
      const auto [key, value] = members_[i];
      // Most objects have the keys of the one before, in the same order.
      if (i == keys_.size() || keys_[i].written != key) {
        // The whole record is checked later, but by then this key would have named a column.
        if (!IsValidUtf8(key)) return std::string(kNotUtf8);
        std::string scratch;
        const std::string_view name = JsonAsText(key, scratch);
        keys_.resize(std::max(keys_.size(), i + 1));
        keys_[i] = {std::string(key), std::string(name), names_.Resolve(name)};
      }
      const std::string& name = keys_[i].name;
      const std::optional<size_t> column = keys_[i].column;
      if (!column && names_.refuses_unknown()) return names_.ExplainUnknown(name);
      if (!column) continue;
      if (*column >= out.cells.size()) out.cells.resize(*column + 1);
      std::vector<Cell>& cells = out.cells[*column];
      if (cells.size() > out.rows()) [[unlikely]] {
        if (!may_collide) return Concat("the object has ", Quoted(name), " twice");
        const auto is_utf8 = [](const JsonMember& member) { return IsValidUtf8(member.key); };
        if (!std::ranges::all_of(members_, is_utf8)) return std::string(kNotUtf8);
        ResolveKeysTogether(out);
        return AddMembers(out, /*may_collide=*/false);
      }
      if (cells.size() < out.rows()) cells.resize(out.rows());
      cells.push_back(value);
    }
    return {};
  }

  // For an object in which two keys match one column. Removes the cells that it has added so far.
  void ResolveKeysTogether(Records& out) {
    for (std::vector<Cell>& cells : out.cells) cells.resize(std::min(cells.size(), out.rows()));
    std::vector<std::string> names;
    for (std::string scratch; const JsonMember& member : members_) {
      names_.Resolve(names.emplace_back(JsonAsText(member.key, scratch)));
    }
    const std::vector<std::optional<size_t>> columns = names_.ResolveAll(names);
    keys_.clear();
    for (size_t i = 0; i < names.size(); ++i) {
      keys_.push_back({std::string(members_[i].key), std::move(names[i]), columns[i]});
    }
  }

  std::string_view rest_;
  const char line_end_ = rest_.find('\n') == std::string_view::npos ? '\r' : '\n';
  const JsonFraming framing_;
  ColumnNames& names_;
  bool wants_comma_;
  bool wants_bracket_;
  std::vector<JsonMember> members_;
  std::vector<Key> keys_;
};

class JsonFormat final : public RecordFormat {
 public:
  JsonFormat(JsonFraming framing, ColumnNames& names) : framing_(framing), names_(names) {}

  size_t WholeRecords(std::string_view text) const override {
    if (framing_ == JsonFraming::kLines) {
      const size_t end = text.rfind('\n');
      return (end != std::string_view::npos ? end : text.substr(0, text.size() - 1).rfind('\r')) +
             1;
    }
    for (size_t whole = 0;;) {
      size_t start = whole + LeadingJsonFiller(text.substr(whole));
      while (text.substr(start).starts_with(',')) {
        start += 1 + LeadingJsonFiller(text.substr(start + 1));
      }
      if (start == text.size()) return whole;
      if (framing_ == JsonFraming::kArray && text[start] == ']') return whole;
      const size_t length = JsonValueLength(text.substr(start));
      if (length == 0) return whole;
      whole = start + length;
    }
  }

  std::unique_ptr<RecordParser> NewParser(const Chunk& chunk) const override {
    return std::make_unique<JsonRecordParser>(chunk, framing_, names_);
  }

 private:
  const JsonFraming framing_;
  ColumnNames& names_;
};

// Objects span lines if the first goes on in a line that starts no object of its own.
JsonFraming FramingOfObjects(std::string_view text) {
  const size_t line = std::min(text.find_first_of("\r\n"), text.size());
  const size_t first = JsonValueLength(text.substr(0, line));
  std::string_view after = first == 0 ? text.substr(line) : text.substr(first, line - first);
  after.remove_prefix(LeadingJsonSpace(after));
  if (!text.starts_with('{') || after.empty()) return JsonFraming::kLines;
  return after.starts_with('{') == (first == 0) ? JsonFraming::kLines : JsonFraming::kSequence;
}

}  // namespace

std::unique_ptr<RecordFormat> OpenJson(ChunkReader& reader, ColumnNames& names) {
  while (LeadingJsonFiller(reader.head()) == reader.head().size() && reader.Extend()) {
  }
  reader.Skip(LeadingJsonFiller(reader.head()));
  if (!reader.head().starts_with('[')) {
    return std::make_unique<JsonFormat>(FramingOfObjects(reader.head()), names);
  }
  reader.Skip(1);
  return std::make_unique<JsonFormat>(JsonFraming::kArray, names);
}

}  // namespace quern::internal
