#include "function/scalars/simple_regex.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace quern::internal {
namespace {

using ByteSet = std::array<bool, 256>;

bool IsInsideCharacter(std::string_view text, size_t at) {
  return at < text.size() && (text[at] & 0xC0) == 0x80;
}

// Adds the bytes of \d, \w or \s. Returns false for another letter.
bool AddPerlClass(char letter, ByteSet& set) {
  for (int c = 0; c < 128; ++c) {
    set[c] |= letter == 'd'   ? absl::ascii_isdigit(c)
              : letter == 'w' ? absl::ascii_isalnum(c) || c == '_'
                              : letter == 's' && absl::ascii_isspace(c) && c != '\v';
  }
  return letter == 'd' || letter == 'w' || letter == 's';
}

}  // namespace

// Each of its functions returns false at what is not simple.
class SimpleRegex::Parser {
 public:
  Parser(std::string_view pattern, SimpleRegex& regex)
      : rest_(pattern), regex_(regex), steps_(regex.steps_) {}

  bool ParseAll() {
    constexpr size_t kMostSteps = 48;  // Also bounds the recursion of a search.
    while (!rest_.empty()) {
      if (!ParseItem() || steps_.size() > kMostSteps || regex_.groups_ > kMostGroups) return false;
    }
    return true;
  }

 private:
  using Kind = Step::Kind;

  struct OpenGroup {
    size_t first_step;  // A kOptional, which skips nothing unless a ? follows the group.
    size_t number;      // 0 if it does not capture.
  };

  bool Accept(std::string_view token) {
    const bool is_next = rest_.starts_with(token);
    if (is_next) rest_.remove_prefix(token.size());
    return is_next;
  }

  unsigned char Take() {
    const char next = rest_[0];
    rest_.remove_prefix(1);
    return next;
  }

  bool NextIsOneOf(std::string_view bytes) const {
    return !rest_.empty() && bytes.find(rest_[0]) != std::string_view::npos;
  }

  bool ParseItem() {
    if (NextIsOneOf("|{}?*+")) return false;
    if (NextIsOneOf("()")) return Take() == '(' ? ParseGroupStart() : ParseGroupEnd();
    if (NextIsOneOf("^$")) {
      steps_.push_back({Take() == '^' ? Kind::kStart : Kind::kEnd});
      return true;
    }
    Step step = {Kind::kRepeat};
    std::optional<unsigned char> literal;
    if (Accept(".")) {
      step.takes.fill(true);
      step.takes['\n'] = false;
    } else if (Accept("[")) {
      if (!ParseClass(step.takes)) return false;
    } else if (!ParseByte(step.takes, literal)) {
      return false;
    }
    if (literal && !NextIsOneOf("?*+")) return AddLiteral(*literal);
    if (literal && *literal >= 128) return false;
    const char repeat = NextIsOneOf("?*+") ? Take() : '1';
    step.needs_one = repeat == '1' || repeat == '+';
    step.takes_many = repeat == '*' || repeat == '+';
    steps_.push_back(std::move(step));
    return true;
  }

  bool AddLiteral(unsigned char byte) {
    if (steps_.size() <= joinable_from_ || steps_.back().kind != Kind::kLiteral) {
      steps_.push_back({Kind::kLiteral});
    }
    steps_.back().literal += static_cast<char>(byte);
    return true;
  }

  // One byte, which is also given as `literal`, or a class such as \d.
  bool ParseByte(ByteSet& set, std::optional<unsigned char>& literal) {
    if (Accept("\\") && !absl::ascii_ispunct(rest_[0])) return AddPerlClass(Take(), set);
    literal = Take();
    set[*literal] = true;
    return true;
  }

  bool ParseClass(ByteSet& set) {
    const bool negated = Accept("^");
    do {
      std::optional<unsigned char> low;
      if (NextIsOneOf("[") || !ParseByte(set, low) || low >= 128) return false;
      if (rest_.starts_with("-]") || !Accept("-")) continue;
      std::optional<unsigned char> high;
      if (!low || !ParseByte(set, high) || !high || high >= 128) return false;
      std::fill(set.begin() + *low, set.begin() + *high + 1, true);
    } while (!Accept("]"));
    if (negated) std::ranges::transform(set, set.begin(), std::logical_not());
    return true;
  }

  bool ParseGroupStart() {
    const bool captures = !Accept("?:");
    open_.push_back({steps_.size(), captures ? ++regex_.groups_ : 0});
    steps_.push_back({.kind = Kind::kOptional});
    if (captures) steps_.push_back({.kind = Kind::kOpen, .number = regex_.groups_});
    return true;
  }

  bool ParseGroupEnd() {
    const OpenGroup group = open_.back();
    open_.pop_back();
    if (group.number > 0) steps_.push_back({.kind = Kind::kClose, .number = group.number});
    if (Accept("?")) steps_[group.first_step].number = steps_.size();
    joinable_from_ = steps_.size();
    return true;
  }

  std::string_view rest_;
  SimpleRegex& regex_;
  std::vector<Step>& steps_;
  std::vector<OpenGroup> open_;
  size_t joinable_from_ = 0;  // A literal before this step is within a group that has ended.
};

class SimpleRegex::Search {
 public:
  Search(std::span<const Step> steps, std::string_view text, Groups& groups)
      : steps_(steps), text_(text), groups_(groups), budget_(64 + 8 * std::ssize(text)) {}

  bool has_given_up() const { return budget_ < 0; }

  // Whether the steps from `next` on match at `at`, taking the choices that Perl would take.
  bool Matches(size_t next, size_t at) {
    using enum Step::Kind;
    for (; next < steps_.size(); ++next) {
      const Step& step = steps_[next];
      switch (step.kind) {
        case kLiteral:
          if (!HasAt(step.literal, at)) return false;
          at += step.literal.size();
          break;
        case kRepeat:
          return MatchesAfterRepeat(next, at);
        case kOptional:
          if (step.number == 0) break;
          if (--budget_ < 0) return false;
          if (Matches(next + 1, at)) return true;
          next = step.number - 1;
          break;
        case kOpen:
          starts_[step.number] = at;
          break;
        case kClose:
          // Set on the way back, so that a path that fails leaves nothing behind.
          if (!Matches(next + 1, at)) return false;
          groups_[step.number] = text_.substr(starts_[step.number], at - starts_[step.number]);
          return true;
        case kStart:
        case kEnd:
          if (at != (step.kind == kStart ? 0 : text_.size())) return false;
      }
    }
    end_ = at;
    return true;
  }

  size_t end() const { return end_; }

 private:
  // Literals are short, and a call of memcmp would cost more than comparing them.
  bool HasAt(std::string_view literal, size_t at) const {
    if (text_.size() - at < literal.size()) return false;
    for (size_t i = 0; i < literal.size(); ++i) {
      if (text_[at + i] != literal[i]) return false;
    }
    return true;
  }

  bool MatchesAfterRepeat(size_t repeat, size_t start) {
    const Step& step = steps_[repeat];
    const size_t limit = step.takes_many ? text_.size() : std::min(text_.size(), start + 1);
    size_t end = start;
    while (end < limit && step.takes[static_cast<unsigned char>(text_[end])]) ++end;
    // A class takes all bytes of a character that is not ASCII, or none.
    while (end > start && IsInsideCharacter(text_, end)) ++end;
    budget_ -= static_cast<int64_t>(end - start) + 1;
    for (const size_t least = start + (step.needs_one ? 1 : 0); end >= least && budget_ >= 0;
         --end) {
      if (!IsInsideCharacter(text_, end) && Matches(repeat + 1, end)) return true;
      if (end == 0) break;
    }
    return false;
  }

  const std::span<const Step> steps_;
  const std::string_view text_;
  Groups& groups_;
  int64_t budget_;
  std::array<size_t, 1 + kMostGroups> starts_;
  size_t end_ = 0;
};

std::optional<SimpleRegex> SimpleRegex::Compile(std::string_view pattern) {
  SimpleRegex regex;
  if (pattern.empty() || !Parser(pattern, regex).ParseAll()) return std::nullopt;
  return regex;
}

std::optional<bool> SimpleRegex::Find(std::string_view text, size_t from, Groups& groups) const {
  std::fill_n(groups.begin(), 1 + groups_, std::string_view());
  Search search(steps_, text, groups);
  const Step& first = steps_[0];
  for (size_t start = from; start <= text.size(); ++start) {
    if (first.kind == Step::Kind::kLiteral) start = text.find(first.literal, start);
    if (start == std::string_view::npos) break;
    if (IsInsideCharacter(text, start)) continue;
    const bool matches = search.Matches(0, start);
    if (search.has_given_up()) return std::nullopt;
    if (matches) groups[0] = text.substr(start, search.end() - start);
    if (matches || first.kind == Step::Kind::kStart) return matches;
  }
  return false;
}

}  // namespace quern::internal
