#include "function/scalars/json.h"

#include <algorithm>

#include "base/stack.h"
#include "column/list.h"
#include "column/text.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

constexpr std::string_view kJsonEscapeLetters = "\"\\/bfnrt";
constexpr std::string_view kJsonEscapedCharacters = "\"\\/\b\f\n\r\t";

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// The code unit of a \uXXXX at the start of `text`, or -1.
int32_t ReadCodeUnit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return -1;
  int32_t unit = 0;
  for (const char c : text.substr(2, 4)) {
    if (HexDigitValue(c) < 0) return -1;
    unit = unit * 16 + HexDigitValue(c);
  }
  return unit;
}

// The grammar of RFC 8259.
class JsonChecker {
 public:
  explicit JsonChecker(std::string_view text) : rest_(text) {}

  bool Document() { return Value(0) && rest_.empty(); }

 private:
  bool Take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  template <typename Predicate>
  bool TakeSome(Predicate wanted) {
    const size_t count = std::ranges::find_if_not(rest_, wanted) - rest_.begin();
    rest_.remove_prefix(count);
    return count > 0;
  }

  bool Value(int depth) {
    TakeSome(IsJsonSpace);
    const bool valid = Take("{")   ? Items("}", depth + 1)
                       : Take("[") ? Items("]", depth + 1)
                       : rest_.starts_with('"')
                           ? String()
                           : Take("true") || Take("false") || Take("null") || Number();
    TakeSome(IsJsonSpace);
    return valid;
  }

  bool Items(std::string_view closer, int depth) {
    CheckStack();
    constexpr int kDeepestJson = 1024;
    if (depth > kDeepestJson) return false;
    TakeSome(IsJsonSpace);
    if (Take(closer)) return true;
    do {
      if ((closer == "}" && !Key()) || !Value(depth)) return false;
    } while (Take(","));
    return Take(closer);
  }

  bool Key() {
    TakeSome(IsJsonSpace);
    if (!String()) return false;
    TakeSome(IsJsonSpace);
    return Take(":");
  }

  bool String() {
    if (!Take("\"")) return false;
    while (true) {
      TakeSome([](char c) { return c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' '; });
      if (!rest_.starts_with('\\')) return Take("\"");
      const bool is_letter =
          rest_.size() > 1 && kJsonEscapeLetters.find(rest_[1]) != std::string_view::npos;
      if (!is_letter && ReadCodeUnit(rest_) < 0) return false;
      rest_.remove_prefix(2);
    }
  }

  bool Number() {
    Take("-");
    if (!Take("0") && !TakeSome(IsDecimalDigit)) return false;
    if (Take(".") && !TakeSome(IsDecimalDigit)) return false;
    if (!Take("e") && !Take("E")) return true;
    if (!Take("+")) Take("-");
    return TakeSome(IsDecimalDigit);
  }

  std::string_view rest_;
};

// Of the \u escapes at the start of `text`, one or a pair. Returns how many bytes they take.
size_t AppendEscapedCodePoint(std::string_view text, std::string& out) {
  constexpr int32_t kReplacementCharacter = 0xFFFD;
  const int32_t first = ReadCodeUnit(text);
  const int32_t second = ReadCodeUnit(text.substr(std::min<size_t>(6, text.size())));
  if (first >> 10 == 0xD800 >> 10 && second >> 10 == 0xDC00 >> 10) {
    AppendCodePoint(0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF)), out);
    return 12;
  }
  AppendCodePoint(IsCharacterCode(first) ? first : kReplacementCharacter, out);
  return 6;
}

}  // namespace

bool IsValidJson(std::string_view text) {
  return JsonChecker(text).Document() && IsValidUtf8(text);
}

void AppendJsonString(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' ') {
      out += c;
    } else if (const size_t i = kJsonEscapedCharacters.find(c); i != std::string_view::npos) {
      out += {'\\', kJsonEscapeLetters[i]};
    } else {
      out += {'\\', 'u', '0', '0', static_cast<char>('0' + (c >> 4)), "0123456789abcdef"[c & 15]};
    }
  }
  out += '"';
}

void AppendAsJson(const Vector& vector, size_t row, std::string& out) {
  const Type type = vector.type();
  if (vector.IsNull(row)) {
    out += "null";
  } else if (type.id() == TypeId::kList) {
    VectorBuilder builder(type.element());
    AppendElements(vector.At<std::string_view>(row), builder);
    const Vector elements = builder.View();
    out += '[';
    for (size_t i = 0; i < elements.size(); ++i) {
      if (i > 0) out += ',';
      AppendAsJson(elements, i, out);
    }
    out += ']';
  } else if (type == TypeId::kJson || type == TypeId::kBoolean ||
             (IsNumber(type) && (!IsFloat(type) || std::isfinite(vector.At<double>(row))))) {
    AppendText(vector, row, out);
  } else if (type == TypeId::kVarchar) {
    AppendJsonString(vector.At<std::string_view>(row), out);
  } else {
    std::string text;
    AppendText(vector, row, text);
    AppendJsonString(text, out);
  }
}

std::string_view MinifiedJson(Arena& arena, std::string_view json) {
  constexpr std::string_view kSpaces = " \n\r\t";
  if (json.starts_with('"') || json.find_first_of(kSpaces) == std::string_view::npos) return json;
  std::string out;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    if (in_string || kSpaces.find(json[i]) == std::string_view::npos) out += json[i];
    in_string ^= json[i] == '"';
    if (json[i] == '\\' && ++i < json.size()) out += json[i];
  }
  return arena.Copy(out);
}

std::string_view JsonAsText(std::string_view value, std::string& scratch) {
  if (!value.starts_with('"')) return value;
  const std::string_view text = value.substr(1, value.size() - 2);
  if (text.find('\\') == std::string_view::npos) return text;
  scratch.clear();
  for (size_t i = 0; i < text.size();) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      scratch += text[i++];
    } else if (const size_t at = kJsonEscapeLetters.find(text[i + 1]); at != std::string::npos) {
      scratch += kJsonEscapedCharacters[at];
      i += 2;
    } else {
      i += AppendEscapedCodePoint(text.substr(i), scratch);
    }
  }
  return scratch;
}

JsonItems::JsonItems(std::string_view value) : is_object_(value.starts_with('{')) {
  if (is_object_ || value.starts_with('[')) rest_ = value.substr(1, value.size() - 2);
}

bool JsonItems::Next() {
  if (is_object_) key_ = TakeValue();
  value_ = TakeValue();
  return !value_.empty();
}

std::string_view JsonItems::TakeValue() {
  const auto separates = [](char c) { return c == ',' || c == ':' || IsJsonSpace(c); };
  const size_t size = rest_.size();
  const char* text = rest_.data();
  size_t start = 0;
  while (start < size && separates(text[start])) ++start;
  size_t end = start;
  for (int depth = 0; end < size; ++end) {
    const char c = text[end];
    if (c == '"') {
      for (++end; end < size && text[end] != '"'; ++end) end += text[end] == '\\';
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if (depth == 0 && separates(c)) {
      break;
    }
  }
  const std::string_view value = rest_.substr(start, end - start);
  rest_.remove_prefix(std::min(end, size));
  return value;
}

}  // namespace quern::internal
