// PostgreSQL's templates for times: to_char, and to_timestamp and to_date of text.
#include <algorithm>

#include "column/interval.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/time_call.h"

namespace quern::internal {
namespace {

// The year 0 is 1 BC.
constexpr int64_t YearOfEra(int64_t year) { return year > 0 ? year : 1 - year; }

// The fields of a timestamp or of an interval.
struct TemplateInput {
  static TemplateInput OfTimestamp(int64_t time) {
    const CivilDate date = ToCivil(DayOf(time));
    return {YearOfEra(date.year),          date.month,  date.day,
            FloorMod(time, kMicrosPerDay), DayOf(time), date.year < 1};
  }
  static TemplateInput OfInterval(Interval i) {
    return {i.months / 12, i.months % 12, i.days, i.micros};
  }

  int64_t hour() const { return clock / kMicrosPerHour; }
  int64_t fraction() const { return clock % kMicrosPerSecond; }

  int64_t year;
  int64_t month;
  int64_t day;
  int64_t clock;
  int64_t days = 0;  // Since 1970; not of an interval.
  bool is_before_year_one = false;
};

constexpr std::string_view kRomanMonths[] = {"I",   "II",   "III", "IV", "V",  "VI",
                                             "VII", "VIII", "IX",  "X",  "XI", "XII"};
constexpr std::string_view kDottedHalves[] = {"A.M.", "P.M."};
constexpr std::string_view kEras[] = {"AD", "BC"};
constexpr std::string_view kZoneName[] = {"UTC"};
constexpr std::string_view kZoneOffset[] = {"+00"};
constexpr std::string_view kZoneOffsetWithMinutes[] = {"+00:00"};

struct TemplatePattern {
  std::string_view name;
  std::string_view grain;  // It has one value throughout such a unit.
  int64_t (*value)(const TemplateInput&);
  size_t width;               // A number is padded with zeros, and a word with spaces.
  std::string_view strptime;  // The field that reads it, if there is one.
  bool is_of_intervals = false;
  std::span<const std::string_view> words;  // For the values from 1 on.
  size_t letters = std::string_view::npos;
};

std::span<const TemplatePattern> TemplatePatterns() {
  using In = const TemplateInput&;
  constexpr int64_t kJulianDayOf1970 = 2'440'588;
  constexpr auto kMonth = [](In t) { return t.month; };
  constexpr auto kWeekday = [](In t) { return IsoWeekday(t.days); };
  constexpr auto kHourOf12 = [](In t) { return t.hour() % 12 == 0 ? 12 : t.hour() % 12; };
  constexpr auto kHalf = [](In t) -> int64_t { return t.hour() % 24 >= 12 ? 2 : 1; };
  constexpr auto kSecondOfDay = [](In t) { return t.clock / kMicrosPerSecond; };
  constexpr auto kEra = [](In t) -> int64_t { return t.is_before_year_one ? 2 : 1; };
  constexpr auto kOne = [](In) -> int64_t { return 1; };
  // A name comes before any other that it starts with.
  static const TemplatePattern kPatterns[] = {
      {"Y,YYY", "year", [](In t) { return t.year; }, 4},
      {"YYYY", "year", [](In t) { return t.year; }, 4, "%Y", true},
      {"YYY", "year", [](In t) { return t.year % 1000; }, 3, "", true},
      {"YY", "year", [](In t) { return t.year % 100; }, 2, "%y", true},
      {"Y", "year", [](In t) { return t.year % 10; }, 1, "", true},
      {"IYYY", "day", [](In t) { return YearOfEra(IsoYear(t.days)); }, 4},
      {"IYY", "day", [](In t) { return YearOfEra(IsoYear(t.days)) % 1000; }, 3},
      {"IY", "day", [](In t) { return YearOfEra(IsoYear(t.days)) % 100; }, 2},
      {"IW", "day", [](In t) { return IsoWeek(t.days); }, 2},
      {"IDDD", "day", [](In t) { return (IsoWeek(t.days) - 1) * 7 + IsoWeekday(t.days); }, 3},
      {"ID", "day", kWeekday, 1, "%u"},
      {"I", "day", [](In t) { return YearOfEra(IsoYear(t.days)) % 10; }, 1},
      {"CC", "year", [](In t) { return (t.year + 99) / 100 * (t.is_before_year_one ? -1 : 1); }, 2},
      {"AD", "year", kEra, 0, "", false, kEras},
      {"BC", "year", kEra, 0, "", false, kEras},
      {"Q", "quarter", [](In t) { return (t.month + 2) / 3; }, 1},
      {"MONTH", "month", kMonth, 9, "%B", false, kMonthNames},
      {"MON", "month", kMonth, 0, "%b", false, kMonthNames, 3},
      {"MM", "month", kMonth, 2, "%m", true},
      {"RM", "month", kMonth, 4, "", false, kRomanMonths},
      {"WW", "day", [](In t) { return (DayOfYear(t.days) + 6) / 7; }, 2},
      {"W", "day", [](In t) { return (t.day + 6) / 7; }, 1},
      {"DAY", "day", kWeekday, 9, "%A", false, kDayNames},
      {"DY", "day", kWeekday, 0, "%a", false, kDayNames, 3},
      {"DDD", "day", [](In t) { return DayOfYear(t.days); }, 3, "%j"},
      {"DD", "day", [](In t) { return t.day; }, 2, "%d", true},
      {"D", "day", [](In t) { return IsoWeekday(t.days) % 7 + 1; }, 1, "%u"},
      {"J", "day", [](In t) { return t.days + kJulianDayOf1970; }, 1},
      {"HH24", "hour", [](In t) { return t.hour(); }, 2, "%H", true},
      {"HH12", "hour", kHourOf12, 2, "%I", true},
      {"HH", "hour", kHourOf12, 2, "%I", true},
      {"AM", "hour", kHalf, 0, "%p", true, kHalvesOfDay},
      {"PM", "hour", kHalf, 0, "%p", true, kHalvesOfDay},
      {"A.M.", "hour", kHalf, 0, "", true, kDottedHalves},
      {"P.M.", "hour", kHalf, 0, "", true, kDottedHalves},
      {"MI", "minute", [](In t) { return t.clock / kMicrosPerMinute % 60; }, 2, "%M", true},
      {"SSSSS", "second", kSecondOfDay, 1, "", true},
      {"SSSS", "second", kSecondOfDay, 1, "", true},
      {"SS", "second", [](In t) { return t.clock / kMicrosPerSecond % 60; }, 2, "%S", true},
      {"MS", "millisecond", [](In t) { return t.fraction() / 1000; }, 3, "%g", true},
      {"US", "microsecond", [](In t) { return t.fraction(); }, 6, "%f", true},
      {"FF1", "millisecond", [](In t) { return t.fraction() / 100'000; }, 1, "%f", true},
      {"FF2", "millisecond", [](In t) { return t.fraction() / 10'000; }, 2, "%f", true},
      {"FF3", "millisecond", [](In t) { return t.fraction() / 1000; }, 3, "%f", true},
      {"FF4", "microsecond", [](In t) { return t.fraction() / 100; }, 4, "%f", true},
      {"FF5", "microsecond", [](In t) { return t.fraction() / 10; }, 5, "%f", true},
      {"FF6", "microsecond", [](In t) { return t.fraction(); }, 6, "%f", true},
      {"TZH:TZM", "year", kOne, 0, "%z", false, kZoneOffsetWithMinutes},
      {"TZH", "year", kOne, 0, "%z", false, kZoneOffset},
      {"TZM", "year", [](In) -> int64_t { return 0; }, 2},
      {"TZ", "year", kOne, 0, "%Z", false, kZoneName},
      {"OF", "year", kOne, 0, "%z", false, kZoneOffset},
  };
  return kPatterns;
}

enum class LetterCase { kUpper, kLower, kCapitalized };

// A pattern, or else a character that stands for itself.
struct TemplateItem {
  const TemplatePattern* pattern = nullptr;
  char literal = 0;
  LetterCase letter_case = LetterCase::kUpper;
  bool padded = true;
  std::optional<LetterCase> ordinal;  // Of the suffix in 1st or 2ND.
};

using TimeTemplate = std::vector<TemplateItem>;

// Takes `name` from the start of `text`, if it is there in capitals, in lower case, or, where
// `may_be_capitalized`, with one capital.
std::optional<LetterCase> TakeTemplateWord(std::string_view& text, std::string_view name,
                                           bool may_be_capitalized = false) {
  const std::string_view start = text.substr(0, name.size());
  const std::string lower = AsciiLower(name);
  std::optional<LetterCase> found;
  if (may_be_capitalized && start == name[0] + lower.substr(1)) found = LetterCase::kCapitalized;
  if (start == lower) found = LetterCase::kLower;
  if (start == name) found = LetterCase::kUpper;
  if (found) text.remove_prefix(name.size());
  return found;
}

// Takes the rest of a part in double quotes, where a backslash escapes any character.
void TakeQuotedLiterals(std::string_view& text, TimeTemplate& items) {
  size_t i = 0;
  for (; i < text.size() && text[i] != '"'; ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    items.push_back({.literal = text[i]});
  }
  text.remove_prefix(std::min(i + 1, text.size()));
}

TimeTemplate TemplateArgument(const ScalarCall& call) {
  TimeTemplate items;
  for (auto text = call.Constant(1, "the template").as<std::string_view>(); !text.empty();) {
    if (TakeTemplateWord(text, "FX")) continue;
    // TM asks for the locale's names, which are always English, and implies FM.
    TemplateItem item = {.padded = !TakeTemplateWord(text, "FM") && !TakeTemplateWord(text, "TM")};
    for (const TemplatePattern& pattern : TemplatePatterns()) {
      const bool is_name = pattern.words.data() == kMonthNames || pattern.words.data() == kDayNames;
      if (const std::optional<LetterCase> found = TakeTemplateWord(text, pattern.name, is_name)) {
        item.pattern = &pattern;
        item.letter_case = *found;
        item.ordinal = TakeTemplateWord(text, "TH");
        break;
      }
    }
    if (item.pattern == nullptr) {
      if (text.empty()) break;
      const bool opens_quotes = text[0] == '"';
      if (text.starts_with("\\\"")) text.remove_prefix(1);
      item.literal = text[0];
      text.remove_prefix(1);
      if (opens_quotes) {
        TakeQuotedLiterals(text, items);
        continue;
      }
    }
    items.push_back(item);
  }
  return items;
}

void AppendInCase(std::string_view word, LetterCase letter_case, std::string& out) {
  for (const char c : word) {
    const bool is_letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
    if (!is_letter || letter_case == LetterCase::kCapitalized) {
      out += c;
    } else {
      out += static_cast<char>(letter_case == LetterCase::kLower ? c | 0x20 : c & ~0x20);
    }
  }
}

std::string_view OrdinalSuffix(uint64_t number) {
  constexpr std::string_view kSuffixes[] = {"th", "st", "nd", "rd"};
  return kSuffixes[number / 10 % 10 == 1 || number % 10 > 3 ? 0 : number % 10];
}

std::string FillTemplate(const TimeTemplate& items, const TemplateInput& input) {
  std::string out;
  for (const auto& [pattern, literal, letter_case, padded, ordinal] : items) {
    if (pattern == nullptr) {
      out += literal;
      continue;
    }
    const int64_t value = pattern->value(input);
    // The zeros that lead a fraction are not padding.
    const bool is_fraction = pattern->grain == "millisecond" || pattern->grain == "microsecond";
    const size_t width = padded || is_fraction || pattern->name == "Y,YYY" ? pattern->width : 0;
    if (!pattern->words.empty()) {
      const std::string_view word = pattern->words[value - 1].substr(0, pattern->letters);
      AppendInCase(word, letter_case, out);
      out.append(std::max(width, word.size()) - word.size(), ' ');
      continue;
    }
    const std::string digits = Concat(std::abs(value));
    if (value < 0) out += '-';
    out.append(std::max(width, digits.size()) - digits.size(), '0').append(digits);
    if (pattern->name == "Y,YYY") out.insert(out.size() - 3, ",");
    if (ordinal) AppendInCase(OrdinalSuffix(std::abs(value)), *ordinal, out);
  }
  return out;
}

ExprPtr FitTimestampToChar(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kVarchar);
  const TimeTemplate items = TemplateArgument(call);
  TimeGrain grain = {.months = 12};
  for (const TemplateItem& item : items) {
    if (item.pattern == nullptr) continue;
    const TimeGrain needed = TimeGrain::Named(item.pattern->grain).value_or(grain);
    if (!grain.Refines(needed, {})) grain = needed;
  }
  const auto print = [items](int64_t time) {
    return FillTemplate(items, TemplateInput::OfTimestamp(time));
  };
  return call.Finish(TypeId::kVarchar, {.kernel = RowKernel(TypeId::kVarchar, print),
                                        .can_fail = false,
                                        .grain = std::move(grain),
                                        .sole_arg = 0});
}

ExprPtr FitIntervalToChar(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kVarchar);
  const TimeTemplate items = TemplateArgument(call);
  for (const TemplateItem& item : items) {
    if (item.pattern == nullptr || item.pattern->is_of_intervals) continue;
    Fail(ErrorCode::kInvalid, "to_char has no ", item.pattern->name, " for ", call.type(0),
         "; put text in double quotes");
  }
  call.args[0] = MakeCast(call.args[0], TypeId::kInterval);
  const auto print = [items](Int128 interval) {
    return FillTemplate(items, TemplateInput::OfInterval(UnpackInterval(interval)));
  };
  return call.Finish(
      TypeId::kVarchar,
      {.kernel = RowKernel(TypeId::kVarchar, print), .can_fail = false, .sole_arg = 0});
}

// to_timestamp(text, template) and to_date are strptime with the same format.
ExprPtr FitReadByTemplate(ScalarCall& call) {
  const Type type = call.name == "to_date" ? TypeId::kDate : TypeId::kTimestamp;
  if (call.HasNullConstant()) return MakeNull(type);
  std::string format;
  for (const TemplateItem& item : TemplateArgument(call)) {
    if (item.pattern == nullptr) {
      format.append(item.literal == '%' ? 2 : 1, item.literal);
      continue;
    }
    const std::string_view field = item.pattern->strptime;
    // The date that text shows is not the date in UTC.
    const bool shifts_date = type == TypeId::kDate && (field == "%z" || field == "%Z");
    if (field.empty() || item.ordinal || shifts_date) {
      Fail(ErrorCode::kUnsupported, call.name, " does not read ", item.pattern->name,
           item.ordinal ? "TH" : "");
    }
    format += field;
    // A space takes any number of spaces, such as those that pad a name.
    if (!item.pattern->words.empty() && item.pattern->width > 0) format += ' ';
  }
  return MakeCast(MakeCall("strptime", {call.args[0], MakeConstant(Datum::Varchar(format))}), type);
}

}  // namespace

Scalars TimeTemplateScalars() {
  using namespace sql_types;
  return {
      Scalar("to_char", {kTimestamp, kVarchar}, FitTimestampToChar),
      Scalar("to_char", {kInterval, kVarchar}, FitIntervalToChar),
      Scalar("to_char", {kTime, kVarchar}, FitIntervalToChar),
      Scalar("to_timestamp", {kVarchar, kVarchar}, FitReadByTemplate),
      Scalar("to_date", {kVarchar, kVarchar}, FitReadByTemplate),
  };
}

}  // namespace quern::internal
