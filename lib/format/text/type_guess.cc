#include "format/text/type_guess.h"

#include "base/text.h"
#include "column/number.h"
#include "column/text.h"
#include "format/text/blob_text.h"
#include "function/scalars/json_parser.h"

namespace quern::internal {
namespace {

// Such as 192.168.100.200, which is also a number with dots between its thousands.
bool LooksLikeIpAddress(std::string_view number) {
  if (std::ranges::count(number, '.') != 3) return false;
  for (size_t at = 0; at < number.size();) {
    const size_t end = std::min(number.find('.', at), number.size());
    if (ParseBigInt(number.substr(at, end - at)).value_or(256) > 255) return false;
    at = end + 1;
  }
  return true;
}

}  // namespace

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
    has_plain_integer_ = true;
  } else if (const auto point = PlainNumber(text, '.'),
             comma = point && with_comma_.refuted ? std::nullopt : PlainNumber(text, ',');
             point || comma) {
    with_point_.Add(point);
    with_comma_.Add(comma);
    has_comma_ |= text.find(',') != std::string_view::npos;
    has_fraction_ |= !text.ends_with(",000");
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
  has_only_addresses_ = has_only_addresses_ && LooksLikeIpAddress(text);
  if (IsTime(declared_)) AddEpoch(text);
  kinds_ |= kNumber;
  return true;
}

void TypeGuess::AddEpoch(std::string_view text) {
  const std::optional<int> digits = GuessEpochDigits(text);
  if (!digits) return;
  ++epochs_by_unit_[*digits / 3];
  has_only_compact_hours_ = has_only_compact_hours_ && *digits == 0 && ParseCompactTime(text);
}

void TypeGuess::AddShortYear(std::string_view text, const SpelledTime& time) {
  has_short_year_ = true;
  has_unclear_century_ |= time.has_unclear_century;
  const std::string_view date = text.substr(0, text.find_first_of(" ,T"));
  // 26/03/26 reads the same with the year at either end, and so shows nothing.
  const bool has_equal_ends =
      (date.size() == 7 || date.size() == 8) && date.ends_with(date.substr(0, 2));
  cannot_start_with_year_ |= !time.may_start_with_year && !has_equal_ends;
}

bool TypeGuess::AddTime(std::string_view text) {
  std::optional<SpelledTime> time = ParseSpelledTime(text, DateOrder::kUnknown);
  if (!time) {
    const auto day_first = ParseSpelledTime(text, DateOrder::kDayFirst);
    const auto month_first = ParseSpelledTime(text, DateOrder::kMonthFirst);
    time = day_first ? day_first : month_first;
    if (!time) return false;
    needs_order_ = true;
    needs_day_first_ |= !month_first;
    needs_month_first_ |= !day_first;
  }
  if (time->may_be_version && !IsTime(declared_)) return false;
  if (time->has_short_year) AddShortYear(text, *time);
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
  if (cell.empty()) return;
  if (declared_ == TypeId::kBlob) {
    has_escaped_blob_ |= !IsHexBlob(cell);
    return;
  }
  if (kinds_ == kText && declared_ == TypeId::kNull) return;
  cell = TrimSpaces(cell);
  if (kinds_ == kTime && AddTime(cell)) return;
  if (IsNumber(declared_)) {
    if (const auto negative = AccountingNegative(cell); negative && AddNumber(*negative)) return;
  }
  if (!AddNumber(cell) && !IsMissingValue(cell) && !AddBoolean(cell) && !AddTime(cell)) {
    kinds_ |= kText;
  }
}

void TypeGuess::AddJson(std::string_view value) { AddJson(value, 0); }

void TypeGuess::AddJson(std::string_view value, int depth) {
  constexpr int kDeepestList = 8;
  if (value.empty() || IsJsonNull(value)) return;
  if (IsJsonString(value)) {
    Arena arena;
    if (declared_ != TypeId::kNull) {
      AddCsv(TextOfJson(value, arena));
    } else if (kinds_ == kText || value.size() == 2) {
      kinds_ |= kinds_ == kTime ? 0 : kText;
    } else if (!AddTime(TextOfJson(value, arena))) {
      kinds_ |= kText;
    }
  } else if (value[0] == '[' && depth < kDeepestList) {
    kinds_ |= kList;
    if (element_ == nullptr) element_ = std::make_unique<TypeGuess>();
    std::vector<JsonMember> elements;
    SplitJson(value, elements);
    for (const JsonMember& element : elements) element_->AddJson(element.value, depth + 1);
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

void TypeGuess::CompleteSpelling(Spelling& spelling) const {
  if (element_ != nullptr) return element_->CompleteSpelling(spelling);
  spelling.year_is_last = spelling.date_order != DateOrder::kUnknown || cannot_start_with_year_;
  if (spelling.date_order == DateOrder::kUnknown && needs_day_first_ != needs_month_first_) {
    spelling.date_order = needs_day_first_ ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  }
  if (const auto most = std::ranges::max_element(epochs_by_unit_); *most > 0) {
    spelling.guessed_epoch_digits = 3 * (most - epochs_by_unit_.begin());
    spelling.may_be_compact_hours = has_only_compact_hours_;
  }
  spelling.has_escaped_blobs = has_escaped_blob_;
}

Type TypeGuess::Result(const Spelling& spelling) const {
  switch (kinds_) {
    case kBoolean:
      return has_only_no_ ? TypeId::kVarchar : TypeId::kBoolean;
    case kNumber:
      if (has_code_ || has_only_addresses_) return TypeId::kVarchar;
      return (spelling.decimal_mark == ',' ? with_comma_ : with_point_).Result();
    case kTime:
      // Three short numbers are a date only if there is no doubt which.
      if (has_short_year_ && (has_unclear_century_ || !spelling.year_is_last ||
                              (needs_order_ && spelling.date_order == DateOrder::kUnknown))) {
        return TypeId::kVarchar;
      }
      return has_clock_ ? TypeId::kTimestamp : TypeId::kDate;
    case kList:
      return Type::List(element_->Result(spelling));
    default:
      return (kinds_ & (kList | kObject)) != 0 ? TypeId::kJson : TypeId::kVarchar;
  }
}

}  // namespace quern::internal
