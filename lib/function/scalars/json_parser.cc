#include "function/scalars/json_parser.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/bytes.h"
#include "base/text.h"
#include "column/text.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

// The first byte from `at` on that is a quote, a backslash or a control character; else `end`.
[[gnu::always_inline]] inline const char* SkipPlainText(const char* at, const char* end) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  for (; end - at >= 8; at += 8) {
    // Subtracting sets the top bit of each byte that was less. A borrow can also mark bytes above
    // such a byte, but only the lowest mark is used.
    const auto word = LoadUnaligned<uint64_t>(at);
    const uint64_t less =
        ((word ^ kOnes * '"') - kOnes) | ((word ^ kOnes * '\\') - kOnes) | (word - kOnes * ' ');
    if (const uint64_t marks = less & ~word & kOnes * 0x80) return at + std::countr_zero(marks) / 8;
  }
  while (at < end && *at != '"' && *at != '\\' && static_cast<uint8_t>(*at) >= ' ') ++at;
  return at;
}

// `at` is at a string's opening quote. Returns its closing quote, or else `end`.
const char* FindClosingQuote(const char* at, const char* end) {
  for (++at; (at = SkipPlainText(at, end)) < end && *at != '"';) {
    at += *at == '\\' && at + 1 < end ? 2 : 1;
  }
  return at;
}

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

struct EscapedCodePoint {
  int32_t value;  // It is no character if it is half of a surrogate pair.
  size_t bytes;
};

// Reads the \u escape at the start of `text`, or two if they are a surrogate pair.
EscapedCodePoint ReadEscapedCodePoint(std::string_view text) {
  const int32_t first = ReadCodeUnit(text);
  if (first >> 10 != 0xD800 >> 10) return {first, 6};
  const int32_t second = ReadCodeUnit(text.substr(6));
  if (second >> 10 != 0xDC00 >> 10) return {first, 6};
  return {0x10000 + ((first & 0x3FF) << 10 | (second & 0x3FF)), 12};
}

// The grammar of RFC 8259. It keeps its own stack of brackets, and so does not recurse.
class JsonParser {
 public:
  // With `members`, it parses as SplitJson describes.
  JsonParser(std::string_view text, std::vector<JsonMember>* members)
      : at_(text.data()), end_(text.data() + text.size()), members_(members) {}

  bool Parse() {
    size_t depth = 0;
    const char* member_start = nullptr;
    std::string_view member_key;
    while (true) {
      if (depth > 0 && closers_[depth - 1] == '}') {
        const std::string_view key = Key();
        if (key.empty()) return false;
        if (depth == 1) member_key = key;
      }
      const char first = PeekToken();
      if (depth == 1) member_start = at_;
      if (first == '{' || first == '[') {
        if (depth == kMaxJsonDepth) return Expected(kLessNesting);
        const char closer = first == '{' ? '}' : ']';
        ++at_;
        if (!TakeToken(closer)) {
          closers_[depth++] = closer;
          continue;
        }
      } else if (!(first == '"' ? String() : NumberOrWord())) {
        return false;
      }
      // A value has ended, and may be the last one of the arrays and objects around it.
      for (;; --depth) {
        if (depth == 0) return (PeekToken(), at_ == end_) || Expected("the end");
        if (depth == 1 && is_file()) members_->push_back({member_key, {member_start, at_}});
        if (TakeToken(',')) break;
        if (!TakeToken(closers_[depth - 1])) {
          return Expected(closers_[depth - 1] == '}' ? "a comma or }" : "a comma or ]");
        }
      }
    }
  }

  // Why Parse has failed.
  std::string Explain(std::string_view text) const {
    if (expected_ == kLessNesting) {
      return Concat("the JSON nests deeper than the limit of ", kMaxJsonDepth);
    }
    const std::string_view before(text.data(), at_);
    const size_t last = before.find_last_not_of(" \t\r\n");
    if (at_ != end_ && (*at_ == '}' || *at_ == ']') && last != before.npos && before[last] == ',') {
      return Concat(Quoted(text), " is not valid JSON: remove the trailing comma before ",
                    Quoted({at_, end_}));
    }
    return Concat(Quoted(text), " is not valid JSON: expected ", expected_,
                  at_ == end_ ? " at its end" : Concat(" at ", Quoted({at_, end_})));
  }

 private:
  static constexpr std::string_view kLessNesting = "less nesting";

  bool is_file() const { return members_ != nullptr; }

  bool Expected(std::string_view what) {
    expected_ = what;
    return false;
  }

  // Skips spaces, and returns the next byte, or 0 at the end.
  [[gnu::always_inline]] char PeekToken() {
    for (; at_ < end_; ++at_) {
      if (*at_ > ' ' || !IsJsonSpace(*at_)) [[likely]] {
        return *at_;
      }
    }
    return 0;
  }

  [[gnu::always_inline]] bool TakeToken(char c) { return PeekToken() == c && (++at_, true); }
  [[gnu::always_inline]] bool Take(char c) { return at_ < end_ && *at_ == c && (++at_, true); }

  [[gnu::always_inline]] bool TakeWord(std::string_view word) {
    return std::string_view(at_, end_).starts_with(word) && (at_ += word.size(), true);
  }

  [[gnu::always_inline]] bool Digits() {
    const char* at = at_;
    while (at < end_ && IsDecimalDigit(*at)) ++at;
    return std::exchange(at_, at) != at || Expected("a digit");
  }

  // Takes a key and its colon. Returns the key, or nothing if it fails.
  [[gnu::always_inline]] std::string_view Key() {
    const bool is_string = PeekToken() == '"' || Expected("a key in double quotes");
    const char* const start = at_;
    if (!is_string || !String()) return {};
    const std::string_view key(start, at_);
    return TakeToken(':') || Expected("a colon") ? key : std::string_view();
  }

  [[gnu::always_inline]] bool String() {
    for (++at_;;) {
      at_ = SkipPlainText(at_, end_);
      if (Take('"')) return true;
      if (!Escape()) return false;
    }
  }

  bool Escape() {
    const std::string_view rest(at_, end_);
    if (!rest.starts_with('\\')) return Expected("a closing quote");
    if (rest.size() > 1 && kJsonEscapeLetters.find(rest[1]) != std::string_view::npos) {
      at_ += 2;
      return true;
    }
    const auto [code_point, bytes] = ReadEscapedCodePoint(rest);
    if (code_point < 0) return Expected(R"(an escape such as \n or \u00e9)");
    if (is_file() && !IsCharacterCode(code_point)) return Expected("a whole surrogate pair");
    at_ += bytes;
    return true;
  }

  [[gnu::always_inline]] bool NumberOrWord() {
    const bool is_negative = Take('-');
    if (at_ == end_ || !IsDecimalDigit(*at_)) {
      if (!is_negative && (TakeWord("null") || TakeWord("true") || TakeWord("false"))) return true;
      if (is_file() && (TakeWord("Infinity") || (!is_negative && TakeWord("NaN")))) return true;
      return Expected(is_negative ? "a digit" : "a value");
    }
    if (!Take('0')) Digits();
    if (Take('.') && !Digits()) return false;
    if (!Take('e') && !Take('E')) return true;
    if (!Take('+')) Take('-');
    return Digits();
  }

  const char* at_;
  const char* const end_;
  std::vector<JsonMember>* const members_;
  std::string_view expected_;
  std::array<char, kMaxJsonDepth> closers_;  // Of the arrays and objects that are open.
};

// Finds the end of the value at `at` without checking it. Outside of brackets, it stops at a byte
// for which `separates` is true. Returns null if the text ends first.
template <typename Separates>
const char* SkipJsonValue(const char* at, const char* end, Separates separates) {
  for (size_t depth = 0; at < end; ++at) {
    const char c = *at;
    if (c == '"') {
      at = FindClosingQuote(at, end);
      if (at == end) break;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      if (depth == 0) return at;
      if (--depth == 0) return at + 1;
    } else if (depth == 0 && separates(c)) {
      return at;
    }
  }
  return nullptr;
}

}  // namespace

bool IsValidJson(std::string_view text) {
  return JsonParser(text, nullptr).Parse() && IsValidUtf8(text);
}

std::optional<std::string> SplitJson(std::string_view text, std::vector<JsonMember>& members) {
  members.clear();
  JsonParser parser(text, &members);
  if (parser.Parse()) return std::nullopt;
  return parser.Explain(text);
}

size_t JsonValueLength(std::string_view text) {
  const char* const end = SkipJsonValue(text.data(), text.data() + text.size(),
                                        [](char c) { return c == ',' || c == '\n'; });
  return end == nullptr ? 0 : std::max<size_t>(end - text.data(), 1);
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
      constexpr int32_t kReplacementCharacter = 0xFFFD;
      const auto [code_point, bytes] = ReadEscapedCodePoint(text.substr(i));
      AppendCodePoint(IsCharacterCode(code_point) ? code_point : kReplacementCharacter, scratch);
      i += bytes;
    }
  }
  return scratch;
}

std::string_view MinifiedJson(Arena& arena, std::string_view value) {
  if (value.starts_with('"') || std::ranges::none_of(value, IsJsonSpace)) return value;
  std::string out;
  const char* const end = value.data() + value.size();
  for (const char* at = value.data(); at < end; ++at) {
    const char* const start = at;
    for (; at < end && !IsJsonSpace(*at); ++at) {
      if (*at == '"') at = std::min(FindClosingQuote(at, end), end - 1);
    }
    out.append(start, at);
    if (at == end) break;
  }
  return arena.Copy(out);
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
  const char* const end = rest_.data() + rest_.size();
  const char* start = rest_.data();
  while (start < end && separates(*start)) ++start;
  const char* const stop = SkipJsonValue(start, end, separates);
  rest_ = {stop == nullptr ? end : stop, end};
  return {start, rest_.data()};
}

}  // namespace quern::internal
