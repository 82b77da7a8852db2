// Numbers, text, and text that names its type.
#include <algorithm>
#include <limits>

#include "base/text.h"
#include "column/text.h"
#include "sql/grammar/grammar.h"

namespace quern::internal::sql {
namespace {

// Digits, with or without a point. Nothing if they are anything else, or too many for a DECIMAL.
std::optional<Datum> ExactNumber(std::string_view text, bool negative) {
  constexpr int kMostDigits = 38;
  Int128 value = 0;
  int digits = 0;
  std::optional<int> scale;
  for (const char c : text) {
    if (c == '.') {
      scale = 0;
    } else if (c != '_') {
      if (value != 0 || c != '0' || scale) ++digits;
      if (!IsDigit(c) || digits > kMostDigits) return std::nullopt;
      value = value * 10 + (c - '0');
      if (scale) ++*scale;
    }
  }
  if (negative) value = -value;
  const auto narrow = static_cast<int64_t>(value);
  if (!scale && value == narrow) {
    return Datum::Of(narrow == static_cast<int32_t>(narrow) ? TypeId::kInteger : TypeId::kBigInt,
                     narrow);
  }
  const int places = scale.value_or(0);
  const Type type = Type::Decimal(std::min(std::max(digits, places + 1), kMostDigits), places);
  return PhysicalOf(type) == Physical::kInt ? Datum::Of(type, narrow) : Datum::Of(type, value);
}

std::optional<Datum> HexadecimalNumber(std::string_view digits, bool negative) {
  int64_t value = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, 16);
  if (error != std::errc() || end != last) return std::nullopt;
  return Datum::BigInt(negative ? -value : value);
}

std::optional<Datum> NumberOf(std::string_view text, bool negative) {
  if (text.starts_with("0x")) return HexadecimalNumber(text.substr(2), negative);
  if (std::optional<Datum> exact = ExactNumber(text, negative)) return exact;
  std::string plain(text);
  std::erase(plain, '_');
  const std::optional<double> value = ParseDouble(plain);
  if (!value) return std::nullopt;
  return Datum::Double(negative ? -*value : *value);
}

bool IsIntervalUnit(const Token& token) {
  static constexpr std::array<std::string_view, 12> kUnits = {
      "microsecond", "millisecond", "second",  "minute", "hour",   "day",
      "week",        "month",       "quarter", "year",   "decade", "century"};
  if (token.kind != Token::Kind::kWord) return false;
  std::string_view word = token.text;
  if ((word.back() | 0x20) == 's') word.remove_suffix(1);
  return std::ranges::any_of(kUnits, [&](std::string_view unit) { return SameName(unit, word); });
}

Expr IntervalOf(std::string_view text) {
  return CastOf(LiteralOf(Datum::Varchar(text)), TypeId::kInterval);
}

// INTERVAL '1 day', INTERVAL '1' DAY, INTERVAL 1 DAY or INTERVAL (n) DAY.
Expr ReadInterval(TokenStream& in) {
  in.Expect("INTERVAL");
  if (in.At(Token::Kind::kString)) {
    const std::string text = in.String();
    // In INTERVAL '1 day' day, the word is an alias.
    const bool has_unit = std::ranges::none_of(text, IsLetter) && IsIntervalUnit(in.token());
    return IntervalOf(has_unit ? Concat(text, " ", in.Take().text) : text);
  }
  const Token number = in.token();
  Expr count = ReadOperand(in);
  if (!IsIntervalUnit(in.token())) in.Expected("a unit of time, such as DAY");
  const std::string_view unit = in.Take().text;
  if (number.kind == Token::Kind::kNumber) {
    return IntervalOf(Concat(std::get<Literal>(count.node).value, " ", unit));
  }
  return CallOf("*", std::move(count), IntervalOf(Concat("1 ", unit)));
}

}  // namespace

Expr ReadNumber(TokenStream& in, bool negative) {
  std::optional<Datum> value = NumberOf(in.token().text, negative);
  if (!value) in.FailAt(in.token(), "this is not a number, or it is too large for a DOUBLE");
  in.Take();
  return LiteralOf(std::move(*value));
}

Expr ReadString(TokenStream& in) {
  const std::string_view text = in.token().text;
  if ((text[0] | 0x20) != 'x') return LiteralOf(Datum::Varchar(in.String()));
  std::string bytes;
  for (size_t i = 2; i + 1 < text.size(); i += 2) {
    const int high = HexDigitValue(text[i]);
    const int low = HexDigitValue(text[i + 1]);
    if (high < 0 || low < 0)
      in.FailAt(in.token(), "X'...' takes two hexadecimal digits for each byte");
    bytes += static_cast<char>(high * 16 + low);
  }
  in.Take();
  return LiteralOf(Datum::Of<std::string_view>(TypeId::kBlob, bytes));
}

std::optional<Expr> ReadTypedLiteral(TokenStream& in) {
  if (!IsTypeName(in.token().key)) return std::nullopt;
  const Token next = in.Ahead();
  const bool before_text = next.kind == Token::Kind::kString;
  if (in.At("INTERVAL") && (before_text || next.kind == Token::Kind::kNumber ||
                            next.kind == Token::Kind::kParameter || next.key == "("_key)) {
    return ReadInterval(in);
  }
  const bool names_zone = (in.At("TIMESTAMP") || in.At("TIME")) && in.Ahead(2).key == "TIME"_key &&
                          (next.key == "WITH"_key || next.key == "WITHOUT"_key);
  if (!before_text && !names_zone) return std::nullopt;
  const bool with_time_zone = AtTimestampWithTimeZone(in);
  const Type type = ReadType(in);
  return CastOf(LiteralOf(Datum::Varchar(in.String())), type, /*is_try=*/false, with_time_zone);
}

}  // namespace quern::internal::sql
