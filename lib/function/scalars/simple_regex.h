// Matches the simple patterns that pick addresses and log lines apart. RE2 takes some hundreds of
// nanoseconds to find the groups of one match; following such a pattern directly takes some tens.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quern::internal {

// A simple pattern is a sequence of literals, anchors, ASCII classes with ?, * or +, and groups
// that may be optional. It has no alternatives, counts, flags or lazy repeats. Thread-safe.
class SimpleRegex {
 public:
  // `pattern` is valid in RE2's syntax, and is matched with its default options. Nothing if it is
  // not simple.
  static std::optional<SimpleRegex> Compile(std::string_view pattern);

  static constexpr size_t kMostGroups = 8;
  // The whole match, and then each group. A group that took no part has no data.
  using Groups = std::array<std::string_view, 1 + kMostGroups>;

  // Finds the first match that starts at `from` or later. It backtracks, so it gives up, and
  // returns nothing, once it has taken a few steps for each byte of the text.
  std::optional<bool> Find(std::string_view text, size_t from, Groups& groups) const;

 private:
  class Parser;
  class Search;

  struct Step {
    enum class Kind : uint8_t { kLiteral, kRepeat, kOptional, kOpen, kClose, kStart, kEnd };

    Kind kind;
    std::string literal;
    // For kRepeat: the bytes that it takes, and how many characters.
    std::array<bool, 256> takes{};
    bool needs_one = false;
    bool takes_many = false;
    size_t number = 0;  // The group that opens or closes, or the step after an optional part.
  };

  std::vector<Step> steps_;
  size_t groups_ = 0;
};

}  // namespace quern::internal
