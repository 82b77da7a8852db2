#include "format/text/type_guess.h"

#include "base/text.h"
#include "column/number.h"
#include "column/text.h"
#include "format/text/json_parser.h"
#include "format/text/spelling.h"

namespace quern::internal {

void TypeGuess::Numbers::Add(const std::optional<std::string>& plain) {
  refuted |= !plain;
  if (!plain) return;
  const size_t point = std::min(plain->find('.'), plain->size());
  const bool has_exponent = plain->find('e') != std::string::npos;
  whole &= point == plain->size() && !has_exponent;
  beyond_bigint |= whole && !ParseBigInt(*plain);
  beyond_double |= IsTooPreciseForDouble(*plain) || (has_exponent && !ParseDouble(*plain));
  beyond_decimal |= has_exponent;
  AddInteger(point - plain->starts_with('-'));
  if (point < plain->size()) places = std::max(places, plain->size() - point - 1);
}

Type TypeGuess::Numbers::Result() const {
  if (refuted) return TypeId::kVarchar;
  if (whole && !beyond_bigint) return TypeId::kBigInt;
  if (!whole && !beyond_double) return TypeId::kDouble;
  if (beyond_decimal || whole_digits + places > kMaxDecimalDigits) return TypeId::kVarchar;
  return Type::Decimal(kMaxDecimalDigits, static_cast<int>(places));
}

bool TypeGuess::AddNumber(std::string_view text) {
  constexpr size_t kDigitsThatAnyTypeHolds = 15;
  if (text.size() <= kDigitsThatAnyTypeHolds && ParseBigInt(text)) {
    with_point_.AddInteger(text.size());
    with_comma_.AddInteger(text.size());
  } else if (const auto point = PlainNumber(text, '.'),
             comma = point && with_comma_.refuted ? std::nullopt : PlainNumber(text, ',');
             point || comma) {
    with_point_.Add(point);
    with_comma_.Add(comma);
    has_code_ |= text.find(' ') != std::string_view::npos;
  } else if (ParseDouble(text)) {
    for (Numbers* numbers : {&with_point_, &with_comma_}) {
      numbers->whole = false;
      numbers->beyond_decimal = true;
    }
  } else {
    return false;
  }
  has_code_ |= LooksLikeCode(text);
  kinds_ |= kNumber;
  return true;
}

bool TypeGuess::AddTime(std::string_view text) {
  std::optional<SpelledTime> time = ParseSpelledTime(text, DateOrder::kUnknown);
  if (!time) {
    const auto day_first = ParseSpelledTime(text, DateOrder::kDayFirst);
    const auto month_first = ParseSpelledTime(text, DateOrder::kMonthFirst);
    time = day_first ? day_first : month_first;
    if (!time) return false;
    needs_day_first_ |= !month_first;
    needs_month_first_ |= !day_first;
  }
  has_clock_ |= time->has_clock;
  kinds_ |= kTime;
  return true;
}

bool TypeGuess::AddBoolean(std::string_view text) {
  if (text.size() < 2 || !ParseBoolean(text)) return false;
  has_only_no_ &= SameName(text, "no");
  kinds_ |= kBoolean;
  return true;
}

void TypeGuess::AddCsv(Cell cell) {
  if (cell.empty() || kinds_ == kText) return;
  cell = TrimSpaces(cell);
  if (kinds_ == kTime && AddTime(cell)) return;
  if (!AddNumber(cell) && !IsMissingValue(cell) && !AddBoolean(cell) && !AddTime(cell)) {
    kinds_ |= kText;
  }
}

void TypeGuess::AddJson(std::string_view value, JsonParser& json) { AddJson(value, json, 0); }

void TypeGuess::AddJson(std::string_view value, JsonParser& json, int depth) {
  constexpr int kDeepestList = 8;
  if (value.empty() || IsJsonNull(value)) return;
  if (IsJsonString(value)) {
    Arena arena;
    if (kinds_ == kText || value.size() == 2) {
      kinds_ |= kinds_ == kTime ? 0 : kText;
    } else if (!AddTime(TextOfJson(value, json, arena))) {
      kinds_ |= kText;
    }
  } else if (value[0] == '[' && depth < kDeepestList) {
    kinds_ |= kList;
    if (element_ == nullptr) element_ = std::make_unique<TypeGuess>();
    std::vector<JsonMember> elements;
    json.Split(value, elements);
    for (const JsonMember& element : elements) element_->AddJson(element.value, json, depth + 1);
  } else if (value[0] == '{' || value[0] == '[') {
    kinds_ |= kObject;
  } else if (!AddNumber(value) && !AddBoolean(value)) {
    kinds_ |= kText;
  }
}

std::optional<char> TypeGuess::decimal_mark() const {
  if (with_point_.refuted == with_comma_.refuted) return std::nullopt;
  return with_point_.refuted ? ',' : '.';
}

DateOrder TypeGuess::date_order() const {
  if (element_ != nullptr) return element_->date_order();
  if (needs_day_first_ == needs_month_first_) return DateOrder::kUnknown;
  return needs_day_first_ ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

Type TypeGuess::Result(std::optional<char> mark) const {
  switch (kinds_) {
    case kBoolean:
      return has_only_no_ ? TypeId::kVarchar : TypeId::kBoolean;
    case kNumber:
      return has_code_ ? TypeId::kVarchar : (mark == ',' ? with_comma_ : with_point_).Result();
    case kTime:
      return has_clock_ ? TypeId::kTimestamp : TypeId::kDate;
    case kList:
      return Type::List(element_->Result(mark));
    default:
      return (kinds_ & (kList | kObject)) != 0 ? TypeId::kJson : TypeId::kVarchar;
  }
}

}  // namespace quern::internal
