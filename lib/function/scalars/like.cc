// LIKE and ILIKE.
#include "column/text.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/utf8.h"
#include "simd/kernels.h"

namespace quern::internal {
namespace {

// The pieces between the % signs each match a fixed number of characters, so it is enough to take
// the first place where each fits, without going back.
class LikePattern {
 public:
  LikePattern(std::string_view pattern, std::string_view escape, bool ignore_case)
      : ignore_case_(ignore_case) {
    if (CountCharacters(escape) > 1) {
      Fail(ErrorCode::kData, "the ESCAPE of LIKE must be one character, not ", Quoted(escape));
    }
    pieces_.emplace_back();
    while (!pattern.empty()) {
      std::string_view character = TakeCharacter(pattern);
      if (character == escape) {
        if (pattern.empty()) {
          Fail(ErrorCode::kData, "a LIKE pattern ends in its escape character; write that twice");
        }
        character = TakeCharacter(pattern);
      } else if (character == "%") {
        pieces_.emplace_back();
        continue;
      } else if (character == "_") {
        Piece& piece = pieces_.back();
        piece.literal_size = std::min(piece.literal_size, piece.text.size());
        character = {&kAnyCharacter, 1};
      }
      std::string& text = pieces_.back().text;
      if (ignore_case && character[0] != kAnyCharacter) {
        AppendLowerCase(character, text);
      } else {
        text += character;
      }
    }
  }

  bool Matches(std::string_view text) const {
    if (!ignore_case_) return MatchesAsIs(text);
    std::string lower;
    AppendLowerCase(text, lower);
    return MatchesAsIs(lower);
  }

  bool ignores_case() const { return ignore_case_; }

  // Bytes that every match has somewhere, and that finding would rule much out. May be empty. If
  // the pattern ignores case, they are those of the match in lower case.
  std::string_view Clue() const {
    std::string_view clue;
    for (size_t i = 1; i < pieces_.size(); ++i) {
      for (std::string_view rest = pieces_[i].text; !rest.empty();) {
        const std::string_view literal = rest.substr(0, rest.find(kAnyCharacter));
        if (literal.size() > clue.size()) clue = literal;
        rest.remove_prefix(std::min(literal.size() + 1, rest.size()));
      }
    }
    return clue;
  }

 private:
  static constexpr char kAnyCharacter = '\xFF';  // Never in UTF-8.

  struct Piece {
    bool has_wildcards() const { return literal_size != std::string::npos; }

    // These three remove what they match, and what they pass over.
    bool TakePrefix(std::string_view& rest) const {
      if (!has_wildcards()) {
        if (!rest.starts_with(text)) return false;
        rest.remove_prefix(text.size());
        return true;
      }
      size_t at = 0;
      for (const char c : text) {
        if (at == rest.size() || (c != kAnyCharacter && c != rest[at])) return false;
        at = c == kAnyCharacter ? SkipCharacters(rest, at, 1) : at + 1;
      }
      rest.remove_prefix(at);
      return true;
    }

    bool TakeFirst(std::string_view& rest) const {
      has_wildcards() ? CheckSteps(rest.size() * text.size()) : CheckSearch(rest, text);
      const std::string_view start = std::string_view(text).substr(0, literal_size);
      for (size_t at = 0; (at = rest.find(start)) != std::string_view::npos; TakeCharacter(rest)) {
        rest.remove_prefix(at);
        if (TakePrefix(rest)) return true;
        if (rest.empty()) break;
      }
      return false;
    }

    bool TakeSuffix(std::string_view& rest) const {
      if (!has_wildcards()) return rest.ends_with(text);
      rest.remove_prefix(SkipCharacters(rest, 0, CountCharacters(rest) - CountCharacters(text)));
      return TakePrefix(rest);
    }

    std::string text;
    size_t literal_size = std::string::npos;  // Of the text before the first wildcard.
  };

  bool MatchesAsIs(std::string_view text) const {
    if (!pieces_.front().TakePrefix(text)) return false;
    if (pieces_.size() == 1) return text.empty();
    for (size_t i = 1; i + 1 < pieces_.size(); ++i) {
      if (!pieces_[i].TakeFirst(text)) return false;
    }
    return pieces_.back().TakeSuffix(text);
  }

  std::vector<Piece> pieces_;
  bool ignore_case_;
};

// The strings of a dictionary lie end to end, so one search for the pattern's required bytes rules
// out many of them.
Vector MatchByClue(const LikePattern& pattern, const Vector& flat, const simd::Kernels& kernels) {
  const std::string_view clue = pattern.Clue();
  const auto* texts = flat.values<std::string_view>();
  const size_t rows = flat.size();
  Vector result = Vector::Flat(TypeId::kBoolean, rows);
  auto* matches = result.mutable_values<int64_t>();
  std::fill_n(matches, rows, 0);
  if (flat.nulls() != nullptr) std::copy_n(flat.nulls(), rows, result.mutable_nulls());
  const auto end_of = [texts](size_t row) { return texts[row].data() + texts[row].size(); };
  std::string lower;
  for (size_t row = 0, last = 0; row < rows; row = last + 1) {
    for (last = row; last + 1 < rows && texts[last + 1].data() == end_of(last);) ++last;
    const std::string_view run(texts[row].data(), end_of(last));
    std::string_view searched = run;
    if (pattern.ignores_case() && IsAscii(run)) {
      lower.clear();
      AppendLowerCase(run, lower);
      searched = lower;
    } else if (pattern.ignores_case()) {
      // Lower-casing can change a string's length, and so move the boundaries between the strings.
      for (; row <= last; ++row) matches[row] = pattern.Matches(texts[row]);
    }
    for (; row <= last; ++row) {
      const size_t from = texts[row].data() - run.data();
      const size_t found = from + kernels.find_pair(searched.data() + from, run.size() - from,
                                                    clue.front(), clue.back(), clue.size() - 1);
      if (found == run.size()) break;
      while (end_of(row) <= run.data() + found) ++row;
      matches[row] = pattern.Matches(texts[row]);
    }
  }
  return result;
}

ExprPtr FitLike(ScalarCall& call) {
  constexpr Type kResult = TypeId::kBoolean;
  if (call.HasNullConstant()) return MakeNull(kResult);
  const bool ignore_case = call.name == "ilike";
  const std::string escape(
      call.args.size() > 2 ? call.Constant(2, "the escape character").as<std::string_view>() : "");
  if (!call.args[1]->is_constant()) {
    const auto match = [=](std::string_view text, std::string_view pattern) {
      return LikePattern(pattern, escape, ignore_case).Matches(text);
    };
    return call.Finish(kResult, {.kernel = RowKernel(kResult, match), .can_fail = !escape.empty()});
  }
  const LikePattern pattern(call.args[1]->constant.as<std::string_view>(), escape, ignore_case);
  const auto match = [pattern](std::string_view text) { return pattern.Matches(text); };
  const auto kernel = [pattern, by_row = RowKernel(kResult, match)](
                          std::span<const Vector> args, size_t rows, const Context& context) {
    if (pattern.Clue().empty()) return by_row(args, rows, context);
    return MatchByClue(pattern, args[0].Flatten(), simd::KernelsFor(context.instruction_set));
  };
  return call.Finish(kResult, {.kernel = kernel, .can_fail = false, .sole_arg = 0});
}

}  // namespace

Scalars LikeScalars() {
  using namespace sql_types;
  return {
      Scalar("like", {kVarchar, kVarchar}, FitLike),
      Scalar("like", {kVarchar, kVarchar, kVarchar}, FitLike),
      Scalar("ilike", {kVarchar, kVarchar}, FitLike),
      Scalar("ilike", {kVarchar, kVarchar, kVarchar}, FitLike),
  };
}

}  // namespace quern::internal
