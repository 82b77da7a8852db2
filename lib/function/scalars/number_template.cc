// PostgreSQL's templates for numbers: to_char(1234.5, 'FM9,999.00').
#include <algorithm>

#include "function/call.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

class NumberTemplate {
 public:
  explicit NumberTemplate(std::string_view text) {
    while (!text.empty()) ReadItem(text);
    if (whole_digits_ + places_ == 0)
      Fail(ErrorCode::kInvalid, "to_char of a number needs a template with 9 or 0 in it");
  }

  size_t places() const { return places_; }

  // `number` is in plain digits, with places() of them after a point.
  std::string Fill(std::string_view number) const {
    const bool is_negative =
        number.starts_with('-') && number.find_first_not_of("-0.") != std::string_view::npos;
    const std::string digits = DigitsOf(number.substr(number.starts_with('-') ? 1 : 0));
    std::string out;
    size_t next = 0;
    bool has_started = false;
    const auto start = [&] {
      if (!std::exchange(has_started, true)) Append(LeadingSign(is_negative), out);
    };
    for (const auto& [kind, literal] : items_) {
      if (kind == Kind::kLiteral) out += literal;
      if (kind == Kind::kGroup) Append(has_started ? ',' : ' ', out);
      if (kind == Kind::kMinus) Append(is_negative ? '-' : ' ', out);
      if (kind == Kind::kPoint && places_ > 0) {
        start();
        out += '.';
      }
      if (kind != Kind::kDigit) continue;
      if (digits[next] != ' ') start();
      Append(digits[next], out);
      if (++next == digits.size()) Append(TrailingSign(is_negative), out);
    }
    return out;
  }

 private:
  enum class Kind { kLiteral, kDigit, kPoint, kGroup, kMinus };
  enum class Sign { kIfNegative, kBefore, kAfter, kInPlace, kBrackets };
  struct Item {
    Kind kind;
    char literal = 0;
  };

  void ReadItem(std::string_view& text) {
    const auto take = [&text](std::string_view word) {
      if (!SameName(text.substr(0, word.size()), word)) return false;
      text.remove_prefix(word.size());
      return true;
    };
    for (const std::string_view absent :
         {"EEEE", "RN", "TH", "PL", "SG", "SP", "V", "L", "B", "C"}) {
      if (!take(absent)) continue;
      Fail(ErrorCode::kUnsupported, "to_char of a number has no pattern ", absent,
           "; use 9, 0, a point, commas, S, MI, PR and FM, and put text in double quotes");
    }
    if (const bool is_zero = take("0"); is_zero || take("9")) return AddDigit(is_zero);
    if (take(".") || take("D")) {
      if (std::exchange(has_point_, true))
        Fail(ErrorCode::kInvalid, "to_char's template has two decimal points");
      items_.push_back({Kind::kPoint});
    } else if (take(",") || take("G")) {
      items_.push_back({Kind::kGroup});
    } else if (take("FM")) {
      is_padded_ = false;
    } else if (take("MI")) {
      SetSign(Sign::kInPlace);
      items_.push_back({Kind::kMinus});
    } else if (take("PR")) {
      SetSign(Sign::kBrackets);
    } else if (take("S")) {
      SetSign(whole_digits_ + places_ == 0 ? Sign::kBefore : Sign::kAfter);
    } else if (take("\"")) {
      while (!text.empty() && !take("\"")) {
        if (text.size() > 1) take("\\");
        AddLiteral(text);
      }
    } else {
      if (text.starts_with("\\\"")) take("\\");
      AddLiteral(text);
    }
  }

  void AddLiteral(std::string_view& text) {
    items_.push_back({Kind::kLiteral, text[0]});
    text.remove_prefix(1);
  }

  void AddDigit(bool is_zero) {
    if (is_zero) {
      first_zero_ = std::min(first_zero_, whole_digits_ + places_);
      past_last_zero_ = whole_digits_ + places_ + 1;
    }
    ++(has_point_ ? places_ : whole_digits_);
    items_.push_back({Kind::kDigit});
  }

  void SetSign(Sign sign) {
    if (std::exchange(sign_, sign) != Sign::kIfNegative)
      Fail(ErrorCode::kInvalid, "to_char's template has two signs");
  }

  // A character for each digit of the template: a space where it shows none, and # throughout if
  // the number does not fit.
  std::string DigitsOf(std::string_view number) const {
    std::string_view whole = number.substr(0, number.find('.'));
    const std::string_view fraction = number.substr(std::min(whole.size() + 1, number.size()));
    if (whole == "0") whole = "";
    if (whole.size() > whole_digits_ ||
        number.find_first_not_of("0123456789.") != std::string_view::npos) {
      return std::string(whole_digits_ + places_,
                         '#');  // NOLINT(modernize-return-braced-init-list)
    }
    std::string digits = Concat(std::string(whole_digits_ - whole.size(), ' '), whole, fraction);
    for (size_t i = first_zero_; i < whole_digits_ - whole.size(); ++i) digits[i] = '0';
    for (size_t i = digits.size();
         !is_padded_ && i > std::max(whole_digits_, past_last_zero_) && digits[i - 1] == '0'; --i) {
      digits[i - 1] = ' ';
    }
    if (whole_digits_ > 0 && digits.find_first_not_of(' ') == std::string::npos)
      digits[whole_digits_ - 1] = '0';
    return digits;
  }

  // These two give 0 for nothing.
  char LeadingSign(bool is_negative) const {
    if (sign_ == Sign::kAfter || sign_ == Sign::kInPlace) return 0;
    if (is_negative) return sign_ == Sign::kBrackets ? '<' : '-';
    return sign_ == Sign::kBefore ? '+' : ' ';
  }

  char TrailingSign(bool is_negative) const {
    if (sign_ == Sign::kAfter) return is_negative ? '-' : '+';
    if (sign_ == Sign::kBrackets) return is_negative ? '>' : ' ';
    return 0;
  }

  // Appends a character, unless it is a space that FM leaves out.
  void Append(char c, std::string& out) const {
    if (c != 0 && (c != ' ' || is_padded_)) out += c;
  }

  std::vector<Item> items_;
  size_t whole_digits_ = 0;
  size_t places_ = 0;
  size_t first_zero_ = SIZE_MAX;  // These two count among the digits.
  size_t past_last_zero_ = 0;
  bool has_point_ = false;
  bool is_padded_ = true;
  Sign sign_ = Sign::kIfNegative;
};

// The number is first rounded and printed by printf.
ExprPtr FitNumberToChar(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kVarchar);
  const NumberTemplate pattern(call.Constant(1, "the template").as<std::string_view>());
  const ExprPtr format = MakeConstant(Datum::Varchar(Concat("%.", pattern.places(), "f")));
  return MakeCall("$fill_number", {MakeCall("printf", {format, call.args[0]}), call.args[1]});
}

ExprPtr FitFillNumber(ScalarCall& call) {
  const NumberTemplate pattern(call.Constant(1, "the template").as<std::string_view>());
  const auto fill = [pattern](std::string_view number) { return pattern.Fill(number); };
  return call.Finish(
      TypeId::kVarchar,
      {.kernel = RowKernel(TypeId::kVarchar, fill), .can_fail = false, .sole_arg = 0});
}

}  // namespace

Scalars NumberTemplateScalars() {
  using namespace sql_types;
  return {
      Scalar("to_char", {kAnyExact, kVarchar}, FitNumberToChar),
      Scalar("to_char", {kDouble, kVarchar}, FitNumberToChar),
      Scalar("$fill_number", {kVarchar, kVarchar}, FitFillNumber),
  };
}

}  // namespace quern::internal
