// Regular expressions, in RE2's syntax.
#include <absl/container/inlined_vector.h>
#include <re2/re2.h>

#include "column/list.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/simple_regex.h"
#include "function/scalars/utf8.h"

namespace quern::internal {
namespace {

// Not std::string_view in every version of RE2.
using Piece = re2::StringPiece;

Piece ToPiece(std::string_view text) { return {text.empty() ? "" : text.data(), text.size()}; }
std::string_view FromPiece(Piece piece) { return {piece.data(), piece.size()}; }

// At worst, for CheckSteps.
constexpr size_t kStepsToCompileByte = 1 << 12;
constexpr size_t kStepsOfInstruction = 4;

// The pattern that was last asked for. Each batch works with its own copy, so a constant pattern is
// compiled once.
class Regex {
 public:
  // The pattern is the call's second argument. Options may follow at `options_arg`.
  Regex(const ScalarCall& call, size_t options_arg) {
    options_.set_log_errors(false);
    if (options_arg < call.args.size()) {
      ReadOptions(call.Constant(options_arg, "the options").as<std::string_view>());
    }
    if (!call.args[1]->is_constant()) return;
    is_constant_ = true;
    const auto pattern = call.args[1]->constant.as<std::string_view>();
    Compile(pattern);
    if (!options_.case_sensitive() || options_.dot_nl() || options_.literal()) return;
    if (std::optional<SimpleRegex> simple = SimpleRegex::Compile(pattern)) {
      simple_ = std::make_shared<const SimpleRegex>(*std::move(simple));
    }
  }

  const Regex& Compile(std::string_view pattern) {
    if (compiled_ == nullptr || (!is_constant_ && compiled_->pattern() != pattern)) {
      CheckSandboxDeadline();
      CheckSteps(kStepsToCompileByte * pattern.size());
      compiled_ = std::make_shared<const RE2>(ToPiece(pattern), options_);
      steps_of_byte_ = kStepsOfInstruction * std::max(compiled_->ProgramSize(), 0);
    }
    if (!compiled_->ok()) {
      Fail(ErrorCode::kData, Quoted(pattern),
           " is not a regular expression in RE2's syntax: ", Quoted(compiled_->error()));
    }
    return *this;
  }

  const RE2& re2() const { return *compiled_; }

  bool Matches(std::string_view text, RE2::Anchor anchor) const {
    CheckStepsOfMatch(text.size());
    return compiled_->Match(ToPiece(text), 0, text.size(), anchor, nullptr, 0);
  }

  // Finds the first match that starts at `from` or later, and as many groups as there is room for.
  bool Find(std::string_view text, size_t from, std::span<Piece> groups) const {
    CheckStepsOfMatch(text.size() - from);
    SimpleRegex::Groups& found = simple_groups_;
    if (const std::optional<bool> matches =
            simple_ ? simple_->Find(text, from, found) : std::nullopt) {
      for (size_t g = 0; *matches && g < groups.size(); ++g)
        groups[g] = {found[g].data(), found[g].size()};
      return *matches;
    }
    return compiled_->Match(ToPiece(text), from, text.size(), RE2::UNANCHORED, groups.data(),
                            static_cast<int>(groups.size()));
  }

  bool is_global() const { return global_; }

 private:
  // RE2 may run each instruction for each byte.
  void CheckStepsOfMatch(size_t bytes) const { CheckSteps(bytes * steps_of_byte_); }

  void ReadOptions(std::string_view letters) {
    for (const char letter : letters) {
      if (letter == 'i' || letter == 'c') {
        options_.set_case_sensitive(letter == 'c');
      } else if (letter == 's' || letter == 'm' || letter == 'n' || letter == 'p') {
        options_.set_dot_nl(letter == 's');
      } else if (letter == 'l') {
        options_.set_literal(true);
      } else if (letter == 'g') {
        global_ = true;
      } else {
        Fail(ErrorCode::kInvalid, Quoted(letters),
             " are not options of a regular expression; use i, s, l or g");
      }
    }
  }

  RE2::Options options_;
  bool global_ = false;
  bool is_constant_ = false;
  size_t steps_of_byte_ = 0;
  mutable SimpleRegex::Groups simple_groups_;  // A member, so that it is not cleared for each row.
  std::shared_ptr<const RE2> compiled_;
  std::shared_ptr<const SimpleRegex> simple_;  // Null unless the pattern is constant and simple.
};

// Goes through the matches in a text. An empty one directly after another does not count.
class RegexMatches {
 public:
  RegexMatches(const Regex& regex, std::string_view text, int64_t last_group)
      : regex_(regex), text_(ToPiece(text)) {
    if (last_group < 0 || last_group > regex.re2().NumberOfCapturingGroups()) {
      Fail(ErrorCode::kData, Quoted(regex.re2().pattern()), " has no group ", last_group);
    }
    groups_.resize(last_group + 1);
  }

  bool Next() {
    for (size_t from = end_; from <= text_.size();) {
      if (!regex_.Find(FromPiece(text_), from, {groups_.data(), groups_.size()})) break;
      const size_t start = groups_[0].data() - text_.data();
      if (!found_any_ || start > end_ || !groups_[0].empty()) {
        before_ = FromPiece(text_).substr(end_, start - end_);
        end_ = start + groups_[0].size();
        return found_any_ = true;
      }
      from = std::max(SkipCharacters(FromPiece(text_), from, 1), from + 1);
    }
    return false;
  }

  std::span<const Piece> groups() const { return {groups_.data(), groups_.size()}; }
  // The text between the last two matches, and after the last one.
  std::string_view before() const { return before_; }
  std::string_view after() const { return FromPiece(text_).substr(end_); }

 private:
  const Regex& regex_;
  Piece text_;
  absl::InlinedVector<Piece, 4> groups_;
  std::string_view before_;
  size_t end_ = 0;
  bool found_any_ = false;
};

// `map` is like a kernel, and is given the batch's own Regex.
template <typename Map>
ExprPtr FinishRegexCall(ScalarCall& call, Type type, size_t options_arg, bool can_fail, Map map) {
  if (call.HasNullConstant()) return MakeNull(type);
  const auto kernel = [type, map, shared = Regex(call, options_arg)](std::span<const Vector> args,
                                                                     size_t rows, const Context&) {
    Regex regex = shared;
    return map(regex, type, args, rows);
  };
  return call.Finish(type,
                     {.kernel = kernel, .can_fail = can_fail || !call.args[1]->is_constant()});
}

ExprPtr FitRegexTest(ScalarCall& call) {
  const RE2::Anchor anchor = call.name == "regexp_matches" ? RE2::UNANCHORED : RE2::ANCHOR_BOTH;
  const auto map = [anchor](Regex& regex, Type type, std::span<const Vector> args, size_t rows) {
    return MapRows(type, args, rows, [&](std::string_view text, std::string_view pattern) {
      return regex.Compile(pattern).Matches(text, anchor);
    });
  };
  return FinishRegexCall(call, TypeId::kBoolean, 2, /*can_fail=*/false, map);
}

std::string_view ExtractAll(Arena& arena, RegexMatches matches) {
  ListWriter list;
  while (matches.Next()) {
    const Piece group = matches.groups().back();
    group.data() == nullptr ? list.AddNull() : list.Add(FromPiece(group));
  }
  return arena.Copy(list.bytes());
}

ExprPtr FitRegexExtract(ScalarCall& call) {
  if (call.args.size() == 2) call.args.push_back(MakeConstant(Datum::BigInt(0)));
  const bool all = call.name == "regexp_extract_all";
  const auto map = [all](Regex& regex, Type type, std::span<const Vector> args, size_t rows) {
    return MapRows(
        type, args, rows,
        [&](Arena& arena, std::string_view text, std::string_view pattern, int64_t group) {
          RegexMatches matches(regex.Compile(pattern), text, group);
          if (all) return ExtractAll(arena, std::move(matches));
          return matches.Next() ? FromPiece(matches.groups().back()) : "";
        });
  };
  const Type type = all ? Type::List(TypeId::kVarchar) : TypeId::kVarchar;
  return FinishRegexCall(call, type, 3, /*can_fail=*/true, map);
}

std::string_view ReplaceMatches(Arena& arena, const Regex& regex, std::string_view text,
                                Piece replacement) {
  RegexMatches matches(regex, text, RE2::MaxSubmatch(replacement));
  std::string out;
  while (matches.Next()) {
    out += matches.before();
    if (!regex.re2().Rewrite(&out, replacement, matches.groups().data(),
                             static_cast<int>(matches.groups().size()))) {
      Fail(ErrorCode::kData, "in the replacement ", Quoted(FromPiece(replacement)),
           ", a backslash must be followed by a digit or another backslash");
    }
    CheckTextSize(out.size(), arena);
    if (!regex.is_global()) break;
  }
  return arena.Copy(out.append(matches.after()));
}

ExprPtr FitRegexReplace(ScalarCall& call) {
  const auto map = [](Regex& regex, Type type, std::span<const Vector> args, size_t rows) {
    return MapRows(
        type, args, rows,
        [&](Arena& arena, std::string_view text, std::string_view pattern, std::string_view with) {
          return ReplaceMatches(arena, regex.Compile(pattern), text, ToPiece(with));
        });
  };
  return FinishRegexCall(call, TypeId::kVarchar, 3, /*can_fail=*/true, map);
}

ExprPtr FitRegexSplit(ScalarCall& call) {
  const auto map = [](Regex& regex, Type type, std::span<const Vector> args, size_t rows) {
    return MapRows(type, args, rows,
                   [&](Arena& arena, std::string_view text, std::string_view pattern) {
                     ListWriter parts;
                     RegexMatches matches(regex.Compile(pattern), text, 0);
                     while (matches.Next()) {
                       // An empty match at either end splits nothing off.
                       if (matches.groups()[0].empty() && matches.after().empty()) {
                         parts.Add(matches.before());
                         return arena.Copy(parts.bytes());
                       }
                       if (matches.after().size() < text.size()) parts.Add(matches.before());
                     }
                     parts.Add(matches.after());
                     return arena.Copy(parts.bytes());
                   });
  };
  return FinishRegexCall(call, Type::List(TypeId::kVarchar), 2, /*can_fail=*/false, map);
}

}  // namespace

Scalars RegexScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Scalar("regexp_replace", {kVarchar, kVarchar, kVarchar}, FitRegexReplace),
      Scalar("regexp_replace", {kVarchar, kVarchar, kVarchar, kVarchar}, FitRegexReplace),
      Scalar("regexp_split_to_array", {kVarchar, kVarchar}, FitRegexSplit),
      Scalar("regexp_split_to_array", {kVarchar, kVarchar, kVarchar}, FitRegexSplit),
      Alias("string_split_regex", "regexp_split_to_array"),
      Total("regexp_escape", {kVarchar}, kVarchar,
            [](std::string_view text) { return RE2::QuoteMeta(ToPiece(text)); }),
  };
  for (const std::string_view name : {"regexp_matches", "regexp_full_match"}) {
    scalars.insert(scalars.end(), {Scalar(name, {kVarchar, kVarchar}, FitRegexTest),
                                   Scalar(name, {kVarchar, kVarchar, kVarchar}, FitRegexTest)});
  }
  for (const std::string_view name : {"regexp_extract", "regexp_extract_all"}) {
    scalars.insert(scalars.end(),
                   {Scalar(name, {kVarchar, kVarchar}, FitRegexExtract),
                    Scalar(name, {kVarchar, kVarchar, kBigInt}, FitRegexExtract),
                    Scalar(name, {kVarchar, kVarchar, kBigInt, kVarchar}, FitRegexExtract)});
  }
  return scalars;
}

}  // namespace quern::internal
