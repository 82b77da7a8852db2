// strftime and strptime.
#include <algorithm>

#include "base/zones.h"
#include "column/list.h"
#include "column/text.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/time_call.h"

namespace quern::internal {
namespace {

// What a letter after % stands for.
struct TimeField {
  char letter;
  std::string_view grain;                   // It has one value throughout such a unit.
  int digits = 0;                           // Of a number.
  std::span<const std::string_view> names;  // Of the values from 1 on, if it is a word,
  size_t letters = std::string_view::npos;  // which may be cut short.
};

constexpr TimeField kTimeFields[] = {
    {'Y', "year", 4},
    {'y', "year", 2},
    {'G', "day", 4},
    {'m', "month", 2},
    {'B', "month", 0, kMonthNames},
    {'b', "month", 0, kMonthNames, 3},
    {'V', "day", 2},
    {'U', "day", 2},
    {'W', "day", 2},
    {'d', "day", 2},
    {'j', "day", 3},
    {'u', "day", 1},
    {'w', "day", 1},
    {'A', "day", 0, kDayNames},
    {'a', "day", 0, kDayNames, 3},
    {'H', "hour", 2},
    {'I', "hour", 2},
    {'p', "hour", 0, kHalvesOfDay},
    {'M', "minute", 2},
    {'S', "second", 2},
    {'g', "millisecond", 3},
    {'f', "microsecond", 6},
    {'n', "microsecond", 9},
    {'z', "year"},
    {'Z', "year"},
};

constexpr std::pair<char, std::string_view> kFormatShorthands[] = {
    {'F', "%Y-%m-%d"},          {'x', "%Y-%m-%d"}, {'T', "%H:%M:%S"}, {'X', "%H:%M:%S"},
    {'c', "%Y-%m-%d %H:%M:%S"}, {'h', "%b"},       {'e', "%-d"}};

// A field, or else a character that stands for itself.
struct FormatItem {
  const TimeField* field = nullptr;
  bool padded = true;
  char literal = 0;
};

using TimeFormat = std::vector<FormatItem>;

void AppendFormatItems(std::string_view text, TimeFormat& format) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%' || text.substr(++i).starts_with('%')) {
      format.push_back({.literal = text[i]});
      continue;
    }
    const bool padded = !text.substr(i).starts_with('-');
    i += !padded;
    const char letter = i < text.size() ? text[i] : '\0';
    const auto* field = std::ranges::find(kTimeFields, letter, &TimeField::letter);
    const auto* shorthand =
        std::ranges::find(kFormatShorthands, letter, &std::pair<char, std::string_view>::first);
    if (field != std::end(kTimeFields)) {
      format.push_back({field, padded});
    } else if (shorthand != std::end(kFormatShorthands)) {
      AppendFormatItems(shorthand->second, format);
    } else {
      Fail(ErrorCode::kInvalid, "the time format ", Quoted(text), " has an unknown field at byte ",
           i, "; write it like '%Y-%m-%d %H:%M:%S', with %% for a percent sign");
    }
  }
}

TimeFormat FormatArgument(const ScalarCall& call) {
  TimeFormat format;
  AppendFormatItems(call.Constant(1, "the format").as<std::string_view>(), format);
  return format;
}

int64_t ValueOfField(char letter, int64_t day, CivilDate date, int64_t clock) {
  const int64_t hour = clock / kMicrosPerHour;
  // clang-format off
  switch (letter) {
    case 'Y': return date.year;
    case 'y': return FloorMod<int64_t>(date.year, 100);
    case 'G': return IsoYear(day);
    case 'm': case 'B': case 'b': return date.month;
    case 'V': return IsoWeek(day);
    case 'U': return (DayOfYear(day) + 6 - IsoWeekday(day) % 7) / 7;
    case 'W': return (DayOfYear(day) + 7 - IsoWeekday(day)) / 7;
    case 'd': return date.day;
    case 'j': return DayOfYear(day);
    case 'u': case 'A': case 'a': return IsoWeekday(day);
    case 'w': return IsoWeekday(day) % 7;
    case 'H': return hour;
    case 'I': return (hour + 11) % 12 + 1;
    case 'p': return hour / 12 + 1;
    case 'M': return clock / kMicrosPerMinute % 60;
    case 'S': return clock / kMicrosPerSecond % 60;
    case 'g': return clock % kMicrosPerSecond / 1000;
    case 'f': return clock % kMicrosPerSecond;
    default:  return clock % kMicrosPerSecond * 1000;
  }
  // clang-format on
}

std::string FormatTime(const TimeFormat& format, int64_t time) {
  const int64_t day = DayOf(time);
  const CivilDate date = ToCivil(day);
  std::string out;
  for (const auto& [field, padded, literal] : format) {
    if (field == nullptr) {
      out += literal;
      continue;
    }
    const int64_t value = ValueOfField(field->letter, day, date, time - day * kMicrosPerDay);
    if (!field->names.empty()) {
      out += field->names[value - 1].substr(0, field->letters);
    } else if (field->digits == 0) {
      out += field->letter == 'z' ? "+00" : "UTC";
    } else {
      if (value < 0) out += '-';
      const std::string digits = Concat(std::abs(value));
      out.append(padded ? std::max<int64_t>(field->digits - std::ssize(digits), 0) : 0, '0');
      out += digits;
    }
  }
  return out;
}

ExprPtr FitStrftime(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kVarchar);
  if (call.type(0) == TypeId::kVarchar) return MakeCall(call.name, {call.args[1], call.args[0]});
  const TimeFormat format = FormatArgument(call);
  TimeGrain grain = {.months = 12};
  for (const FormatItem& item : format) {
    if (item.field == nullptr) continue;
    const TimeGrain needed = TimeGrain::Named(item.field->grain).value_or(grain);
    if (!grain.Refines(needed, {})) grain = needed;
  }
  const auto print = [format](int64_t time) { return FormatTime(format, time); };
  return call.Finish(TypeId::kVarchar, {.kernel = RowKernel(TypeId::kVarchar, print),
                                        .can_fail = false,
                                        .grain = std::move(grain),
                                        .sole_arg = 0});
}

ExprPtr FitNameOfTime(ScalarCall& call) {
  const Datum format = Datum::Varchar(call.name == "dayname" ? "%A" : "%B");
  return MakeCall("strftime", {call.args[0], MakeConstant(format)});
}

// Reads one text by a format.
class FormattedTimeReader {
 public:
  explicit FormattedTimeReader(std::string_view text) : rest_(TrimSpaces(text)) {}

  std::optional<int64_t> Read(const TimeFormat& format) {
    for (const FormatItem& item : format) {
      if (item.field == nullptr && item.literal == ' ') {
        while (Take(' ')) continue;
      } else if (!(item.field == nullptr ? Take(item.literal)
                                         : ReadField(*item.field, item.padded))) {
        return std::nullopt;
      }
    }
    if (!rest_.empty() || !IsValidCivil(year_, month_, day_)) return std::nullopt;
    int64_t day = ToDays({year_, static_cast<int>(month_), static_cast<int>(day_)});
    if (day_of_year_ != 0) day = ToDays({year_, 1, 1}) + day_of_year_ - 1;
    if (ToCivil(day).year != year_) return std::nullopt;
    const int64_t hour = half_of_day_ != 0 ? hour_ % 12 + (half_of_day_ - 1) * 12 : hour_;
    const int64_t wall_time = day * kMicrosPerDay + hour * kMicrosPerHour + clock_;
    return (zone_ && !offset_ ? zone_->FromLocal(wall_time) : wall_time) - offset_.value_or(0);
  }

 private:
  bool Take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // -1 if there is none. A fraction's missing digits are zeros.
  int64_t Number(int most_digits, bool is_fraction = false) {
    if (rest_.empty() || !IsDecimalDigit(rest_[0])) return -1;
    int64_t value = 0;
    for (int i = 0; i < most_digits; ++i) {
      const bool is_digit = !rest_.empty() && IsDecimalDigit(rest_[0]);
      if (!is_digit && !is_fraction) break;
      value = value * 10 + (is_digit ? rest_[0] - '0' : 0);
      rest_.remove_prefix(is_digit ? 1 : 0);
    }
    return value;
  }

  int64_t Name(const TimeField& field) {
    for (size_t i = 0; i < field.names.size(); ++i) {
      const std::string_view name = field.names[i].substr(0, field.letters);
      if (!SameName(rest_.substr(0, name.size()), name)) continue;
      rest_.remove_prefix(name.size());
      return static_cast<int64_t>(i) + 1;
    }
    return -1;
  }

  bool ReadOffset() {
    offset_ = 0;
    if (Take('Z')) return true;
    const int64_t sign = Take('-') ? -1 : 1;
    if (sign > 0 && !Take('+')) return false;
    const int64_t hours = Number(2);
    const int64_t minutes = Take(':') ? Number(2) : std::max<int64_t>(Number(2), 0);
    offset_ = sign * (hours * kMicrosPerHour + minutes * kMicrosPerMinute);
    return hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60;
  }

  bool ReadZone() {
    const std::string_view name = rest_.substr(0, rest_.find_first_of(" ,)]"));
    rest_.remove_prefix(name.size());
    zone_ = Zone::Find(name);
    return zone_.has_value();
  }

  bool ReadField(const TimeField& field, bool padded) {
    if (field.letter == 'z') return ReadOffset();
    if (field.letter == 'Z') return ReadZone();
    const bool is_fraction = field.grain == "millisecond" || field.grain == "microsecond";
    const size_t size_before = rest_.size();
    const int64_t value = field.names.empty() ? Number(field.digits, is_fraction) : Name(field);
    // clang-format off
    switch (value < 0 ? '\0' : field.letter) {
      case 'Y': year_ = value; return !padded || size_before - rest_.size() == 4;
      case 'y': year_ = value + (value < 69 ? 2000 : 1900); return true;
      case 'm': case 'B': case 'b': month_ = value; return true;
      case 'd': day_ = value; return true;
      case 'j': day_of_year_ = value; return value > 0;
      case 'H': hour_ = value; return value < 24;
      case 'I': hour_ = value; half_of_day_ = std::max<int64_t>(half_of_day_, 1); return value >= 1 && value <= 12;
      case 'p': half_of_day_ = value; return true;
      case 'M': clock_ += value * kMicrosPerMinute; return value < 60;
      case 'S': clock_ += value * kMicrosPerSecond; return value < 60;
      case 'g': clock_ += value * 1000; return true;
      case 'f': clock_ += value; return true;
      case 'n': clock_ += value / 1000; return true;
      default:  return value >= 0;  // A weekday adds nothing to a date.
    }
    // clang-format on
  }

  std::string_view rest_;
  int64_t year_ = 1900;
  int64_t month_ = 1;
  int64_t day_ = 1;
  int64_t day_of_year_ = 0;
  int64_t hour_ = 0;
  int64_t half_of_day_ = 0;
  int64_t clock_ = 0;  // Past the hour.
  std::optional<int64_t> offset_;
  std::optional<Zone> zone_;
};

ExprPtr FitStrptime(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kTimestamp);
  const TimeFormat format = FormatArgument(call);
  for (const FormatItem& item : format) {
    if (item.field != nullptr &&
        std::string_view("GVUW").find(item.field->letter) != std::string::npos) {
      Fail(ErrorCode::kUnsupported, call.name, " does not read week numbers (%", item.field->letter,
           "); add the weeks to make_date(year, 1, 4) instead");
    }
  }
  const bool strict = call.name == "strptime";
  const auto parse = [=, shown = call.args[1]->constant.ToString()](std::string_view text) {
    const std::optional<int64_t> time = FormattedTimeReader(text).Read(format);
    if (!time && strict) {
      Fail(ErrorCode::kData, Quoted(text), " is not a time in the format ", Quoted(shown),
           "; %Y needs four digits and %y two, and try_strptime gives NULL for such text");
    }
    return time;
  };
  return call.Finish(
      TypeId::kTimestamp,
      {.kernel = RowKernel(TypeId::kTimestamp, parse), .can_fail = strict, .sole_arg = 0});
}

// The first of several formats that matches.
ExprPtr FitStrptimeOfFormats(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kTimestamp);
  VectorBuilder formats(TypeId::kVarchar);
  const size_t count =
      AppendElements(call.Constant(1, "the formats").as<std::string_view>(), formats);
  if (count == 0) Fail(ErrorCode::kInvalid, call.name, " needs at least one format");
  std::vector<ExprPtr> attempts;
  for (size_t i = 0; i < count; ++i) {
    attempts.push_back(MakeCall(i + 1 == count ? call.name : "try_strptime",
                                {call.args[0], MakeConstant(formats.View().Get(i))}));
  }
  return MakeCall("coalesce", std::move(attempts));
}

}  // namespace

Scalars TimeFormatScalars() {
  using namespace sql_types;
  return {
      Scalar("strftime", {kTimestamp, kVarchar}, FitStrftime),
      Scalar("strftime", {kVarchar, kTimestamp}, FitStrftime),
      Scalar("dayname", {kTimestamp}, FitNameOfTime),
      Scalar("monthname", {kTimestamp}, FitNameOfTime),
      Scalar("strptime", {kVarchar, kVarchar}, FitStrptime),
      Scalar("try_strptime", {kVarchar, kVarchar}, FitStrptime),
      Scalar("strptime", {kVarchar, Type::List(kVarchar)}, FitStrptimeOfFormats),
      Scalar("try_strptime", {kVarchar, Type::List(kVarchar)}, FitStrptimeOfFormats),
  };
}

}  // namespace quern::internal
